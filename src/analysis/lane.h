/*
 * A track folded into pixels. A slice or summary narrower than a pixel goes to the pixel under its
 * middle, so the work follows the width of the screen and nothing moves by more than half a pixel.
 */
#pragma once
#include "analysis/viewport.h"
#include "model/track.h"

#define FL_LABEL_PIXELS 24

typedef struct {
	FlSummary sum;
	int64_t covered_ns;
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
