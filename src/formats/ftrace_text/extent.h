/* Where in a file the trace is: after any title or wrapper, and before a last line that is cut. */
#pragma once
#include "formats/ftrace_text/chars.h"

typedef struct {
	FlChars text;
	char tracer[32]; /* from the header; "" without one */
	bool has_header;
	bool has_title; /* above the header */
	/* The end of @text, if that is an event that has no newline but shows no sign of a cut. */
	FlChars unended;
	bool is_cut; /* the file goes on after @text, with part of a line */
} FlExtent;

/* Looks only at the start of a file, unless it is HTML. */
FlExtent fl_ftext_find_extent(FlChars file);

/* Whether the start of the text reads as a trace, rather than as something that quotes one. */
bool fl_ftext_extent_is_trace(const FlExtent *extent);

/* Leaves out the last line if the file ends inside it. Sets @unended and @is_cut. */
void fl_ftext_check_end(FlExtent *extent, bool known_cut);
