/*
 * A track: slices that follow one another without holes, each lasting until the next begins.
 *
 * Slices sit in leaves of 32. Above them stands a tree of summaries, 8 children to a node, that
 * holds the time spent running and the longest slices below. A view can thus take a node for all
 * its slices once it is narrower than a pixel, and still not lose the outlier among them.
 */
#pragma once
#include "base/arena.h"

#include <stdbool.h>

#define FL_LEAF_BITS 5
#define FL_LEAF_SLICES (1U << FL_LEAF_BITS)
#define FL_NODE_BITS 3

/* The numbers are part of the HTTP API. */
typedef enum {
	FL_STATE_UNKNOWN,
	FL_STATE_IDLE, /* an idle CPU, no interrupt, or a task that is not alive */
	FL_STATE_RUNNING,
	FL_STATE_RUNNABLE,
	FL_STATE_PREEMPTED,
	FL_STATE_SLEEPING,
	FL_STATE_BLOCKED,
	FL_STATES,
} FlState;

/*
 * A slice's value is its state and a subject. Running: the task on a CPU's track, the CPU on a
 * task's, the name on an interrupt's. Runnable: 1 + the stream that holds the wake event.
 */
static inline uint32_t fl_slice_value(FlState state, uint32_t subject)
{
	return subject << 3 | state;
}

/* A kernel thread's sleep in state "I". */
#define FL_IDLE_SLEEP fl_slice_value(FL_STATE_SLEEPING, 1)

static inline FlState fl_slice_state(uint32_t value)
{
	return value & 7;
}

static inline uint32_t fl_slice_subject(uint32_t value)
{
	return value >> 3;
}

static inline bool fl_state_is_wait(FlState state)
{
	return state == FL_STATE_RUNNABLE || state == FL_STATE_PREEMPTED;
}

static inline bool fl_state_is_sleep(FlState state)
{
	return state == FL_STATE_SLEEPING || state == FL_STATE_BLOCKED;
}

const char *fl_state_get_name(FlState state);

typedef struct {
	int64_t starts_ns[FL_LEAF_SLICES];
	uint32_t values[FL_LEAF_SLICES];
} FlLeaf;

typedef enum {
	FL_LONGEST_RUN,
	FL_LONGEST_REST, /* any state but running */
	FL_LONGEST_WAIT,
	FL_LONGEST_KINDS,
} FlLongest;

typedef struct {
	int64_t start_ns, running_ns;
	int64_t longest_ns[FL_LONGEST_KINDS]; /* -1 if there is no such slice */
	uint32_t run_value, rest_value;	      /* of the longest */
} FlSummary;

#define FL_EMPTY_SUMMARY ((FlSummary){ .longest_ns = { -1, -1, -1 } })

typedef struct {
	FlLeaf *tail; /* the leaf of the last slice */
	size_t count;
	FlLeaf **leaves;
	uint32_t leaf_count, level_count;
	FlSummary **levels; /* level 0 has a node for each leaf, and the last has one node */
	int64_t end_ns;
} FlTrack;

typedef struct {
	int64_t start_ns, end_ns;
	uint32_t value;
} FlSlice;

static inline int64_t *fl_track_start_at(const FlTrack *track, size_t index)
{
	return &track->leaves[index / FL_LEAF_SLICES]->starts_ns[index % FL_LEAF_SLICES];
}

static inline uint32_t *fl_track_value_at(const FlTrack *track, size_t index)
{
	return &track->leaves[index / FL_LEAF_SLICES]->values[index % FL_LEAF_SLICES];
}

/*
 * A track's leaves lie far apart, among those of all the others. GCC deletes a function or a loop
 * that only prefetches, unless it is inlined and unrolled first.
 */
G_ALWAYS_INLINE static inline void fl_track_prefetch_leaf(const FlTrack *track, size_t leaf)
{
	const char *start = (const char *)track->leaves[MIN(leaf, track->leaf_count - 1)];

#pragma GCC unroll 8
	for (size_t line = 0; line <= sizeof(FlLeaf); line += 64)
		__builtin_prefetch(start + line);
}

