/* A parallel loop on a shared pool of threads, with the caller as one of the workers. */
#pragma once
#include <stddef.h>

#define FL_MAX_WORKERS 32

/* @worker is below fl_parallel_workers(), and unique among running calls of one loop. */
typedef void (*FlLoopBody)(void *context, size_t index, unsigned worker);

unsigned fl_parallel_workers(void);

/* Hands out 0 to @count - 1 in order and returns when all are done. Loops may nest or overlap. */
void fl_parallel_for(size_t count, FlLoopBody body, void *context);
