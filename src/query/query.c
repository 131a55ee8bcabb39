#include "query/queries.h"

#include "base/timetext.h"
#include "query/drawn.h"
#include "query/query_list.h"

#include <inttypes.h>

#define MAX_REPEATS 4096
#define MAX_WARNINGS 100

const FlQuery *const fl_queries[] = {
	&fl_query_info,	    &fl_query_events,
	&fl_query_tasks,    &fl_query_latency,
	&fl_query_explain,  &fl_query_top,
	&fl_query_flame,    &fl_query_graph,
	&fl_query_source,   &fl_query_heatmap,
	&fl_query_timers,   &fl_query_requests,
	&fl_query_request,  &fl_query_convert,
	&fl_query_profile,  &fl_query_latency_definition,
	&fl_query_layout,   &fl_query_frame,
	&fl_query_drawings, &fl_query_overview,
	&fl_query_at,	    &fl_query_rows,
	&fl_query_locate,   &fl_query_event,
	&fl_query_search,   NULL,
};

const FlParam fl_selection_params[] = {
	{ "start", "TIME", "From this time: 80.564, 80564ms or +1.5s" },
	{ "end", "TIME", "Up to, but not including, this time" },
	{ "filter", "EXPR", "Events that match, as in 'sched_switch: next_prio < 100'" },
	{ "event", "NAME", "Only these events; may be a system or a glob", .repeats = true },
	{ "task", "NAME|PID", "Only these tasks, by any name they have had", .repeats = true },
	{ "cpu", "LIST", "Only these CPUs, as in 0,2-5", .repeats = true },
	{ "hide-event", "NAME", "Leave out these events", .repeats = true },
	{ "hide-task", "NAME|PID", "Leave out these tasks", .repeats = true },
	{ "hide-cpu", "LIST", "Leave out these CPUs", .repeats = true },
	{ 0 },
};

FlQueryExtension fl_query_extension;

const FlQuery *fl_query_find(const char *name)
{
	const FlQuery *query = fl_queries[fl_query_list_find(fl_queries, name)];

	return query || !fl_query_extension.find ? query : fl_query_extension.find(name);
}

FlRequest *fl_request_new(const FlQuery *query, FlOutputFormat format)
{
	FlRequest *request = g_new(FlRequest, 1);

	*request = (FlRequest){ query, format,
				g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
						      (GDestroyNotify)g_ptr_array_unref),
				g_string_new(NULL), g_ptr_array_new_with_free_func(g_free) };
	return request;
}

void fl_request_free(FlRequest *request)
{
	if (!request)
		return;
	g_clear_pointer(&request->selection, fl_selection_unref);
	g_hash_table_unref(request->values);
	g_ptr_array_unref(request->warnings);
	if (request->out)
		g_string_free(request->out, TRUE);
	g_free(request);
}

static const FlParam *find_param(const FlParam *params, const char *name)
{
	for (; params && params->name; params++)
		if (strcmp(params->name, name) == 0)
			return params;
	return NULL;
}

bool fl_request_add(FlRequest *request, const char *name, const char *value, GError **error)
{
	const FlParam *param = find_param(request->query->params, name);

	if (!param && request->query->selects)
		param = find_param(fl_selection_params, name);
	if (!param && request->query->profiles)
		param = find_param(fl_profile_params, name);
	if (!param)
		return fl_fail(error, FL_ERROR_USAGE, "%s takes no \"%s\"", request->query->name,
			       name);
	if (!param->value && strcmp(value, "true") != 0 && strcmp(value, "false") != 0)
		return fl_fail(error, FL_ERROR_USAGE, "%s must be true or false", name);

	GPtrArray *values = g_hash_table_lookup(request->values, name);
	if (values && (!param->repeats || values->len == MAX_REPEATS))
		return fl_fail(error, FL_ERROR_USAGE, "%s is given too many times; the most is %d",
			       name, param->repeats ? MAX_REPEATS : 1);
	if (!values) {
		values = g_ptr_array_new_null_terminated(1, g_free, TRUE);
		g_hash_table_insert(request->values, (void *)param->name, values);
	}
	g_ptr_array_add(values, g_strdup(value));
	return true;
}

static bool get_time(const FlRequest *request, const FlTrace *trace, const char *name,
		     int64_t *time_ns, GError **error)
{
	const char *text = fl_request_get(request, name);

	return !text || fl_parse_time(text, trace->first_ns, trace->last_ns, time_ns, error);
}

FlSelection *fl_request_select(const FlRequest *request, FlWorkspace *workspace,
			       const char *start_name, const char *end_name, FlRows *rows,
			       GError **error)
{
	FlCriteria criteria = { .expression = fl_request_get(request, "filter"),
				.events = fl_request_get_all(request, "event"),
				.hidden_events = fl_request_get_all(request, "hide-event"),
				.tasks = fl_request_get_all(request, "task"),
				.hidden_tasks = fl_request_get_all(request, "hide-task"),
				.cpus = fl_request_get_all(request, "cpu"),
				.hidden_cpus = fl_request_get_all(request, "hide-cpu") };
	const FlTrace *trace = fl_workspace_get_trace(workspace);
	int64_t start_ns = trace->first_ns, end_ns = trace->last_ns + 1;

	if (!get_time(request, trace, start_name, &start_ns, error) ||
	    !get_time(request, trace, end_name, &end_ns, error))
		return NULL;
	if (end_ns < start_ns && fl_request_get(request, start_name) &&
	    fl_request_get(request, end_name)) {
		fl_set_error(error, FL_ERROR_USAGE, "the %s is before the %s", end_name,
			     start_name);
		return NULL;
	}

	FlSelection *selection = fl_workspace_select(workspace, &criteria, error);
	if (selection)
		*rows = fl_rows_new(selection, start_ns, end_ns);
	return selection;
}

