/* Order statistics without a sort. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/*
 * Returns what @values[@rank] would be after a sort, and leaves it there, with none greater before
 * it and none less after. Takes time in proportion to @count, whatever their order.
 */
int64_t fl_select_rank(int64_t *values, size_t count, size_t rank);
