/*
 * A file's blocks are read in rounds, in the order of their first events. One core pairs the edges
 * of the rounds before while the others read, so only about two rounds of edges exist at a time.
 */
#include "analysis/latency/pairs.h"

#include "analysis/latency/edges.h"
#include "base/error.h"
#include "base/heap.h"
#include "base/tally.h"

#define ROUND_BLOCKS 256
#define PREFETCH_EDGES 16
#define FIRST_SLOTS 256
#define FIRST_CASES 4096
#define MAX_CASES (1U << 28)

typedef struct {
	FlEdge *edges;
	uint32_t count;
} Batch;

typedef struct {
	const FlStream *stream;
	Batch *batches; /* by block */
	uint32_t block, index;
} Feed;

typedef struct {
	int64_t first_ns;
	uint32_t feed, block;
} Job;

typedef struct {
	FlEdge start;
	uint32_t cpu;
	bool used, open;
} Slot;

typedef struct {
	FlPairs *pairs;
	const FlFilePlan *bound;
	FlEdgeReader **readers; /* by worker */
	Feed *feeds;
	uint32_t feed_count;
	const Job *round;
	int64_t complete_ns; /* every edge before this has been read */
	FlHeapItem *heap_items;
	GArray *gaps; /* of all the file's streams, merged */
	Slot *slots;
	size_t slot_mask, slots_used;
	bool full;
} Pairer;

static inline Slot *find_slot(const Pairer *pairer, uint64_t key)
{
	size_t at = key & pairer->slot_mask;

	while (pairer->slots[at].used && pairer->slots[at].start.key != key)
		at = (at + 1) & pairer->slot_mask;
	return &pairer->slots[at];
}

/* Drops the closed slots, so that the table's size follows the open starts, not all the keys. */
static void rebuild_slots(Pairer *pairer)
{
	g_autofree Slot *old = pairer->slots;
	size_t old_size = pairer->slot_mask + 1, size = old_size;

	pairer->slots_used = 0;
	for (size_t i = 0; i < old_size; i++)
		pairer->slots_used += old[i].open;
	if (pairer->slots_used > size / 4 || size < FIRST_SLOTS * FIRST_SLOTS)
		size *= 2;
	pairer->slots = g_new0(Slot, size);
	pairer->slot_mask = size - 1;
	for (size_t i = 0; i < old_size; i++)
		if (old[i].open)
			*find_slot(pairer, old[i].start.key) = old[i];
}

static inline bool in_scope(const FlCaseScope *scope, int64_t time_ns, uint32_t task, uint32_t cpu)
{
	return time_ns >= scope->start_ns && time_ns < scope->end_ns &&
	       (!scope->tasks || scope->tasks[task]) && (!scope->cpus || scope->cpus[cpu]);
}

static inline void count_unpaired(FlPairs *pairs, const FlEdge *edge, uint32_t cpu)
{
	if (edge->kind == FL_EDGE_CANCEL || !edge->selected ||
	    !in_scope(&pairs->scope, edge->time_ns, edge->task, cpu))
		return;
	pairs->unpaired[edge->kind]++;
	pairs->keyless += edge->keyless;
}

static bool meets_gap(const GArray *gaps, int64_t start_ns, int64_t end_ns)
{
	guint at = fl_gaps_find(gaps, start_ns + 1);

	return at < gaps->len && g_array_index(gaps, FlGap, at).start_ns < end_ns;
}

static bool make_room(Pairer *pairer)
{
	FlPairs *pairs = pairer->pairs;
	size_t capacity = MAX(2 * pairs->capacity, FIRST_CASES);
	FlCase *cases = pairer->full || capacity > MAX_CASES
				? NULL
				: g_try_renew(FlCase, pairs->cases, capacity);

	pairer->full = !cases;
	if (cases) {
		pairs->cases = fl_want_huge_pages(cases, capacity * sizeof(*cases));
		pairs->capacity = capacity;
	}
	return cases != NULL;
}

