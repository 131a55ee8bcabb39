/*
 * KernelShark has a "data stream" for each buffer of each file, with plots and filters of its own.
 * Here the buffers of a file share their tracks, and one filter covers all files.
 */
#include "cli/kernelshark.h"

#include "cli/cli.h"

#define MAX_STREAMS 256
#define MAX_IDS 4096
/* KernelShark puts its row for lost events this long before the event that follows them. */
#define LOST_ROW_LEAD_NS 10

enum { MASK_LIST = 1, MASK_TRACKS = 2 | 4 };
enum { PLOT_TASK = 1, PLOT_CPU = 2 };

typedef struct {
	FlJsonReader *reader;
	FlSession *session;
	uint32_t files[MAX_STREAMS]; /* by stream id */
	int64_t mask;
} Import;

bool fl_kernelshark_recognise(yajl_val root)
{
	yajl_val type = fl_json_find(root, "type");

	return g_strcmp0(YAJL_GET_STRING(type), "kshark.config.session") == 0;
}

static char *dup_key(const char *kind, FlFacet facet, int64_t id, uint32_t file)
{
	bool is_task = facet == FL_FACET_TASK;
	g_autofree char *key =
		g_strdup_printf("%" G_GINT64_FORMAT "%s", id, is_task ? FL_EVERY_GENERATION : "");

	return is_task && !id ? g_strdup("0") : fl_key_join(kind, key, file);
}

static void add_plot(Import *import, FlFacet facet, yajl_val id, const char *key, uint32_t file)
{
	int64_t number = fl_json_to_int(import->reader, id, key, 0, 0);

	/* The idle task has no track. */
	if (number || facet == FL_FACET_CPU)
		g_ptr_array_add(
			import->session->view->tracks,
			dup_key(facet == FL_FACET_CPU ? "cpu:" : "task:", facet, number, file));
}

static void read_plots(Import *import, yajl_val stream, const char *key, FlFacet facet,
		       uint32_t file)
{
	yajl_val ids = fl_json_read_array(import->reader, stream, key, FL_MAX_VIEW_TRACKS);

	for (size_t i = 0; i < fl_json_length(ids); i++)
		add_plot(import, facet, fl_json_item(ids, i), key, file);
}

static void read_combos(Import *import, yajl_val root)
{
	yajl_val combos = fl_json_read_array(import->reader, root, "ComboPlots", MAX_IDS);

	for (size_t i = 0; i < fl_json_length(combos); i++) {
		yajl_val combo = fl_json_item(combos, i);
		for (size_t at = 0; at < fl_json_length(combo); at++) {
			yajl_val plot = fl_json_item(combo, at);
			int64_t stream = fl_json_to_int(import->reader, fl_json_item(plot, 0),
							"ComboPlots", 0, 0);
			int64_t type = fl_json_to_int(import->reader, fl_json_item(plot, 1),
						      "ComboPlots", 0, 0);
			if (stream < MAX_STREAMS && type & (PLOT_TASK | PLOT_CPU))
				add_plot(import, type & PLOT_TASK ? FL_FACET_TASK : FL_FACET_CPU,
					 fl_json_item(plot, 2), "ComboPlots",
					 import->files[stream]);
		}
	}
}

/* "system/name"; in version 1, and for advanced filters, an object holds it. */
static char *dup_event_name(Import *import, yajl_val event, const char *key)
{
	const char *system = fl_json_read_string(import->reader, event, "system");
	const char *name = YAJL_IS_STRING(event)
				   ? event->u.string
				   : fl_json_read_string(import->reader, event, "name");

	if (!name)
		fl_json_reader_refuse(import->reader, key, "a list of events");
	return g_strconcat(system ? system : "", system ? "/" : "", name, NULL);
}

static GPtrArray *read_keys(Import *import, yajl_val filters, const char *verb, FlFacet facet,
			    uint32_t file)
{
	static const char *const nouns[] = { "event", "task", "cpu" };
	g_autofree char *key = g_strdup_printf("%s %s filter", verb, nouns[facet]);
	yajl_val items = fl_json_read_array(import->reader, filters, key, MAX_IDS);
	GPtrArray *keys = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; i < fl_json_length(items); i++) {
		yajl_val item = fl_json_item(items, i);
		g_ptr_array_add(keys,
				facet == FL_FACET_EVENT
					? dup_event_name(import, item, key)
					: dup_key("", facet,
						  fl_json_to_int(import->reader, item, key, 0, 0),
						  file));
	}
	return keys;
}