static inline FlSlice fl_track_get(const FlTrack *track, size_t index)
{
	return (FlSlice){ *fl_track_start_at(track, index),
			  index + 1 < track->count ? *fl_track_start_at(track, index + 1)
						   : track->end_ns,
			  *fl_track_value_at(track, index) };
}

/* The number of slices that start at or before @time_ns. */
size_t fl_track_count_until(const FlTrack *track, int64_t time_ns);

/* Finds the longest slice of a kind that overlaps @start_ns up to @end_ns. */
bool fl_track_find_longest(const FlTrack *track, FlLongest kind, int64_t start_ns, int64_t end_ns,
			   size_t *index);

typedef void (*FlSliceVisitor)(void *context, FlSlice slice, size_t index);

/* Visits the slices of a kind that last @least_ns or more once cut to @start_ns and @end_ns. */
void fl_track_visit_long(const FlTrack *track, FlLongest kind, int64_t start_ns, int64_t end_ns,
			 int64_t least_ns, FlSliceVisitor visit, void *context);

static inline size_t fl_track_count_nodes(const FlTrack *track, unsigned level)
{
	return ((track->count - 1) >> (FL_LEAF_BITS + level * FL_NODE_BITS)) + 1;
}

static inline int64_t fl_track_node_end(const FlTrack *track, unsigned level, size_t node)
{
	return node + 1 < fl_track_count_nodes(track, level)
		       ? track->levels[level][node + 1].start_ns
		       : track->end_ns;
}

static inline void fl_summary_add_slice(FlSummary *sum, int64_t duration_ns, uint32_t value)
{
	FlState state = fl_slice_state(value);
	int64_t run_ns = state == FL_STATE_RUNNING ? duration_ns : -1;
	int64_t rest_ns = state == FL_STATE_RUNNING ? -1 : duration_ns;
	int64_t wait_ns = fl_state_is_wait(state) ? duration_ns : -1;

	sum->running_ns += MAX(run_ns, 0);
	sum->run_value = run_ns > sum->longest_ns[FL_LONGEST_RUN] ? value : sum->run_value;
	sum->rest_value = rest_ns > sum->longest_ns[FL_LONGEST_REST] ? value : sum->rest_value;
	sum->longest_ns[FL_LONGEST_RUN] = MAX(sum->longest_ns[FL_LONGEST_RUN], run_ns);
	sum->longest_ns[FL_LONGEST_REST] = MAX(sum->longest_ns[FL_LONGEST_REST], rest_ns);
	sum->longest_ns[FL_LONGEST_WAIT] = MAX(sum->longest_ns[FL_LONGEST_WAIT], wait_ns);
}

static inline void fl_summary_add(FlSummary *sum, const FlSummary *part)
{
	sum->running_ns += part->running_ns;
	if (part->longest_ns[FL_LONGEST_RUN] > sum->longest_ns[FL_LONGEST_RUN])
		sum->run_value = part->run_value;
	if (part->longest_ns[FL_LONGEST_REST] > sum->longest_ns[FL_LONGEST_REST])
		sum->rest_value = part->rest_value;
	for (int kind = 0; kind < FL_LONGEST_KINDS; kind++)
		sum->longest_ns[kind] = MAX(sum->longest_ns[kind], part->longest_ns[kind]);
}

/* Building. Starts must not decrease. A track starts zeroed, and is readable once sealed. */

void fl_track_next_leaf(FlTrack *track, FlArena *arena);

static inline void fl_track_append(FlTrack *track, FlArena *arena, int64_t start_ns, uint32_t value)
{
	size_t slot = track->count % FL_LEAF_SLICES;

	if (!slot)
		fl_track_next_leaf(track, arena);
	track->tail->starts_ns[slot] = start_ns;
	track->tail->values[slot] = value;
	track->count++;
}

/* The track must not be empty. */
static inline int64_t *fl_track_last_start(const FlTrack *track)
{
	return &track->tail->starts_ns[(track->count - 1) % FL_LEAF_SLICES];
}

static inline uint32_t *fl_track_last_value(const FlTrack *track)
{
	return &track->tail->values[(track->count - 1) % FL_LEAF_SLICES];
}

void fl_track_truncate(FlTrack *track, size_t count);
void fl_track_seal(FlTrack *track, FlArena *arena, int64_t end_ns);
void fl_track_clear(FlTrack *track);
