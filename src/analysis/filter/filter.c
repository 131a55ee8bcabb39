#include "analysis/filter/filter.h"

#include "analysis/filter/names.h"

static bool is_empty(const char *const *list)
{
	return !list || !*list;
}

static bool *new_marks(size_t count, const char *const *shown, const char *const *hidden)
{
	if (is_empty(shown) && is_empty(hidden))
		return NULL;
	return memset(g_new(bool, count + 1), is_empty(shown), count);
}

static bool mark(FlFilter *filter, const char *const *tasks, const char *const *cpus, bool value,
		 GError **error)
{
	for (; !is_empty(tasks); tasks++)
		if (!fl_mark_tasks(filter->trace, *tasks, filter->tasks, value))
			g_ptr_array_add(
				filter->warnings,
				g_strdup_printf("no task has the name or pid \"%s\"", *tasks));
	for (; !is_empty(cpus); cpus++)
		if (!fl_mark_cpus(filter->trace, *cpus, filter->cpus, value, error))
			return false;
	return true;
}

static bool add_conditions(FlFilter *filter, const char *expression, GError **error)
{
	filter->clauses = fl_filter_parse(expression ? expression : "", error);
	for (guint i = 0; filter->clauses && i < filter->clauses->len; i++) {
		FlCondition *condition =
			fl_condition_new(filter->trace, filter->clauses->pdata[i], error);
		if (!condition)
			return false;
		g_ptr_array_add(filter->conditions, condition);
	}
	return filter->clauses != NULL;
}

/* Splits at commas, and takes trace-cmd's "system:event". */
static GStrv split_events(const FlTrace *trace, const char *const *list, GError **error)
{
	g_autofree char *joined = is_empty(list) ? g_strdup("") : g_strjoinv(",", (char **)list);
	g_auto(GStrv) patterns = g_strsplit(g_strdelimit(joined, ":", '/'), ",", -1);

	for (char **pattern = patterns; *pattern; pattern++)
		if (!fl_check_event_pattern(trace, g_strstrip(*pattern), error))
			return NULL;
	return g_steal_pointer(&patterns);
}

static bool matches_any(const FlEventType *type, char **patterns)
{
	while (*patterns && !fl_event_type_matches(type, *patterns))
		patterns++;
	return *patterns != NULL;
}

static FlTestCost find_cost(const FlFilter *filter, uint32_t file, uint16_t type)
{
	FlTestCost most = filter->conditions->len ? FL_TEST_NEVER : FL_TEST_ALWAYS;

	for (guint i = 0; i < filter->conditions->len && most != FL_TEST_ALWAYS; i++) {
		FlTestCost cost = fl_condition_get_cost(filter->conditions->pdata[i], file, type);
		most = cost == FL_TEST_ALWAYS ? cost : MAX(most, cost);
	}
	return most;
}

static bool add_costs(FlFilter *filter, const FlCriteria *criteria, GError **error)
{
	const FlTrace *trace = filter->trace;
	g_auto(GStrv) shown = split_events(trace, criteria->events, error);
	g_auto(GStrv) hidden = shown ? split_events(trace, criteria->hidden_events, error) : NULL;

	if (!hidden)
		return false;
	filter->tests_events = *shown || *hidden || filter->conditions->len;
	for (uint32_t file = 0; file < trace->file_count; file++) {
		const GPtrArray *types = trace->files[file].source->types;
		filter->costs[file] = g_new0(uint8_t, types->len);
		for (guint i = 0; i < types->len; i++)
			if (trace->files[file].type_counts[i] &&
			    (!*shown || matches_any(types->pdata[i], shown)) &&
			    !matches_any(types->pdata[i], hidden))
				filter->costs[file][i] = find_cost(filter, file, (uint16_t)i);
	}
	return true;
}

FlFilter *fl_filter_new(const FlTrace *trace, const FlCriteria *criteria, GError **error)
{
	g_autoptr(FlFilter) filter = g_new(FlFilter, 1);

	*filter = (FlFilter){
		.trace = trace,
		.conditions = g_ptr_array_new_with_free_func((GDestroyNotify)fl_condition_free),
		.costs = g_new0(uint8_t *, trace->file_count),
		.tasks = new_marks(trace->tasks->len, criteria->tasks, criteria->hidden_tasks),
		.cpus = new_marks(trace->cpu_count, criteria->cpus, criteria->hidden_cpus),
		.warnings = g_ptr_array_new_with_free_func(g_free),
	};
	if (!mark(filter, criteria->tasks, criteria->cpus, true, error) ||
	    !mark(filter, criteria->hidden_tasks, criteria->hidden_cpus, false, error) ||
	    !add_conditions(filter, criteria->expression, error) ||
	    !add_costs(filter, criteria, error))
		return NULL;
	return g_steal_pointer(&filter);
}

