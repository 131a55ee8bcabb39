/*
 * Pairs steps into slices, a row for each depth. Steps come in stretches within which nothing was
 * lost, and no slice reaches from one stretch into the next.
 */
#pragma once
#include "analysis/nesting/steps.h"

typedef struct {
	FlTrack track;
	bool is_open;
	uint32_t name;
	int64_t start_ns; /* of the open slice */
	int64_t last_ns;  /* of the last step at this depth */
} FlLevel;

/* For one kind. Starts zeroed but for its first two members. */
typedef struct {
	FlNesting *nesting;
	const FlActor *actor;
	FlLevel levels[FL_NESTING_MAX_DEPTH];
	unsigned height;  /* no level from this one on is open */
	int64_t since_ns; /* the start of the stretch */
	bool has_previous;
	FlStep previous;
	GArray *waiting; /* FlStep: a span's depth is only known at the end of its stretch */
} FlPairing;

void fl_pairing_add_function(FlPairing *pairing, const FlStep *step);
void fl_pairing_add_syscall(FlPairing *pairing, const FlStep *step);
void fl_pairing_add_span(FlPairing *pairing, const FlStep *step);
/* Cuts what is open at @end_ns. The next stretch starts at @next_ns. */
void fl_pairing_end_stretch(FlPairing *pairing, int64_t end_ns, int64_t next_ns);
/* Moves the rows to the nesting. The last stretch must have ended. */
void fl_pairing_finish(FlPairing *pairing, FlNestedKind kind);
