#include "analysis/nesting/stack.h"

/* An interrupt can record events, and their stacks, between an event and its own. */
#define MAX_ROWS_BETWEEN 256

static bool is_stack(const FlSource *source, uint16_t type)
{
	return strcmp(((FlEventType *)source->types->pdata[type])->bare_name, "kernel_stack") == 0;
}

/* Greater for a context that can interrupt a lesser one. */
static int rank_context(const FlRecord *record)
{
	if (record->flags & FL_FLAG_NMI)
		return 3;
	return record->flags & FL_FLAG_HARDIRQ ? 2 : !!(record->flags & FL_FLAG_SOFTIRQ);
}

static bool find_place(const FlEvent *event, FlPlace *place)
{
	const FlStream *stream = event->stream;
	uint64_t end = MIN(stream->count, event->row + 2 + MAX_ROWS_BETWEEN);
	g_auto(FlChunk) chunk;

	fl_chunk_init(&chunk);
	*place = event->place;
	for (uint64_t row = event->row + 1; row < end && !fl_stream_gap_before(stream, row);
	     row++) {
		if (++place->index == stream->blocks[place->block].count)
			*place = (FlPlace){ place->stream, place->block + 1 };
		if (!chunk.count || !place->index)
			fl_block_decode(stream, &stream->blocks[place->block], &chunk);

		const FlRecord *record = &chunk.records[place->index];
		if (rank_context(record) <= rank_context(&event->record))
			return is_stack(stream->source, record->type) &&
			       rank_context(record) == rank_context(&event->record) &&
			       record->pid == event->record.pid;
	}
	return false;
}

GPtrArray *fl_stack_of_event(const FlTrace *trace, const FlEvent *event)
{
	FlPlace place;

	if (is_stack(event->stream->source, event->record.type) || !find_place(event, &place))
		return NULL;

	/* Every reader prints a frame as "=> function", and some add " (address)". */
	g_autoptr(FlEvents) stack = fl_events_read(trace, &place, 1);
	g_auto(GStrv) lines = g_strsplit(stack->events->text, "\n", -1);
	GPtrArray *frames = g_ptr_array_new_with_free_func(g_free);
	for (char **line = lines; *line; line++) {
		if (!g_str_has_prefix(g_strstrip(*line), "=> "))
			continue;

		const char *name = *line + strlen("=> "), *address = strstr(name, " (");
		g_ptr_array_add(frames,
				g_strndup(name, address ? (size_t)(address - name) : strlen(name)));
	}
	return frames;
}
