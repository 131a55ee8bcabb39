/* What the prev_state of a context switch means, on whichever kernel recorded it. */
#pragma once
#include "model/source.h"
#include "model/track.h"

typedef struct {
	uint64_t lettered, dead, uninterruptible, no_load;
} FlStateMasks;

FlStateMasks fl_state_masks(const FlStateBits *bits);

/* The value of the next slice; FL_STATE_IDLE for a task that has exited. */
static inline uint32_t fl_state_after_switch(const FlStateMasks *masks, uint64_t prev_state)
{
	if (!(prev_state & masks->lettered))
		return FL_STATE_PREEMPTED;
	if (prev_state & masks->dead)
		return FL_STATE_IDLE;
	/* Before 4.14 an idle kernel thread was uninterruptible with "no load". */
	if (prev_state & masks->no_load)
		return FL_IDLE_SLEEP;
	return prev_state & masks->uninterruptible ? FL_STATE_BLOCKED : FL_STATE_SLEEPING;
}

#define FL_STATE_LETTERS_BYTES 66
/* As the kernel prints it: "S", "D|K", "R+". Returns the length. */
size_t fl_state_format_letters(const FlStateBits *bits, uint64_t prev_state,
			       char text[FL_STATE_LETTERS_BYTES]);
