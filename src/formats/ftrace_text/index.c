/*
 * The pass over the whole text. Ranges are scanned in parallel, a batch at a time, and their items
 * filed in order on one thread, so the result does not depend on the number of cores and the
 * memory in use does not grow with the file.
 */
#include "base/error.h"
#include "base/parallel.h"
#include "formats/ftrace_text/reader.h"

#define RANGE_BYTES (512 * (size_t)1024)
#define RANGES_PER_WORKER 8

/* A stream, and what is needed only while it grows. */
typedef struct {
	FlLineStream *stream;
	GPtrArray *open_calls; /* by depth, the line of the latest call */
	FlChars comm;	       /* the name last saved from here */
	int32_t named_pid;
} Lane;

typedef struct {
	FlFtextReader *reader;
	GTree *lanes;		 /* FlLineStream to Lane, in the order of FlSource.streams */
	Lane *top[FL_MAX_CPUS];	 /* a short cut to those of the top buffer */
	Lane *after_loss;	 /* if the last item was a loss */
	bool has_buffer_started; /* the kernel marked CPUs that begin late */
	FlRange ranges[FL_MAX_WORKERS * RANGES_PER_WORKER];
} Index;

static int compare_streams(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
	const FlLineStream *a = left, *b = right;
	int order = strcmp(a->buffer, b->buffer);

	return order ? order : (int)a->cpu - (int)b->cpu;
}

static void free_lane(void *data)
{
	Lane *lane = data;

	g_ptr_array_unref(lane->open_calls);
	g_free(lane);
}

static void free_index(Index *index)
{
	for (size_t i = 0; i < G_N_ELEMENTS(index->ranges); i++)
		g_free(index->ranges[i].items);
	g_tree_unref(index->lanes);
	g_free(index);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Index, free_index)

/* NULL past the limit on streams. */
static Lane *find_lane(Index *index, const FlItem *item)
{
	/* trace-cmd prints an instance's name before a loss, and not again before the event. */
	if (!item->buffer_size && item->kind == FL_LINE_EVENT && index->after_loss &&
	    index->after_loss->stream->cpu == item->cpu)
		return index->after_loss;
	if (!item->buffer_size && index->top[item->cpu])
		return index->top[item->cpu];

	char buffer[256];
	size_t size = MIN(item->buffer_size, sizeof(buffer) - 1);
	memcpy(buffer, item->at + item->buffer_at, size);
	buffer[size] = '\0';

	Lane *lane =
		g_tree_lookup(index->lanes, &(FlLineStream){ .buffer = buffer, .cpu = item->cpu });
	if (lane || index->reader->streams->len == FL_MAX_STREAMS)
		return lane;
	lane = g_new0(Lane, 1);
	lane->stream = fl_line_stream_new(buffer, item->cpu, index->reader->extent.text.at);
	lane->open_calls = g_ptr_array_new();
	g_ptr_array_add(index->reader->streams, lane->stream);
	g_tree_insert(index->lanes, lane->stream, lane);
	if (!*buffer)
		index->top[item->cpu] = lane;
	return lane;
}

static void save_name(FlSource *source, Lane *lane, const FlItem *item)
{
	FlChars comm = { item->at + item->comm_at, item->at + item->comm_at + item->comm_size };

	if (item->pid <= 0 || (item->pid == lane->named_pid && chars_equal(comm, lane->comm)))
		return;
	lane->named_pid = item->pid;
	lane->comm = comm;
	if (chars_empty(comm) || chars_is(comm, "<...>") || chars_is(comm, "<unknown>"))
		return;

	const char *saved = g_hash_table_lookup(source->saved_names, GINT_TO_POINTER(item->pid));
	if (!saved || !chars_is(comm, saved))
		fl_source_set_name(source, item->pid, comm.at, item->comm_size);
}

static FlLine parse_again(const FlFtextReader *reader, const FlItem *item)
{
	FlChars chars = { item->at, item->at + item->size }, rest = chars;
	FlLine line;

	fl_ftext_parse_line(chars_take_line(&rest), reader->extent.tracer, &line);
	if (item->continued)
		line.text.end = chars.end;
	return line;
}

static bool learn_type(FlFtextReader *reader, const FlItem *item, GError **error)
{
	FlLine line = parse_again(reader, item);

	if (line.body != FL_BODY_LEAF)
		return fl_type_table_learn(reader->types, line.name, line.text, error);
	return fl_type_table_learn(reader->types, "funcgraph_entry", line.text, error) &&
	       fl_type_table_learn(reader->types, "funcgraph_exit", line.text, error);
}