static bool select_rows(FlRequest *request, GError **error)
{
	request->selection = fl_request_select(request, request->workspace, "start", "end",
					       &request->rows, error);
	if (!request->selection)
		return false;

	const GPtrArray *warnings = request->selection->filter->warnings;
	for (guint i = 0; i < warnings->len; i++)
		g_ptr_array_add(request->warnings, g_strdup(warnings->pdata[i]));
	return true;
}

bool fl_query_run(FlRequest *request, FlWorkspace *workspace, GError **error)
{
	const FlQuery *query = request->query;

	request->workspace = workspace;
	request->trace = fl_workspace_get_trace(workspace);
	if (!query->summary && request->format != FL_OUTPUT_JSON)
		return fl_fail(error, FL_ERROR_USAGE, "%s answers only in JSON", query->name);
	if (!query->draws && request->format == FL_OUTPUT_SVG)
		return fl_fail(error, FL_ERROR_USAGE, "%s does not answer in SVG", query->name);
	return (!query->selects || select_rows(request, error)) && query->run(request, error);
}

const char *const *fl_request_get_all(const FlRequest *request, const char *name)
{
	const GPtrArray *values = g_hash_table_lookup(request->values, name);

	return values ? (const char *const *)values->pdata : NULL;
}

const char *fl_request_get(const FlRequest *request, const char *name)
{
	const char *const *values = fl_request_get_all(request, name);

	return values ? values[0] : NULL;
}

const char *fl_request_require(const FlRequest *request, const char *name, GError **error)
{
	const char *value = fl_request_get(request, name);

	if (!value)
		fl_set_error(error, FL_ERROR_USAGE, "%s needs \"%s\"", request->query->name, name);
	return value;
}

bool fl_request_get_flag(const FlRequest *request, const char *name)
{
	return g_strcmp0(fl_request_get(request, name), "true") == 0;
}

bool fl_request_get_number(const FlRequest *request, const char *name, uint64_t least,
			   uint64_t most, uint64_t *number, GError **error)
{
	const char *text = fl_request_get(request, name);

	if (!text || g_ascii_string_to_unsigned(text, 10, least, most, number, NULL))
		return true;
	return fl_fail(error, FL_ERROR_USAGE,
		       "%s is \"%s\"; expected a whole number from %" PRIu64 " to %" PRIu64, name,
		       text, least, most);
}

bool fl_request_get_choice(const FlRequest *request, const char *name, const char *const *choices,
			   size_t count, size_t *choice, GError **error)
{
	const char *text = fl_request_get(request, name);
	g_autoptr(GString) list = g_string_new(NULL);

	for (size_t i = 0; text && i < count; i++) {
		if (g_ascii_strcasecmp(text, choices[i]) == 0) {
			*choice = i;
			return true;
		}
		g_string_append_printf(list, "%s%s",
				       !i	       ? ""
				       : i + 1 < count ? ", "
						       : " or ",
				       choices[i]);
	}
	return !text || fl_fail(error, FL_ERROR_USAGE, "%s must be %s", name, list->str);
}

bool fl_request_get_time(const FlRequest *request, const char *name, int64_t *time_ns,
			 GError **error)
{
	return get_time(request, request->trace, name, time_ns, error);
}

FlMatcher *fl_request_new_matcher(const FlRequest *request, GError **error)
{
	const char *pattern = fl_request_require(request, "grep", error);
	FlMatchKind kind =
		fl_request_get_flag(request, "regex") ? FL_MATCH_REGEX : FL_MATCH_SUBSTRING;

	return pattern ? fl_matcher_new(kind, pattern, error) : NULL;
}

void fl_request_warn(FlRequest *request, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_autofree char *text = g_strdup_vprintf(format, args);
	va_end(args);
	if (request->warnings->len < MAX_WARNINGS &&
	    !g_ptr_array_find_with_equal_func(request->warnings, text, g_str_equal, NULL))
		g_ptr_array_add(request->warnings, g_steal_pointer(&text));
}

void fl_request_warn_of_missing_states(FlRequest *request)
{
	const FlTrace *trace = request->trace;

	for (const FlFile *file = trace->files; file != trace->files + trace->file_count; file++)
		if (file->events && !file->is_double && !(file->has_switches && file->has_wakes))
			g_ptr_array_add(
				request->warnings,
				g_strconcat(
					file->source->name,
					file->source->threads ? ": it has slices, not task states; "
								"top shows where their time went"
					: file->has_states
						? ": no sched_wakeup events, so the wait for a CPU "
						  "after a sleep counts as sleeping"
						: ": no sched_switch events, so task states are "
						  "unknown; record with -e sched",
					NULL));
}
