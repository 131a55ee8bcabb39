/* From ring-buffer clock to reported time: guest to host, cycles to nanoseconds, then offsets. */
#pragma once
#include "base/cursor.h"

typedef struct {
	GPtrArray *shifts; /* for each guest CPU, a GArray of samples */
	bool interpolate;
	uint32_t multiplier, shift_bits; /* no conversion if @multiplier is 0 */
	uint64_t offset_ns;		 /* wraps, as it may be negative */
} FlDatClock;

/* Each returns false, and changes nothing, if the option is malformed. */
bool fl_dat_clock_read_shift(FlDatClock *clock, FlCursor option);
bool fl_dat_clock_read_tsc(FlDatClock *clock, FlCursor option);
bool fl_dat_clock_add_offset(FlDatClock *clock, const char *text, uint64_t unit_ns);
void fl_dat_clock_clear(FlDatClock *clock);

static inline bool fl_dat_clock_is_plain(const FlDatClock *clock)
{
	return !clock->shifts && !clock->multiplier && !clock->offset_ns;
}

uint64_t fl_dat_clock_convert(const FlDatClock *clock, uint32_t cpu, uint64_t time);
