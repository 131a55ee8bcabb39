/* Events in full, with fields and text, read from the file a batch at a time. */
#pragma once
#include "analysis/matcher.h"
#include "analysis/rows.h"

typedef struct {
	FlPlace place;
	uint64_t row; /* in its stream */
	const FlStream *stream;
	const FlEventType *type;
	const FlTask *task; /* NULL for idle */
	FlRecord record;
	const char *text;
} FlEvent;

typedef struct {
	const FlTrace *trace;
	size_t count;
	FlEvent *events;
	GStringChunk *store;
} FlEvents;

/* Decodes each block that @places touch once. */
FlEvents *fl_events_read(const FlTrace *trace, const FlPlace *places, size_t count);
FlEvents *fl_events_read_rows(const FlRows *rows, uint64_t first, size_t count);
void fl_events_free(FlEvents *events);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlEvents, fl_events_free)

/* Matches "TASK-PID system/name: TEXT", which it builds in @scratch. */
bool fl_event_matches(const FlTrace *trace, const FlEvent *event, FlMatcher *matcher,
		      GString *scratch);

#define FL_NO_ROW UINT64_MAX

/*
 * Searches from the row @*next for about @budget_us, and returns the first match or FL_NO_ROW.
 * Leaves in @*next the row to go on from, or FL_NO_ROW at the end of the list.
 */
uint64_t fl_rows_search(const FlRows *rows, FlMatcher *matcher, bool backward, int64_t budget_us,
			uint64_t *next);