static bool has_key(GPtrArray *keys, const char *key)
{
	return g_ptr_array_find_with_equal_func(keys, key, g_str_equal, NULL);
}

/* A choice either shows or hides. Where there is a list to show, that says all. */
static bool read_choice(Import *import, yajl_val filters, FlFacet facet, uint32_t file)
{
	g_autoptr(GPtrArray) shown = read_keys(import, filters, "show", facet, file);
	g_autoptr(GPtrArray) hidden = read_keys(import, filters, "hide", facet, file);
	FlChoice *choice = &import->session->view->choices[facet];
	bool hides = !shown->len;
	const GPtrArray *keys = hides ? hidden : shown;

	if (!keys->len || (choice->keys->len && hides != choice->hides))
		return keys->len;
	choice->hides = hides;
	for (guint i = 0; i < keys->len && choice->keys->len < MAX_IDS; i++)
		if ((hides || !has_key(hidden, keys->pdata[i])) &&
		    !has_key(choice->keys, keys->pdata[i]))
			g_ptr_array_add(choice->keys, g_strdup(keys->pdata[i]));
	return true;
}

/* Like an expression here, an advanced filter hides every event that it does not name. */
static bool read_conditions(Import *import, yajl_val filters, GString *expression)
{
	static const char key[] = "adv event filter";
	yajl_val items = fl_json_read_array(import->reader, filters, key, MAX_IDS);

	for (size_t i = 0; i < fl_json_length(items); i++) {
		yajl_val item = fl_json_item(items, i);
		g_autofree char *name = dup_event_name(import, item, key);
		const char *condition = fl_json_read_string(import->reader, item, "condition");
		if (!condition || strcmp(condition, "FALSE") == 0) {
			fl_session_note(
				import->session,
				"the advanced filter on %s matches nothing, and is left out", name);
			continue;
		}
		if (strstr(condition, "!~"))
			fl_session_note(import->session,
					"in the filter on %s, !~ now takes a glob, not a regular "
					"expression",
					name);
		g_string_append_printf(expression, "%s%s", expression->len ? "; " : "", name);
		if (strcmp(condition, "TRUE") != 0)
			g_string_append_printf(expression, ": %s", condition);
	}
	return fl_json_length(items);
}

static bool read_filters(Import *import, yajl_val filters, uint32_t file, GString *expression)
{
	int64_t mask = fl_json_read_int(import->reader, filters, "filter mask", 0,
					MASK_LIST | MASK_TRACKS);

	if (!(mask & (MASK_LIST | MASK_TRACKS)))
		return false;

	bool found = read_conditions(import, filters, expression);
	for (FlFacet facet = 0; facet < FL_FACETS; facet++)
		found |= read_choice(import, filters, facet, file);
	import->mask |= found ? mask : 0;
	return found;
}

/* An instance's stream follows that of its file's top buffer. */
static uint32_t read_file(Import *import, yajl_val stream, yajl_val data)
{
	FlJsonReader *reader = import->reader;
	const GArray *files = import->session->files;
	const char *path = fl_json_read_string(reader, data, "file");
	const char *buffer = fl_json_read_string(reader, data, "name");
	yajl_val offsets = fl_json_read_array(reader, stream, "calib. array", MAX_IDS);
	int64_t shift_ns = fl_json_to_int(reader, fl_json_item(offsets, 0), "calib. array",
					  -FL_MAX_TIME_NS, 0);

	if (!path)
		fl_json_reader_refuse(reader, "file", "the path of a trace");
	for (guint i = files->len; buffer && *buffer && strcmp(buffer, "top buffer") != 0 && i--;) {
		const FlSessionFile *file = &g_array_index(files, FlSessionFile, i);
		if (g_strcmp0(file->path, path) != 0)
			continue;
		if (file->shift_ns != shift_ns)
			fl_session_note(import->session,
					"the buffer %s takes its file's offset, not its own",
					buffer);
		return i;
	}
	fl_session_add_file(import->session, path, shift_ns);
	return files->len - 1;
}

