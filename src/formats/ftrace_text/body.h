/* Which event a line's body shows. These set the line's name, text and kind of body. */
#pragma once
#include "formats/ftrace_text/line.h"

/* @chars is what follows the colon after the time. */
bool fl_ftext_read_body(FlChars chars, const char *tracer, FlLine *line);

/* @chars begins with the opening of a comment in function_graph's layout. */
void fl_ftext_read_comment(FlChars chars, FlLine *line);

/* A kernel function's name, which may hold dots; empty if there is none. */
FlChars fl_ftext_take_symbol(FlChars *chars);
