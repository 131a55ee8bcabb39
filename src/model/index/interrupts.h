/*
 * Pairs the entries and exits of one CPU's hard or soft interrupts. A slice exists only once its
 * exit is seen, so an entry that is recorded alone draws nothing. Of nested ones, the outer wins.
 */
#pragma once
#include "model/index/facts.h"

#define FL_MAX_OPEN_INTERRUPTS 4

typedef struct {
	unsigned depth;
	struct {
		int64_t start_ns;
		size_t slices; /* the track's count at the entry */
		int32_t key;
		uint32_t name;
	} open[FL_MAX_OPEN_INTERRUPTS];
} FlInterrupts;

/* Drops the open entry with @key, and any inside it. */
static inline bool fl_interrupts_unwind(FlInterrupts *stack, int32_t key)
{
	for (unsigned depth = stack->depth; depth--;) {
		if (stack->open[depth].key == key) {
			stack->depth = depth;
			return true;
		}
	}
	return false;
}

static inline void fl_interrupts_enter(FlInterrupts *stack, const FlTrack *track,
				       const FlFact *fact)
{
	fl_interrupts_unwind(stack, fact->other);
	stack->depth %= FL_MAX_OPEN_INTERRUPTS;
	stack->open[stack->depth].start_ns = fact->time_ns;
	stack->open[stack->depth].slices = track->count;
	stack->open[stack->depth].key = fact->other;
	stack->open[stack->depth++].name = fact->name;
}

/* A second buffer's copy of an interrupt starts before the end of the first, and is left out. */
static inline void fl_interrupts_append(FlTrack *track, FlArena *arena, int64_t start_ns,
					int64_t end_ns, uint32_t name)
{
	if (track->count && start_ns < *fl_track_last_start(track))
		return;
	fl_track_append(track, arena, start_ns, fl_slice_value(FL_STATE_RUNNING, name));
	fl_track_append(track, arena, end_ns, FL_STATE_IDLE);
}

static inline void fl_interrupts_exit(FlInterrupts *stack, FlTrack *track, FlArena *arena,
				      const FlFact *fact)
{
	if (!fl_interrupts_unwind(stack, fact->other))
		return;
	if (track->count > stack->open[stack->depth].slices)
		fl_track_truncate(track, stack->open[stack->depth].slices);
	fl_interrupts_append(track, arena, stack->open[stack->depth].start_ns, fact->time_ns,
			     stack->open[stack->depth].name);
}
