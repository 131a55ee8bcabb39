/* The columns before an event: task, CPU, flags and time. */
#pragma once
#include "formats/ftrace_text/line.h"

/* The usual and the latency layout, from the kernel or trace-cmd. Leaves @chars at the body. */
bool fl_ftext_take_head(FlChars *chars, FlLine *line);

/* "12.345678", as nanoseconds; or a whole number of ticks. */
bool fl_ftext_take_time(FlChars *chars, FlLine *line);
/* "123us" or "123 us", the latency layout's time since the trace began. */
bool fl_ftext_take_microseconds(FlChars *chars, FlLine *line);
/* "d.h1." */
bool fl_ftext_take_flags(FlChars *chars, FlLine *line);
