/* Pairing starts with ends. A later start replaces an open one, as in the kernel's hist triggers.
 */
#pragma once
#include "analysis/latency/plan.h"

typedef struct {
	int64_t start_ns, duration_ns;
	uint32_t task;	/* by number */
	uint32_t cpu;	/* of the end, by index */
	uint32_t group; /* as FlLatencyPlan.grouping says: a task, a CPU, a label or 0 */
} FlCase;

/* Which cases count. They are paired first, so none of this changes a pair. */
typedef struct {
	int64_t start_ns, end_ns; /* holds the case's start */
	const bool *tasks, *cpus; /* as in FlFilter */
	const FlFilter *events;	  /* passes the start or the end; may be NULL */
} FlCaseScope;

typedef struct {
	const FlLatencyPlan *plan;
	FlCaseScope scope;
	FlCase *cases;
	size_t count, capacity;
	uint32_t group_count; /* above every case's group */
	FlStrings *labels;
	uint64_t unpaired[FL_SIDES];
	uint64_t spanning_lost;
	uint64_t keyless; /* those of the unpaired whose fields could not be read */
} FlPairs;

/* Reads the blocks that hold either event, on all cores. Costs 32 bytes a case. */
FlPairs *fl_pairs_find(const FlLatencyPlan *plan, const FlCaseScope *scope, GError **error);
void fl_pairs_free(FlPairs *pairs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlPairs, fl_pairs_free)

/* What names a group in a request, and what a reader calls it. */
const char *fl_pairs_get_group_key(const FlPairs *pairs, uint32_t group, char key[FL_KEY_BYTES]);
char *fl_pairs_dup_group_label(const FlPairs *pairs, uint32_t group);
