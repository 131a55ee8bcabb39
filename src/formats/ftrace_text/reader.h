/* The reader's own state, which index.c builds and records.c reads. */
#pragma once
#include "base/progress.h"
#include "formats/ftrace_text/extent.h"
#include "formats/ftrace_text/scan.h"
#include "formats/ftrace_text/stream.h"
#include "formats/ftrace_text/types.h"
#include "model/source.h"

typedef struct {
	FlSource source;
	FlExtent extent;
	FlTypeTable *types;
	GPtrArray *streams; /* FlLineStream, as in source.streams */
} FlFtextReader;

/* Reads all of the extent once, for its types, streams and task names. */
bool fl_ftext_build_index(FlFtextReader *reader, FlTally *tally, FlProgress *progress,
			  GError **error);

void fl_ftext_read_chunk(const FlSource *source, uint32_t stream, uint32_t index, FlChunk *chunk);
