#include "cli/plots.h"

#include "analysis/filter/names.h"
#include "base/error.h"

void fl_plots_clear(FlPlots *plots)
{
	g_strfreev(plots->cpus);
	g_strfreev(plots->pids);
	g_strfreev(plots->tasks);
}

static bool add_cpus(GStrv lists, const FlTrace *trace, FlSession *session, GError **error)
{
	GPtrArray *tracks = session->view->tracks;
	g_autofree bool *marks = g_new0(bool, trace->cpu_count);
	char key[FL_KEY_BYTES];
	int count = 0;

	for (char **list = lists; list && *list; list++)
		if (!fl_mark_cpus(trace, *list, marks, true, error))
			return false;
	for (guint i = tracks->len; i--;)
		if (g_str_has_prefix(tracks->pdata[i], "cpu:"))
			g_ptr_array_remove_index(tracks, i);
	for (uint32_t i = 0; i < trace->cpu_count; i++)
		if (!lists || marks[i])
			g_ptr_array_insert(
				tracks, count++,
				g_strconcat("cpu:", fl_cpu_format_key(&trace->cpus[i], key), NULL));
	if (lists && !count)
		fl_session_note(session, "this trace has none of the CPUs in --cpu");
	return true;
}

static bool mark_pids(const char *list, const FlTrace *trace, bool *marks, FlSession *session,
		      GError **error)
{
	g_auto(GStrv) items = g_strsplit(list, ",", -1);

	for (char **item = items; *item; item++) {
		g_auto(GStrv) ends = g_strsplit(*item, "-", 2);
		gint64 first, last;
		bool found = false;
		if (!ends[0] ||
		    !g_ascii_string_to_signed(g_strstrip(ends[0]), 10, 0, INT32_MAX, &first,
					      NULL) ||
		    !g_ascii_string_to_signed(g_strstrip(ends[ends[1] != NULL]), 10, first,
					      INT32_MAX, &last, NULL))
			return fl_fail(error, FL_ERROR_USAGE,
				       "\"%s\" is not a list of pids; write it as 11,135-138",
				       list);
		for (guint i = 1; i < trace->tasks->len; i++) {
			const FlTask *task = trace->tasks->pdata[i];
			if (task->pid >= first && task->pid <= last)
				marks[i] = found = true;
		}
		if (!found)
			fl_session_note(session, "absent from this trace: pid %s", *item);
	}
	return true;
}

static void mark_names(const char *list, const FlTrace *trace, bool *marks, FlSession *session)
{
	g_auto(GStrv) names = g_strsplit(list, ",", -1);

	for (char **name = names; *name; name++)
		if (!fl_mark_tasks(trace, g_strstrip(*name), marks, true))
			fl_session_note(session, "absent from this trace: task %s", *name);
}

bool fl_plots_apply(const FlPlots *plots, const FlTrace *trace, FlSession *session, GError **error)
{
	FlViewState *view = session->view;
	char key[FL_KEY_BYTES];

	if (!plots->cpus && !plots->pids && !plots->tasks)
		return true;
	if ((plots->cpus || !view->has_tracks) && !add_cpus(plots->cpus, trace, session, error))
		return false;
	view->has_tracks = true;

	g_autofree bool *marks = g_new0(bool, trace->tasks->len);
	for (char **list = plots->pids; list && *list; list++)
		if (!mark_pids(*list, trace, marks, session, error))
			return false;
	for (char **list = plots->tasks; list && *list; list++)
		mark_names(*list, trace, marks, session);
	for (guint i = 1; i < trace->tasks->len; i++)
		if (marks[i])
			g_ptr_array_add(view->tracks,
					g_strconcat("task:",
						    fl_task_format_key(trace->tasks->pdata[i], key),
						    NULL));
	if (fl_view_state_tidy_tracks(view))
		fl_session_note(session, "only the first %d tracks are shown", FL_MAX_VIEW_TRACKS);
	return true;
}
