/*
 * When an actor's steps may have been lost. A task can move to any CPU, so a gap on one blinds us
 * to every task, except while it is seen running on another.
 */
#pragma once
#include "analysis/nesting/steps.h"

typedef struct {
	int64_t start_ns, end_ns;
} FlBlindSpell;

/* Fills each kind's array with FlBlindSpell, in order and apart. The caller owns the arrays. */
void fl_blind_spells_find(const FlActor *actor, GArray *spells[FL_NESTED_KINDS]);
