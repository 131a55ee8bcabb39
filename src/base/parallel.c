#include "base/parallel.h"

#include <glib.h>
#include <stdatomic.h>

/* Counted, because a helper that the pool starts late may outlive the caller's wait. */
typedef struct {
	FlLoopBody body;
	void *context;
	size_t count;
	atomic_size_t next;
	atomic_uint workers;
	GMutex lock;
	GCond finished;
	size_t done;
} Loop;

unsigned fl_parallel_workers(void)
{
	static gsize workers;

	if (g_once_init_enter(&workers))
		g_once_init_leave(&workers, MIN(g_get_num_processors(), FL_MAX_WORKERS));
	return (unsigned)workers;
}

static void clear_loop(void *data)
{
	Loop *loop = data;

	g_mutex_clear(&loop->lock);
	g_cond_clear(&loop->finished);
}

static void work(Loop *loop)
{
	unsigned worker = atomic_fetch_add(&loop->workers, 1);
	size_t done = 0;

	for (size_t i; (i = atomic_fetch_add(&loop->next, 1)) < loop->count; done++)
		loop->body(loop->context, i, worker);

	g_mutex_lock(&loop->lock);
	loop->done += done;
	if (loop->done == loop->count)
		g_cond_signal(&loop->finished);
	g_mutex_unlock(&loop->lock);
}

static void help(void *loop, void *unused G_GNUC_UNUSED)
{
	work(loop);
	g_atomic_rc_box_release_full(loop, clear_loop);
}

static GThreadPool *get_pool(void)
{
	static GThreadPool *pool;

	if (g_once_init_enter(&pool)) {
		int helpers = (int)fl_parallel_workers() - 1;
		g_once_init_leave(&pool, g_thread_pool_new(help, NULL, helpers, TRUE, NULL));
	}
	return pool;
}

void fl_parallel_for(size_t count, FlLoopBody body, void *context)
{
	Loop *loop = g_atomic_rc_box_new0(Loop);

	loop->body = body;
	loop->context = context;
	loop->count = count;
	g_mutex_init(&loop->lock);
	g_cond_init(&loop->finished);
	for (size_t i = 1; i < MIN(count, fl_parallel_workers()); i++)
		g_thread_pool_push(get_pool(), g_atomic_rc_box_acquire(loop), NULL);
	work(loop);

	g_mutex_lock(&loop->lock);
	while (loop->done < count)
		g_cond_wait(&loop->finished, &loop->lock);
	g_mutex_unlock(&loop->lock);
	g_atomic_rc_box_release_full(loop, clear_loop);
}
