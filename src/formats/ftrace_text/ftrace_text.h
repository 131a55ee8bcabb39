/* The text that tracefs prints in `trace` and `trace_pipe`, and that `trace-cmd report` prints. */
#pragma once
#include "base/input.h"
#include "base/progress.h"
#include "model/source.h"

bool fl_ftrace_text_recognise(const FlInput *input);
/* Errors and warnings leave out the file's name, which the caller adds. */
FlSource *fl_ftrace_text_open(const FlInput *input, FlProgress *progress, GError **error);
