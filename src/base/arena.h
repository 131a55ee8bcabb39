/*
 * Bump allocation for indexes that are freed all at once. Large regions ask for huge pages: page
 * faults are otherwise the largest cost of loading. One thread at a time may use an arena.
 */
#pragma once
#include <glib.h>
#include <stdint.h>

typedef struct {
	uint8_t *next;
	size_t left;
	GArray *regions;
} FlArena;

/* Asks the same for a large block from malloc, and returns it. @memory may be NULL. */
void *fl_want_huge_pages(void *memory, size_t size);

void fl_arena_grow(FlArena *arena, size_t size);
void fl_arena_clear(FlArena *arena);

/* Zeroed, and aligned to 8 bytes. */
static inline void *fl_arena_alloc(FlArena *arena, size_t size)
{
	size = (size + 7) & ~(size_t)7;
	if (G_UNLIKELY(size > arena->left))
		fl_arena_grow(arena, size);

	void *memory = arena->next;
	arena->next += size;
	arena->left -= size;
	return memory;
}
