/*
 * The selected events of a time range as one list in time order. No merged order is stored: a row
 * is found by bisecting time with each stream's counts, and only the rows asked for are merged.
 */
#pragma once
#include "analysis/selection.h"

typedef struct {
	const FlSelection *selection;
	int64_t start_ns, end_ns;
	uint64_t skipped; /* selected events before @start_ns */
	uint64_t count;
} FlRows;

/* @selection must outlive the result. */
FlRows fl_rows_new(const FlSelection *selection, int64_t start_ns, int64_t end_ns);
/* Selected events of all streams before @time_ns. */
uint64_t fl_selection_count_before(const FlSelection *selection, int64_t time_ns);

/* Finds up to @count rows from @first on, and returns how many there are. */
size_t fl_rows_find(const FlRows *rows, uint64_t first, size_t count, FlPlace *places);
/* The row of an event or of the first at a time. If that is no row, the next one or the count. */
uint64_t fl_rows_locate_time(const FlRows *rows, int64_t time_ns);
uint64_t fl_rows_locate(const FlRows *rows, FlPlace place, bool *exact);
