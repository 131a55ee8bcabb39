/* The selected event nearest to a time, on one CPU or of one task. */
#pragma once
#include "analysis/selection.h"

typedef struct {
	int64_t time_ns;
	int64_t start_ns, end_ns; /* only events from @start_ns up to @end_ns count */
} FlNeighbourhood;

bool fl_nearest_on_cpu(const FlSelection *selection, const FlCpu *cpu, FlNeighbourhood around,
		       FlPlace *place);
/* Gives up where events are too dense to have marks on a task's track. */
bool fl_nearest_of_task(const FlSelection *selection, const FlTask *task, FlNeighbourhood around,
			FlPlace *place);
