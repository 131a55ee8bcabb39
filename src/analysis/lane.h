/*
 * A track folded into pixels. A slice or summary narrower than a pixel goes to the pixel under its
 * middle, so the work follows the width of the screen and nothing moves by more than half a pixel.
 */
#pragma once
#include "analysis/viewport.h"
#include "model/track.h"

#define FL_LABEL_PIXELS 24

/* The slice wider than a pixel, if any, that fills what narrower ones leave of a cell. */
typedef enum { FL_BACKDROP_NONE, FL_BACKDROP_REST, FL_BACKDROP_RUN } FlBackdrop;

typedef struct {
	FlSummary sum;	    /* its running time leaves out the backdrop's */
	int64_t covered_ns; /* by what is narrower than a pixel */
	FlBackdrop backdrop;
	bool begins; /* a slice of two pixels or more */
} FlCell;

typedef struct {
	uint32_t x0, x1;
	FlSlice slice;
} FlWideSlice;

typedef struct {
	FlCell *cells;
	GArray *wide; /* FlWideSlice: those with room for a label */
} FlLane;

void fl_lane_init(FlLane *lane, uint32_t width);
void fl_lane_clear(FlLane *lane);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FlLane, fl_lane_clear)

/* Replaces the lane's contents. False, leaving them alone, if the track is not in view. */
bool fl_lane_fold(FlLane *lane, const FlTrack *track, const FlViewport *view);

/* The share of the pixel spent running: 255 for all of it, and at least 1 for any. */
static inline uint8_t fl_cell_get_fill(const FlCell *cell, const FlViewport *view)
{
	int64_t rest_ns = cell->backdrop ? MAX(view->pixel_ns - cell->covered_ns, 1) : 0;
	int64_t running_ns =
		cell->sum.running_ns + (cell->backdrop == FL_BACKDROP_RUN ? rest_ns : 0);
	int64_t total_ns = cell->covered_ns + rest_ns;

	if (cell->sum.longest_ns[FL_LONGEST_RUN] < 0)
		return 0;
	if (running_ns == total_ns)
		return 255;
	return (uint8_t)MAX(255 * (double)running_ns / (double)total_ns, 1);
}
