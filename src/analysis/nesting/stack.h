/* An event's kernel stack: the ftrace/kernel_stack record that follows it on its CPU. */
#pragma once
#include "analysis/events.h"

/* The functions as strings, innermost first; NULL if @event has no stack. The caller owns it. */
GPtrArray *fl_stack_of_event(const FlTrace *trace, const FlEvent *event);
