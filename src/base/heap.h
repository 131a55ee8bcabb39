/* A binary min-heap of times, for merging ordered streams. At equal times the lower id is first. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
	int64_t time_ns;
	uint32_t id;
} FlHeapItem;

typedef struct {
	FlHeapItem *items; /* the caller's, with room for all; the least is first */
	size_t count;
} FlHeap;

static inline bool fl_heap_before(FlHeapItem a, FlHeapItem b)
{
	return (a.time_ns < b.time_ns) | ((a.time_ns == b.time_ns) & (a.id < b.id));
}

static inline void fl_heap_push(FlHeap *heap, FlHeapItem item)
{
	size_t at = heap->count++;

	for (; at && fl_heap_before(item, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = item;
}

static inline void fl_heap_replace_first(FlHeap *heap, FlHeapItem item)
{
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		if (child + 1 < heap->count)
			child += fl_heap_before(heap->items[child + 1], heap->items[child]);
		if (!fl_heap_before(heap->items[child], item))
			break;
		heap->items[at] = heap->items[child];
	}
	heap->items[at] = item;
}

static inline void fl_heap_pop(FlHeap *heap)
{
	heap->count--;
	fl_heap_replace_first(heap, heap->items[heap->count]);
}
