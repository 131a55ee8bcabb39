/* Builds one file's columns, tasks and tracks. */
#pragma once
#include "model/trace.h"

bool fl_index_file(FlTrace *trace, uint32_t file, FlProgress *progress, GError **error);
