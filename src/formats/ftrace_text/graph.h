/* The layout of the function_graph tracer. */
#pragma once
#include "formats/ftrace_text/line.h"

/* Fills in @line, all but its kind, which it returns. */
FlLineKind fl_ftext_parse_graph_line(FlChars chars, FlLine *line);

/* Reads "+ 12.345 us |    f();" and its like, as the kernel or trace-cmd prints them. */
bool fl_ftext_parse_call(FlChars text, FlGraphCall *call);

/* Sets @line's body, text, call and name if @text is a call or a return. */
bool fl_ftext_read_call(FlChars text, FlLine *line);