static inline void add_case(Pairer *pairer, const FlEdge *start, const FlEdge *end,
			    const FlStream *stream)
{
	FlPairs *pairs = pairer->pairs;
	FlCase found = { start->time_ns, end->time_ns - start->time_ns, start->task, stream->cpu };

	if (pairs->plan->rule == FL_RULE_DEADLINE) {
		found.duration_ns = CLAMP(end->clock_ns - start->clock_ns, 0, end->time_ns);
		found.start_ns = end->time_ns - found.duration_ns;
	}
	if (!(start->selected || end->selected) ||
	    !in_scope(&pairs->scope, MAX(found.start_ns, start->time_ns), found.task, found.cpu))
		return;
	/* The true end may have been on any CPU, unless the CPU is part of the key. */
	if (pairer->gaps->len && meets_gap(pairer->bound->within_cpu ? stream->gaps : pairer->gaps,
					   start->time_ns, end->time_ns)) {
		pairs->spanning_lost++;
		return;
	}

	const uint32_t groups[] = { [FL_GROUP_TASK] = found.task,
				    [FL_GROUP_CPU] = found.cpu,
				    [FL_GROUP_FIELD] = start->label | end->label };
	found.group = groups[pairs->plan->grouping];
	pairs->group_count = MAX(pairs->group_count, found.group + 1);
	if (pairs->count < pairs->capacity || make_room(pairer))
		pairs->cases[pairs->count++] = found;
}

static inline void take_edge(Pairer *pairer, const FlEdge *edge, const FlStream *stream)
{
	Slot *slot = find_slot(pairer, edge->key);

	if (edge->keyless || (edge->kind == FL_EDGE_END && !slot->open)) {
		count_unpaired(pairer->pairs, edge, stream->cpu);
		return;
	}
	if (edge->kind == FL_EDGE_END)
		add_case(pairer, &slot->start, edge, stream);
	else if (slot->open)
		count_unpaired(pairer->pairs, &slot->start, slot->cpu);
	slot->open = false;
	if (edge->kind != FL_EDGE_START)
		return;
	pairer->slots_used += !slot->used;
	*slot = (Slot){ *edge, stream->cpu, true, true };
	if (pairer->slots_used > pairer->slot_mask / 2)
		rebuild_slots(pairer);
}

/* Finds the feed's next edge, if that is before the time up to which all have been read. */
static inline bool peek(Pairer *pairer, uint32_t index, FlHeapItem *item)
{
	Feed *feed = &pairer->feeds[index];

	for (; feed->block < feed->stream->block_count &&
	       feed->stream->blocks[feed->block].first_ns < pairer->complete_ns;
	     feed->block++, feed->index = 0) {
		Batch *batch = &feed->batches[feed->block];
		if (feed->index < batch->count) {
			const FlEdge *edge = &batch->edges[feed->index];
			/* Another core wrote them. */
			__builtin_prefetch(edge + PREFETCH_EDGES);
			/* Text has only microseconds: between CPUs, a tie goes to the start. */
			*item = (FlHeapItem){ edge->time_ns,
					      (edge->kind != FL_EDGE_START) * FL_MAX_STREAMS +
						      index };
			return edge->time_ns < pairer->complete_ns;
		}
		g_clear_pointer(&batch->edges, g_free);
	}
	return false;
}

static void pair_edges(Pairer *pairer)
{
	FlHeap heap = { pairer->heap_items };
	FlHeapItem item;

	for (uint32_t i = 0; i < pairer->feed_count; i++)
		if (peek(pairer, i, &item))
			fl_heap_push(&heap, item);
	while (heap.count) {
		uint32_t index = heap.items[0].id % FL_MAX_STREAMS;
		Feed *feed = &pairer->feeds[index];
		take_edge(pairer, &feed->batches[feed->block].edges[feed->index++], feed->stream);
		if (peek(pairer, index, &item))
			fl_heap_replace_first(&heap, item);
		else
			fl_heap_pop(&heap);
	}
}

static void run_job(void *context, size_t index, unsigned worker)
{
	Pairer *pairer = context;

	if (!index) {
		pair_edges(pairer);
		return;
	}

	const Job *job = &pairer->round[index - 1];
	const Feed *feed = &pairer->feeds[job->feed];
	Batch *batch = &feed->batches[job->block];
	batch->edges = fl_edges_read(pairer->readers[worker], feed->stream,
				     &feed->stream->blocks[job->block], &batch->count);
}

