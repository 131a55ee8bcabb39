/* The parallel half of opening: parses a range of lines into items, touching nothing shared. */
#pragma once
#include "formats/ftrace_text/line.h"

/* A line that the index needs to hear of. Kept small, since there is one for each event. */
typedef struct {
	const char *at;
	uint32_t size; /* with any further lines */
	int32_t pid;   /* of an event or a task change */
	uint16_t cpu;
	uint16_t depth;					     /* of a call or a return */
	uint16_t buffer_at, buffer_size, comm_at, comm_size; /* within the line */
	uint8_t kind;					     /* FlLineKind */
	uint8_t body;					     /* FlBodyKind */
	bool continued;					     /* over further lines */
	bool is_novel;	 /* its type, or one of its fields, may not have been seen before */
	bool is_unnamed; /* a return that does not say from what */
} FlItem;

typedef struct {
	uint64_t events, unreadable, untimed;
	const char *first_unreadable;
	bool has_flags, in_ticks;
	/* Sums over the headers. */
	uint64_t entries_kept, entries_written;
	uint32_t cpus;
} FlTally;

typedef struct {
	FlChars text;
	FlItem *items;
	size_t count, capacity;
	FlTally tally;
} FlRange;

/* Takes about @size bytes from @text, such that no event has lines on both sides of the cut. */
FlChars fl_ftext_take_range(FlChars *text, size_t size, const char *tracer);

/* Replaces the items and tally of @range with those of its text. */
void fl_ftext_scan_range(FlRange *range, const char *tracer);

/* @next is the tally of the range that follows those in @total. */
void fl_ftext_add_tally(FlTally *total, const FlTally *next);