static void read_streams(Import *import, yajl_val root)
{
	FlJsonReader *reader = import->reader;
	yajl_val streams = fl_json_read_array(reader, root, "data streams", MAX_STREAMS);
	size_t count = streams ? fl_json_length(streams) : 1;
	g_autoptr(GString) expression = g_string_new(NULL);
	bool filtered = false;

	/* Version 1 has one stream, whose keys are the root's. */
	for (size_t i = 0; i < count; i++) {
		yajl_val stream = streams ? fl_json_item(streams, i) : root;
		yajl_val data = fl_json_read_object(reader, stream, streams ? "data" : "Data");
		yajl_val filters =
			fl_json_read_object(reader, stream, streams ? "filters" : "Filters");
		int64_t id = fl_json_read_int(reader, stream, "stream id", 0, (int64_t)i);
		uint32_t file = read_file(import, stream, data);
		if (id < MAX_STREAMS)
			import->files[id] = file;
		read_plots(import, stream, "CPUPlots", FL_FACET_CPU, file);
		read_plots(import, stream, "TaskPlots", FL_FACET_TASK, file);
		filtered |= read_filters(import, filters, file, expression);
	}
	import->session->view->expression = g_strdup(expression->str);
	if (filtered && count > 1)
		fl_session_note(import->session, "KernelShark filters each buffer apart; here its "
						 "filters are joined, and apply to all");
}

FlSession *fl_kernelshark_read(FlJsonReader *reader)
{
	FlViewState *view = fl_view_state_new();
	Import import = { reader, fl_session_new(view) };
	yajl_val root = reader->root, markers = fl_json_read_object(reader, root, "Markers");
	yajl_val range =
		fl_json_read_array(reader, fl_json_read_object(reader, root, "Model"), "range", 2);
	int64_t start_ns =
		fl_json_to_int(reader, fl_json_item(range, 0), "range", -FL_MAX_TIME_NS, 0);
	int64_t end_ns =
		fl_json_to_int(reader, fl_json_item(range, 1), "range", -FL_MAX_TIME_NS, 0);

	import.session->imported = true;
	read_streams(&import, root);
	read_combos(&import, root);
	fl_view_state_tidy_tracks(view);
	view->has_tracks = view->tracks->len;
	view->tab = g_strdup("events");
	if (!(import.mask & MASK_LIST) != !(import.mask & MASK_TRACKS))
		view->target = import.mask & MASK_LIST ? FL_TARGET_LIST : FL_TARGET_TRACKS;
	if (start_ns < end_ns) {
		view->range_ns[0] = start_ns;
		view->range_ns[1] = end_ns;
	}
	for (size_t i = 0; i < 2; i++) {
		yajl_val marker = fl_json_read_object(reader, markers, i ? "markB" : "markA");
		yajl_val is_set = fl_json_find(marker, "isSet");
		if (YAJL_IS_TRUE(is_set))
			import.session->marker_rows[i] =
				fl_json_read_int(reader, marker, "row", 0, FL_UNKNOWN_COUNT);
	}
	if (fl_json_length(fl_json_find(fl_json_find(root, "User Plugins"), "obj. files")))
		fl_session_note(
			import.session,
			"its User Plugins are not loaded: opening a session never runs code");
	return import.session;
}

static uint64_t count_rows_before(const FlTrace *trace, int64_t time_ns)
{
	uint64_t rows = 0;

	for (uint32_t i = 0; i < trace->stream_count; i++) {
		const FlStream *stream = &trace->streams[i];
		uint64_t led = fl_stream_count_before(stream, time_ns + LOST_ROW_LEAD_NS);
		rows += fl_stream_count_before(stream, time_ns);
		for (guint at = 0; at < stream->gaps->len; at++)
			rows += g_array_index(stream->gaps, FlGap, at).row < led;
	}
	return rows;
}

bool fl_kernelshark_find_row(const FlTrace *trace, int64_t row, int64_t *time_ns)
{
	int64_t low = trace->first_ns, high = trace->last_ns;

	if (count_rows_before(trace, high + 1) <= (uint64_t)row)
		return false;
	while (low < high) {
		int64_t middle = low + (high - low) / 2;
		if (count_rows_before(trace, middle + 1) > (uint64_t)row)
			high = middle;
		else
			low = middle + 1;
	}
	*time_ns = low;
	return true;
}
