#include "base/rank.h"

#include <glib.h>
#include <stdbool.h>

/* Moves those below @pivot, or also those equal to it, to the front, and counts them. */
static inline size_t partition(int64_t *values, size_t count, int64_t pivot, bool or_equal)
{
	size_t front = 0;

	/* Every value is swapped, since a branch here would be mispredicted half of the time. */
	for (size_t i = 0; i < count; i++) {
		int64_t value = values[i];
		values[i] = values[front];
		values[front] = value;
		front += or_equal ? value <= pivot : value < pivot;
	}
	return front;
}

int64_t fl_select_rank(int64_t *values, size_t count, size_t rank)
{
	/* Pivots are random, so that no file can be written to make this slow. */
	for (uint64_t random = g_random_int(); count > 1;) {
		random = random * 6364136223846793005U + 1442695040888963407U;

		int64_t pivot = values[(random >> 16) % count];
		size_t front = partition(values, count, pivot, false);
		if (!front) {
			front = partition(values, count, pivot, true);
			if (rank < front)
				break;
		}
		if (rank < front) {
			count = front;
		} else {
			values += front;
			count -= front;
			rank -= front;
		}
	}
	return values[rank];
}
