/* A range of time laid over a row of pixels. */
#pragma once
#include <glib.h>
#include <stdint.h>

typedef struct {
	int64_t start_ns, end_ns;
	uint32_t width;
	int64_t pixel_ns; /* rounded down, so 0 when a nanosecond is wider than a pixel */
	double pixels_per_ns;
} FlViewport;

/* @end_ns must be after @start_ns, and @width at least 1. */
static inline FlViewport fl_viewport_new(int64_t start_ns, int64_t end_ns, uint32_t width)
{
	return (FlViewport){ start_ns, end_ns, width, (end_ns - start_ns) / width,
			     width / (double)(end_ns - start_ns) };
}

/* The pixel that holds @time_ns, or the one at the nearer edge. */
static inline uint32_t fl_viewport_pixel(const FlViewport *view, int64_t time_ns)
{
	double x = (double)(MAX(time_ns, view->start_ns) - view->start_ns) * view->pixels_per_ns;

	return (uint32_t)MIN(x, view->width - 1);
}

/* The nearest boundary between pixels, from 0 to the width. */
static inline uint32_t fl_viewport_edge(const FlViewport *view, int64_t time_ns)
{
	double x = (double)(MAX(time_ns, view->start_ns) - view->start_ns) * view->pixels_per_ns;

	return (uint32_t)MIN(x + 0.5, view->width);
}
