/* A part: a few chunks of one stream, which one thread turns into blocks and facts. */
#pragma once
#include "model/index/facts.h"
#include "model/stream.h"

#define FL_PART_CHUNKS 16

typedef struct {
	FlStream *stream;
	uint32_t first_chunk, end_chunk;
	FlBlock blocks[FL_PART_CHUNKS];
	uint32_t block_count;
	uint64_t events;
	FlFacts facts;
	GArray *losses; /* where the facts hold a loss, and how large */
	uint64_t out_of_order, damaged;
	char *damage; /* the first */
} FlPart;

/* What one thread keeps from part to part. */
typedef struct {
	FlChunk chunk;
	FlFactReader *facts;
	uint64_t *type_counts;
	FlArena *arena;
} FlPartReader;

FlPart *fl_part_new(void);
void fl_part_free(FlPart *part);
/* Reads the chunks that the first three members name, in place of what @part held. */
void fl_part_read(FlPart *part, FlPartReader *reader);
/* Appends the blocks and gaps to the stream. Parts join in order, and not while any is read. */
void fl_part_join(FlPart *part);
