#include "base/arena.h"

#include <sys/mman.h>
#include <unistd.h>

#define FIRST_REGION_BYTES ((size_t)256 << 10)
#define HUGE_PAGE_BYTES ((size_t)2 << 20)
#define DOUBLINGS 8

typedef struct {
	void *start;
	size_t size;
} Region;

void *fl_want_huge_pages(void *memory, size_t size)
{
	/* From the start of its first page, so that the mapping stays one piece for realloc. */
	size_t lead = (uintptr_t)memory % (size_t)getpagesize();

	if (memory && size >= HUGE_PAGE_BYTES)
		madvise((char *)memory - lead, lead + size, MADV_HUGEPAGE);
	return memory;
}

void fl_arena_grow(FlArena *arena, size_t size)
{
	if (!arena->regions)
		arena->regions = g_array_new(FALSE, FALSE, sizeof(Region));

	size_t usable = MAX(size, FIRST_REGION_BYTES << MIN(arena->regions->len, DOUBLINGS));
	Region region = { .size = usable + HUGE_PAGE_BYTES };
	region.start =
		mmap(NULL, region.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (region.start == MAP_FAILED)
		g_error("out of memory for an index");
	g_array_append_val(arena->regions, region);

	/* Child processes never read an index, and forking is quick without its page tables. */
	madvise(region.start, region.size, MADV_DONTFORK);
	if (usable >= HUGE_PAGE_BYTES)
		madvise(region.start, region.size, MADV_HUGEPAGE);
	arena->next = (uint8_t *)region.start + (-(uintptr_t)region.start % HUGE_PAGE_BYTES);
	arena->left = usable;
}

void fl_arena_clear(FlArena *arena)
{
	for (guint i = 0; arena->regions && i < arena->regions->len; i++) {
		Region region = g_array_index(arena->regions, Region, i);
		munmap(region.start, region.size);
	}
	g_clear_pointer(&arena->regions, g_array_unref);
	*arena = (FlArena){ 0 };
}
