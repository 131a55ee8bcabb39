/* KernelShark's session files, of its versions 1 and 2. */
#pragma once
#include "cli/session.h"

/* KernelShark knows a task by pid alone. Such a key ends with this until the session is fitted. */
#define FL_EVERY_GENERATION ".0"

bool fl_kernelshark_recognise(yajl_val root);
FlSession *fl_kernelshark_read(FlJsonReader *reader);
/* The time of a row of KernelShark's list. False if it has no such row. */
bool fl_kernelshark_find_row(const FlTrace *trace, int64_t row, int64_t *time_ns);
