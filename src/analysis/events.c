#include "analysis/events.h"

#include "base/text.h"
#include "model/field.h"

#define STORE_BYTES 65536
#define FIRST_SEARCH_ROWS 256
#define MAX_SEARCH_ROWS 8192

static int compare_places(const void *a, const void *b)
{
	FlPlace left = (*(FlEvent *const *)a)->place, right = (*(FlEvent *const *)b)->place;

	if (left.stream != right.stream)
		return left.stream < right.stream ? -1 : 1;
	return (left.block > right.block) - (left.block < right.block);
}

static void read_records(FlEvents *events, FlEvent *const *sorted)
{
	g_auto(FlChunk) chunk;
	const FlBlock *decoded = NULL;

	fl_chunk_init(&chunk);
	for (size_t i = 0; i < events->count; i++) {
		FlEvent *event = sorted[i];
		const FlStream *stream = event->stream =
			&events->trace->streams[event->place.stream];
		const FlBlock *block = &stream->blocks[event->place.block];
		if (!decoded || block != decoded)
			fl_block_decode(stream, block, &chunk);
		decoded = block;

		FlRecord *record = &event->record;
		*record = chunk.records[event->place.index];
		record->time_ns = CLAMP(record->time_ns, 0, FL_MAX_TIME_NS);
		record->data = (const uint8_t *)g_string_chunk_insert_len(
			events->store, (const char *)record->data, record->size);
		event->row = block->first_row + event->place.index;
		event->type = stream->source->types->pdata[record->type];
		event->task = fl_trace_find_task(events->trace, stream->file, record->pid,
						 fl_block_time(block, event->place.index));
	}
}

/* @sorted are @count events of one file. */
static void describe(FlEvents *events, FlEvent *const *sorted, size_t count)
{
	const FlSource *source = sorted[0]->stream->source;
	g_autofree FlRecord *records = g_new(FlRecord, count);
	g_autofree const char **texts = g_new0(const char *, count);
	g_autoptr(GString) raw = g_string_new(NULL);

	for (size_t i = 0; i < count; i++)
		records[i] = sorted[i]->record;
	source->ops->describe(source, records, count, events->store, texts);
	for (size_t i = 0; i < count; i++) {
		if (!texts[i]) {
			fl_record_append_fields(g_string_truncate(raw, 0), source, &records[i]);
			texts[i] = g_string_chunk_insert(events->store, raw->str);
		}
		sorted[i]->text = texts[i];
	}
}

FlEvents *fl_events_read(const FlTrace *trace, const FlPlace *places, size_t count)
{
	FlEvents *events = g_new(FlEvents, 1);
	g_autofree FlEvent **sorted = g_new(FlEvent *, count + 1);

	*events = (FlEvents){ trace, count, g_new(FlEvent, count + 1),
			      g_string_chunk_new(STORE_BYTES) };
	for (size_t i = 0; i < count; i++) {
		events->events[i].place = places[i];
		sorted[i] = &events->events[i];
	}
	qsort((void *)sorted, count, sizeof(FlEvent *), compare_places);
	read_records(events, sorted);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && sorted[end]->stream->file == sorted[first]->stream->file)
			end++;
		describe(events, sorted + first, end - first);
	}
	return events;
}

FlEvents *fl_events_read_rows(const FlRows *rows, uint64_t first, size_t count)
{
	g_autofree FlPlace *places = g_new(FlPlace, count);

	count = fl_rows_find(rows, first, count, places);
	return fl_events_read(rows->selection->trace, places, count);
}

void fl_events_free(FlEvents *events)
{
	if (!events)
		return;
	g_string_chunk_free(events->store);
	g_free(events->events);
	g_free(events);
}

bool fl_event_matches(const FlTrace *trace, const FlEvent *event, FlMatcher *matcher,
		      GString *scratch)
{
	g_string_assign(scratch, fl_trace_get_task_name(trace, event->task));
	g_string_append_c(scratch, '-');
	fl_append_int(scratch, event->record.pid);
	g_string_append_c(scratch, ' ');
	g_string_append(scratch, event->type->name);
	g_string_append(scratch, ": ");
	g_string_append(scratch, event->text);
	return fl_matcher_matches(matcher, scratch->str, scratch->len);
}

/* Distances count rows from @from in the direction of the search. */
typedef struct {
	const FlRows *rows;
	FlMatcher *matcher;
	bool backward;
	uint64_t from, done, limit, step;
	uint64_t found[FL_MAX_WORKERS];
} Search;

static void search_step(void *context, size_t job, unsigned worker G_GNUC_UNUSED)
{
	Search *search = context;
	uint64_t near = MIN(search->done + job * search->step, search->limit);
	uint64_t count = MIN(search->step, search->limit - near);
	uint64_t first = search->backward ? search->from + 1 - near - count : search->from + near;
	g_autoptr(FlEvents) events = fl_events_read_rows(search->rows, first, count);
	g_autoptr(GString) scratch = g_string_new(NULL);

	search->found[job] = FL_NO_ROW;
	for (size_t i = 0; i < events->count && search->found[job] == FL_NO_ROW; i++) {
		size_t at = search->backward ? events->count - 1 - i : i;
		if (fl_event_matches(events->trace, &events->events[at], search->matcher, scratch))
			search->found[job] = near + i;
	}
}

uint64_t fl_rows_search(const FlRows *rows, FlMatcher *matcher, bool backward, int64_t budget_us,
			uint64_t *next)
{
	Search search = { rows, matcher, backward, *next, .step = FIRST_SEARCH_ROWS };
	int64_t deadline_us = g_get_monotonic_time() + budget_us;
	uint64_t found = FL_NO_ROW;

	if (backward && rows->count)
		search.from = MIN(search.from, rows->count - 1);
	if (search.from < rows->count)
		search.limit = backward ? search.from + 1 : rows->count - search.from;
	do {
		fl_parallel_for(fl_parallel_workers(), search_step, &search);
		for (unsigned job = 0; job < fl_parallel_workers(); job++)
			found = MIN(found, search.found[job]);
		search.done = found != FL_NO_ROW
				      ? found + 1
				      : search.done + fl_parallel_workers() * search.step;
		search.step = MIN(2 * search.step, MAX_SEARCH_ROWS);
	} while (found == FL_NO_ROW && search.done < search.limit &&
		 g_get_monotonic_time() < deadline_us);

	*next = backward ? search.from - search.done : search.from + search.done;
	if (search.done >= search.limit)
		*next = FL_NO_ROW;
	if (found == FL_NO_ROW)
		return FL_NO_ROW;
	return backward ? search.from - found : search.from + found;
}