/* False if the cases do not fit. */
static bool pair_file(FlPairs *pairs, uint32_t file, FlEdgeReader **readers)
{
	const FlTrace *trace = pairs->plan->trace;
	uint32_t count = trace->files[file].source->streams->len;
	g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(Job));
	g_autoptr(GArray) gaps = g_array_new(FALSE, FALSE, sizeof(FlGap));
	g_autofree Feed *feeds = g_new(Feed, count);
	g_autofree FlHeapItem *heap_items = g_new(FlHeapItem, count);
	Pairer pairer = { pairs,
			  &pairs->plan->files[file],
			  readers,
			  feeds,
			  count,
			  .heap_items = heap_items,
			  .gaps = gaps,
			  .slots = g_new0(Slot, FIRST_SLOTS),
			  .slot_mask = FIRST_SLOTS - 1 };

	for (uint32_t i = 0; i < count; i++) {
		const FlStream *stream = &trace->streams[trace->files[file].first_stream + i];
		feeds[i] = (Feed){ stream, g_new0(Batch, stream->block_count) };
		g_array_append_vals(gaps, stream->gaps->data, stream->gaps->len);
		for (uint32_t block = 0; block < stream->block_count; block++)
			g_array_append_vals(jobs,
					    &(Job){ stream->blocks[block].first_ns, i, block }, 1);
	}
	fl_array_join_overlaps(gaps);
	g_array_sort(jobs, fl_compare_times);

	for (guint done = 0; done < jobs->len; done += ROUND_BLOCKS) {
		pairer.round = &g_array_index(jobs, Job, done);
		pairer.complete_ns = pairer.round->first_ns;
		fl_parallel_for(1 + MIN(ROUND_BLOCKS, jobs->len - done), run_job, &pairer);
	}
	pairer.complete_ns = INT64_MAX;
	pair_edges(&pairer);

	for (size_t i = 0; i <= pairer.slot_mask; i++)
		if (pairer.slots[i].open)
			count_unpaired(pairs, &pairer.slots[i].start, pairer.slots[i].cpu);
	for (uint32_t i = 0; i < count; i++)
		g_free(feeds[i].batches);
	g_free(pairer.slots);
	return !pairer.full;
}

FlPairs *fl_pairs_find(const FlLatencyPlan *plan, const FlCaseScope *scope, GError **error)
{
	g_autoptr(FlPairs) pairs = g_new(FlPairs, 1);
	FlEdgeReader *readers[FL_MAX_WORKERS] = { 0 };
	uint64_t seed = (uint64_t)g_random_int() << 32 | g_random_int();
	bool fits = true, too_many_groups = false;

	*pairs = (FlPairs){ plan, *scope, .labels = fl_strings_new() };
	for (unsigned i = 0; i < fl_parallel_workers(); i++)
		readers[i] = fl_edge_reader_new(plan, scope->events, pairs->labels, seed);
	for (uint32_t file = 0; fits && file < plan->trace->file_count; file++)
		fits = !plan->files[file].recipe || pair_file(pairs, file, readers);
	for (unsigned i = 0; i < FL_MAX_WORKERS && readers[i]; i++) {
		too_many_groups |= readers[i]->too_many_groups;
		fl_edge_reader_free(readers[i]);
	}

	if (!fits || too_many_groups) {
		fl_set_error(error, FL_ERROR_LIMIT,
			     fits ? "more than %zu groups; group by another field"
				  : "no room for more than %zu cases; set a range or a filter",
			     fits ? FL_MAX_GROUPS : pairs->count);
		return NULL;
	}

	const FlFilter *filters[] = { plan->filters[0], plan->filters[1], scope->events };
	for (size_t i = 0; i < G_N_ELEMENTS(filters); i++)
		if (filters[i] && !fl_filter_check(filters[i], error))
			return NULL;
	return g_steal_pointer(&pairs);
}

void fl_pairs_free(FlPairs *pairs)
{
	if (!pairs)
		return;
	fl_strings_free(pairs->labels);
	g_free(pairs->cases);
	g_free(pairs);
}

const char *fl_pairs_get_group_key(const FlPairs *pairs, uint32_t group, char key[FL_KEY_BYTES])
{
	const FlTrace *trace = pairs->plan->trace;

	if (pairs->plan->grouping == FL_GROUP_TASK)
		return group ? fl_task_format_key(trace->tasks->pdata[group], key) : "0";
	if (pairs->plan->grouping == FL_GROUP_CPU)
		return fl_cpu_format_key(&trace->cpus[group], key);
	return fl_strings_get(pairs->labels, group);
}

char *fl_pairs_dup_group_label(const FlPairs *pairs, uint32_t group)
{
	const FlTrace *trace = pairs->plan->trace;

	if (pairs->plan->grouping == FL_GROUP_TASK)
		return g_strdup(fl_trace_get_task_name(trace, trace->tasks->pdata[group]));
	if (pairs->plan->grouping == FL_GROUP_CPU)
		return fl_trace_dup_cpu_label(trace, &trace->cpus[group]);
	return g_strdup(fl_strings_get(pairs->labels, group));
}
