/* Edges: the starts and ends in a block, each cut down to what pairing needs. */
#pragma once
#include "analysis/latency/plan.h"

#define FL_MAX_GROUPS (1U << 20)
#define FL_LABEL_CACHE_BITS 10
#define FL_TASK_CACHE_SLOTS 1024

typedef enum {
	FL_EDGE_START = FL_SIDE_START,
	FL_EDGE_END = FL_SIDE_END,
	FL_EDGE_CANCEL, /* an open start with this key will have no end */
} FlEdgeKind;

typedef struct {
	int64_t time_ns;
	uint64_t key;	     /* a 64-bit hash of the fields, one-to-one for a single number */
	int64_t clock_ns;    /* for FL_RULE_DEADLINE */
	uint32_t task;	     /* by number */
	uint32_t label : 28; /* of the group */
	uint32_t kind : 2;
	uint32_t selected : 1; /* passes the filter that all queries take */
	uint32_t keyless : 1;  /* a field could not be read, so it pairs with nothing */
} FlEdge;

/* One thread's. */
typedef struct {
	const FlLatencyPlan *plan;
	const FlFilter *selection; /* or NULL */
	FlStrings *labels;
	uint64_t seed; /* the same for all threads, and unknown to whoever wrote the file */
	bool too_many_groups;
	FlChunk chunk;
	GString *text;
	struct FlCachedLabel {
		uint64_t hash;
		uint32_t label;
	} cache[1 << FL_LABEL_CACHE_BITS];
	/* A pid's user for a span of time. Finding one among many users takes a search. */
	struct FlCachedTask {
		int64_t from_ns, until_ns;
		const FlTask *task;
		int32_t pid;
		uint32_t file;
	} tasks[FL_TASK_CACHE_SLOTS];
} FlEdgeReader;

FlEdgeReader *fl_edge_reader_new(const FlLatencyPlan *plan, const FlFilter *selection,
				 FlStrings *labels, uint64_t seed);
void fl_edge_reader_free(FlEdgeReader *reader);

/* Returns @count edges in order, to be freed. A block with none is not decoded. */
FlEdge *fl_edges_read(FlEdgeReader *reader, const FlStream *stream, const FlBlock *block,
		      uint32_t *count);
