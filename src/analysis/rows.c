#include "analysis/rows.h"

#include "base/heap.h"

/* Below this many rows, merging up to the wanted one is quicker than bisecting further. */
#define FEW_ROWS 256

typedef struct {
	uint64_t low, middle, high; /* ranks around the wanted row */
	FlPlace place;
} Cursor;

uint64_t fl_selection_count_before(const FlSelection *selection, int64_t time_ns)
{
	uint64_t count = 0;

	for (uint32_t i = 0; i < selection->trace->stream_count; i++)
		count += fl_selected_count_before(&selection->streams[i], time_ns);
	return count;
}

FlRows fl_rows_new(const FlSelection *selection, int64_t start_ns, int64_t end_ns)
{
	FlRows rows = { selection, start_ns, MAX(start_ns, end_ns),
			fl_selection_count_before(selection, start_ns) };

	rows.count = fl_selection_count_before(selection, rows.end_ns) - rows.skipped;
	return rows;
}

/* Sets each cursor's @low so that together they are at or just before @wanted. Returns how far. */
static uint64_t bisect(const FlSelection *selection, uint64_t wanted, Cursor *cursors)
{
	uint32_t streams = selection->trace->stream_count;
	int64_t low_ns = selection->trace->first_ns, high_ns = selection->trace->last_ns + 1;
	uint64_t below = 0;

	for (uint32_t i = 0; i < streams; i++)
		cursors[i] = (Cursor){ .high = selection->streams[i].count, .place.stream = i };
	while (wanted - below > FEW_ROWS && high_ns - low_ns > 1) {
		int64_t middle_ns = low_ns + (high_ns - low_ns) / 2;
		uint64_t count = 0;
		for (uint32_t i = 0; i < streams; i++) {
			Cursor *cursor = &cursors[i];
			count += cursor->middle =
				cursor->low == cursor->high
					? cursor->low
					: fl_selected_count_before(&selection->streams[i],
								   middle_ns);
		}
		for (uint32_t i = 0; i < streams; i++)
			*(count <= wanted ? &cursors[i].low : &cursors[i].high) = cursors[i].middle;
		*(count <= wanted ? &low_ns : &high_ns) = middle_ns;
		below = count <= wanted ? count : below;
	}
	/* Events with one time come stream by stream. */
	for (uint32_t i = 0; high_ns - low_ns == 1 && i < streams; i++) {
		uint64_t step = MIN(wanted - below, cursors[i].high - cursors[i].low);
		cursors[i].low += step;
		below += step;
	}
	return wanted - below;
}

size_t fl_rows_find(const FlRows *rows, uint64_t first, size_t count, FlPlace *places)
{
	const FlSelection *selection = rows->selection;
	const FlTrace *trace = selection->trace;

	if (first >= rows->count)
		return 0;
	count = MIN(count, rows->count - first);

	g_autofree Cursor *cursors = g_new(Cursor, trace->stream_count);
	g_autofree FlHeapItem *items = g_new(FlHeapItem, trace->stream_count);
	FlHeap heap = { items };
	uint64_t ahead = bisect(selection, rows->skipped + first, cursors);
	for (uint32_t i = 0; i < trace->stream_count; i++) {
		if (cursors[i].low == selection->streams[i].count)
			continue;
		fl_selected_seek(&selection->streams[i], cursors[i].low, &cursors[i].place);
		fl_heap_push(&heap, (FlHeapItem){ fl_place_time(trace, cursors[i].place), i });
	}

	for (uint64_t merged = 0; merged < ahead + count && heap.count; merged++) {
		uint32_t i = heap.items[0].id;
		if (merged >= ahead)
			places[merged - ahead] = cursors[i].place;
		if (++cursors[i].low == selection->streams[i].count) {
			fl_heap_pop(&heap);
			continue;
		}
		fl_selected_step(&selection->streams[i], cursors[i].low, &cursors[i].place);
		fl_heap_replace_first(&heap,
				      (FlHeapItem){ fl_place_time(trace, cursors[i].place), i });
	}
	return count;
}

uint64_t fl_rows_locate_time(const FlRows *rows, int64_t time_ns)
{
	time_ns = CLAMP(time_ns, rows->start_ns, rows->end_ns);
	return fl_selection_count_before(rows->selection, time_ns) - rows->skipped;
}

uint64_t fl_rows_locate(const FlRows *rows, FlPlace place, bool *exact)
{
	const FlSelection *selection = rows->selection;
	int64_t time_ns = fl_place_time(selection->trace, place);

	*exact = false;
	if (time_ns < rows->start_ns || time_ns >= rows->end_ns)
		return fl_rows_locate_time(rows, time_ns);

	uint64_t row =
		fl_selected_rank(&selection->streams[place.stream], place.block, place.index);
	for (uint32_t i = 0; i < selection->trace->stream_count; i++)
		if (i != place.stream)
			row += fl_selected_count_before(&selection->streams[i],
							time_ns + (i < place.stream));
	*exact = fl_selected_has(&selection->streams[place.stream], place.block, place.index);
	return row - rows->skipped;
}
