/* How far a load has come. One thread advances it and any may read it. */
#pragma once
#include <stdatomic.h>

typedef struct {
	_Atomic double share; /* 0 to 1 */
	double from, to;      /* the part of the whole that the current step covers */
} FlProgress;

/* The next step runs from the present share to @to. @progress may be NULL, here and below. */
static inline void fl_progress_begin(FlProgress *progress, double to)
{
	if (progress) {
		progress->from = progress->share;
		progress->to = to;
	}
}

static inline void fl_progress_set(FlProgress *progress, double share_of_step)
{
	if (progress)
		progress->share = progress->from + (progress->to - progress->from) * share_of_step;
}