/* The kernel names a return unless its call was the CPU's latest at that depth. */
static const char *pair_call(Lane *lane, const FlItem *item)
{
	GPtrArray *calls = lane->open_calls;

	if (item->body == FL_BODY_CALL) {
		if (item->depth >= calls->len)
			g_ptr_array_set_size(calls, item->depth + 1);
		calls->pdata[item->depth] = (char *)item->at;
	} else if (item->body == FL_BODY_RETURN && item->depth < calls->len) {
		const char *call = g_steal_pointer(&calls->pdata[item->depth]);
		return item->is_unnamed ? call : NULL;
	}
	return NULL;
}

static void change_task(const FlFtextReader *reader, FlLineStream *stream, const FlItem *item)
{
	if (stream->end.pid == FL_FTEXT_NO_PID)
		stream->first_pid = parse_again(reader, item).previous_pid;
	stream->end.pid = item->pid;
}

static bool file_item(Index *index, const FlItem *item, GError **error)
{
	FlFtextReader *reader = index->reader;
	Lane *lane = find_lane(index, item);

	if (!lane)
		return fl_fail(error, FL_ERROR_LIMIT, "more than %d CPU buffers", FL_MAX_STREAMS);
	if (item->is_novel && !learn_type(reader, item, error))
		return false;
	fl_line_stream_add(lane->stream, (FlPlace){ item->at, item->continued ? item->size : 0,
						    pair_call(lane, item) });
	save_name(&reader->source, lane, item);
	if (item->kind == FL_LINE_TASK_CHANGE)
		change_task(reader, lane->stream, item);
	index->has_buffer_started |= item->kind == FL_LINE_BUFFER_STARTED;
	index->after_loss = item->kind == FL_LINE_LOSS ? lane : NULL;
	return true;
}

static void scan_one(void *context, size_t range, unsigned worker G_GNUC_UNUSED)
{
	Index *index = context;

	fl_ftext_scan_range(&index->ranges[range], index->reader->extent.tracer);
}

static bool index_batch(Index *index, FlChars *text, FlTally *tally, GError **error)
{
	size_t count = 0, limit = (size_t)fl_parallel_workers() * RANGES_PER_WORKER;

	for (; count < limit && !chars_empty(*text); count++)
		index->ranges[count].text =
			fl_ftext_take_range(text, RANGE_BYTES, index->reader->extent.tracer);
	fl_parallel_for(count, scan_one, index);
	for (const FlRange *range = index->ranges; range < index->ranges + count; range++) {
		fl_ftext_add_tally(tally, &range->tally);
		for (size_t i = 0; i < range->count; i++) {
			if (!file_item(index, &range->items[i], error))
				return false;
		}
	}
	return true;
}

static int compare_stream_pointers(const void *a, const void *b)
{
	return compare_streams(*(FlLineStream *const *)a, *(FlLineStream *const *)b, NULL);
}

static bool index_text(Index *index, FlTally *tally, FlProgress *progress, GError **error)
{
	FlExtent *extent = &index->reader->extent;
	FlChars text = { extent->text.at, extent->unended.at }, last = extent->unended;
	double size = (double)chars_size(text);

	while (!chars_empty(text)) {
		if (!index_batch(index, &text, tally, error))
			return false;
		fl_progress_set(progress, 1 - (double)chars_size(text) / size);
	}
	if (chars_empty(last))
		return true;
	if (tally->events + tally->unreadable + 1 >= tally->entries_kept)
		return index_batch(index, &last, tally, error);

	/* The header promised more events, so this one's last number may lack digits. */
	extent->is_cut = true;
	extent->text.end = last.at;
	return true;
}

bool fl_ftext_build_index(FlFtextReader *reader, FlTally *tally, FlProgress *progress,
			  GError **error)
{
	g_autoptr(Index) index = g_new0(Index, 1);

	index->reader = reader;
	index->lanes = g_tree_new_full(compare_streams, NULL, NULL, free_lane);
	if (!index_text(index, tally, progress, error))
		return false;

	/* With no mark to say which CPUs wrapped, any of them may have. */
	bool wrapped = tally->entries_written > tally->entries_kept && !index->has_buffer_started;
	g_ptr_array_sort(reader->streams, compare_stream_pointers);
	for (guint i = 0; i < reader->streams->len; i++) {
		FlLineStream *stream = reader->streams->pdata[i];

		stream->starts_with_loss = wrapped;
		fl_source_add_stream(&reader->source, stream->buffer, stream->cpu,
				     stream->chunks->len, false);
		tally->cpus = MAX(tally->cpus, stream->cpu + 1);
	}
	return true;
}
