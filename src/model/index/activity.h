/* For a file with no context switches: a slice for each run of one task's events on a CPU. */
#pragma once
#include "model/trace.h"

typedef struct {
	int64_t start_ns, end_ns;
	uint32_t task; /* by number; 0 for idle */
	uint32_t cpu;
} FlActivity;

/* @runs holds FlActivity by start. Fills the empty tracks of CPUs, and perhaps @of_tasks. */
void fl_activity_fill_tracks(FlTrace *trace, const GArray *runs, bool of_tasks, FlArena *arena);
