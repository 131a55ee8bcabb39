/* A histogram that the kernel made: counts with no events behind them, and in no stated unit. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define FL_MAX_HIST_KEYS 8
#define FL_MAX_HIST_VALUES 8

typedef struct {
	char *text;
	bool is_range;	    /* from .log2 or .buckets */
	uint64_t low, high; /* both included */
} FlHistKey;

typedef struct {
	FlHistKey keys[FL_MAX_HIST_KEYS];
	uint64_t values[FL_MAX_HIST_VALUES];
} FlHistRow;

typedef struct {
	char *trigger;
	GPtrArray *keys, *values; /* their names */
	GArray *rows;		  /* FlHistRow, in the file's order */
	uint64_t hits, dropped;
} FlHist;