void fl_filter_free(FlFilter *filter)
{
	if (!filter)
		return;
	for (uint32_t file = 0; file < filter->trace->file_count; file++)
		g_free(filter->costs[file]);
	g_ptr_array_unref(filter->conditions);
	g_clear_pointer(&filter->clauses, g_ptr_array_unref);
	g_ptr_array_unref(filter->warnings);
	g_free(filter->costs);
	g_free(filter->tasks);
	g_free(filter->cpus);
	g_free(filter);
}

static void keep_tasks(const FlFilter *filter, const FlStream *stream, const FlBlock *block,
		       uint64_t *bits)
{
	const FlPidMap *pids = &filter->trace->files[stream->file].pids;
	int64_t settled_pid = INT64_MAX;
	bool passes = false;

	for (uint32_t i = 0; i < block->count; i++) {
		int32_t pid = fl_block_pid(block, i);
		if (pid != settled_pid) {
			const FlTask *task = fl_pid_map_find(pids, pid, fl_block_time(block, i));
			const FlTask *last = fl_pid_map_find(pids, pid, block->last_ns);
			passes = filter->tasks[task ? task->number : 0];
			/* A pid that changes hands within the block is looked up for each event. */
			settled_pid = task == last ? pid : INT64_MAX;
		}
		bits[i / 64] &= ~((uint64_t)!passes << i % 64);
	}
}

/* Keeps those of the 64 events from @first on that pass some condition. @chunk may be NULL. */
static uint64_t test_word(const FlFilter *filter, const FlStream *stream, const FlBlock *block,
			  const FlChunk *chunk, uint32_t first, uint64_t wanted)
{
	FlRecord outlines[64];
	uint64_t passed = 0;

	for (uint64_t rest = chunk ? 0 : wanted; rest; rest &= rest - 1)
		outlines[__builtin_ctzll(rest)] =
			fl_block_outline(block, first + (uint32_t)__builtin_ctzll(rest));
	for (guint i = 0; i < filter->conditions->len; i++)
		passed |= fl_condition_test(filter->conditions->pdata[i], stream,
					    chunk ? chunk->records + first : outlines,
					    wanted & ~passed);
	return passed;
}

void fl_filter_scan(const FlFilter *filter, const FlStream *stream, const FlBlock *block,
		    FlChunk *scratch, uint64_t *bits)
{
	const uint8_t *costs = filter->costs[stream->file];
	uint32_t words = (block->count + 63) / 64;
	unsigned all_costs = 0;
	uint64_t any = 0;

	for (uint32_t word = 0; word < words; word++) {
		const uint16_t *types = block->types + (size_t)word * 64;
		uint64_t possible = 0;
		for (uint32_t bit = MIN(64, block->count - word * 64); bit--;) {
			possible = 2 * possible + (costs[types[bit]] != FL_TEST_NEVER);
			all_costs |= costs[types[bit]];
		}
		bits[word] = possible;
	}
	if (filter->tasks && all_costs)
		keep_tasks(filter, stream, block, bits);
	for (uint32_t word = 0; word < words; word++)
		any |= bits[word];
	if (!any || all_costs <= FL_TEST_ALWAYS)
		return;

	const FlChunk *chunk = all_costs & FL_TEST_RECORD ? scratch : NULL;
	if (chunk)
		fl_block_decode(stream, block, scratch);
	for (uint32_t word = 0; word < words; word++)
		bits[word] = test_word(filter, stream, block, chunk, word * 64, bits[word]);
}

bool fl_filter_test(const FlFilter *filter, const FlStream *stream, const FlRecord *record)
{
	FlTestCost cost = filter->costs[stream->file][record->type];

	for (guint i = 0; cost > FL_TEST_ALWAYS && i < filter->conditions->len; i++)
		if (fl_condition_test(filter->conditions->pdata[i], stream, record, 1))
			return true;
	return cost == FL_TEST_ALWAYS;
}

bool fl_filter_check(const FlFilter *filter, GError **error)
{
	for (guint i = 0; i < filter->conditions->len; i++)
		if (!fl_condition_check(filter->conditions->pdata[i], error))
			return false;
	return true;
}
