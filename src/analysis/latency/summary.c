#include "analysis/latency/summary.h"

#include "base/error.h"
#include "base/heap.h"
#include "base/rank.h"

#define LINEAR_BUCKETS 50

const struct FlPercentile fl_percentiles[FL_PERCENTILES] = {
	{ "p50_ns", "p50", 500 },
	{ "p90_ns", "p90", 900 },
	{ "p99_ns", "p99", 990 },
	{ "p999_ns", "p99.9", 999 },
};

static inline void add_duration(FlFigures *figures, int64_t duration_ns)
{
	figures->min_ns = figures->count++ ? MIN(figures->min_ns, duration_ns) : duration_ns;
	figures->max_ns = MAX(figures->max_ns, duration_ns);
	if (__builtin_add_overflow(figures->sum_ns, duration_ns, &figures->sum_ns))
		figures->sum_ns = INT64_MAX;
}

/* Reorders the @durations that @figures counted. Each rank is sought above the one before. */
static void add_percentiles(FlFigures *figures, int64_t *durations)
{
	for (size_t i = 0, below = 0; i < FL_PERCENTILES; i++) {
		size_t rank = (figures->count * fl_percentiles[i].per_mille - 1) / 1000;
		figures->percentiles_ns[i] =
			fl_select_rank(durations + below, figures->count - below, rank - below);
		below = rank;
	}
}

/* The first of 1, 2, 5, 10, 20... that is above @value, which is at most FL_MAX_TIME_NS. */
static int64_t round_above(int64_t value)
{
	int64_t decade = 1;

	while (value >= 5 * decade)
		decade *= 10;
	return value < decade ? decade : value < 2 * decade ? 2 * decade : 5 * decade;
}

static bool lay_out_buckets(FlLatencySummary *summary, const FlSummaryOptions *options,
			    GError **error)
{
	const FlFigures *all = &summary->figures;
	int64_t width_ns = options->bucket_ns, low_ns = 0;

	if (options->linear) {
		width_ns = width_ns ? width_ns
				    : round_above((all->max_ns - all->min_ns) / LINEAR_BUCKETS);
		low_ns = all->min_ns / width_ns * width_ns;
		if ((all->max_ns - low_ns) / width_ns >= FL_MAX_BUCKETS)
			return fl_fail(error, FL_ERROR_USAGE,
				       "that width makes more than %d buckets", FL_MAX_BUCKETS);
	}
	while (low_ns <= all->max_ns) {
		FlBucket bucket = { low_ns,
				    options->linear ? low_ns + width_ns : round_above(low_ns) };
		if (bucket.high_ns > all->min_ns)
			g_array_append_val(summary->buckets, bucket);
		low_ns = bucket.high_ns;
	}
	return true;
}

static void fill_buckets(FlLatencySummary *summary)
{
	const FlPairs *pairs = summary->pairs;

	for (const FlCase *each = pairs->cases; each != pairs->cases + pairs->count; each++) {
		FlBucket *bucket = (void *)summary->buckets->data;
		for (size_t left = summary->buckets->len; left > 1; left -= left / 2)
			bucket += (left / 2) * (bucket[left / 2].low_ns <= each->duration_ns);
		bucket->count++;
	}
}

static int compare_groups(const void *a, const void *b)
{
	const FlGroup *left = a, *right = b;

	if (left->figures.max_ns != right->figures.max_ns)
		return left->figures.max_ns < right->figures.max_ns ? 1 : -1;
	return (left->figures.sum_ns < right->figures.sum_ns) -
	       (left->figures.sum_ns > right->figures.sum_ns);
}

/* Leaves every case's duration in @durations. */
static void add_groups(FlLatencySummary *summary, uint64_t limit, int64_t *durations)
{
	const FlPairs *pairs = summary->pairs;
	g_autofree FlFigures *figures = g_new0(FlFigures, pairs->group_count);
	g_autofree size_t *ends = g_new0(size_t, pairs->group_count);
	size_t taken = 0;

	for (size_t i = 0; i < pairs->count; i++)
		add_duration(&figures[pairs->cases[i].group], pairs->cases[i].duration_ns);
	for (uint32_t id = 0; id < pairs->group_count; id++) {
		ends[id] = taken;
		taken += figures[id].count;
		if (figures[id].count)
			g_array_append_vals(summary->groups, &(FlGroup){ id, figures[id] }, 1);
	}
	for (size_t i = 0; i < pairs->count; i++)
		durations[ends[pairs->cases[i].group]++] = pairs->cases[i].duration_ns;
	if (pairs->plan->grouping == FL_GROUP_NONE)
		g_array_set_size(summary->groups, 0);

	g_array_sort(summary->groups, compare_groups);
	summary->group_total = summary->groups->len;
	g_array_set_size(summary->groups, (guint)MIN(limit, summary->group_total));
	for (guint i = 0; i < summary->groups->len; i++) {
		FlGroup *group = &g_array_index(summary->groups, FlGroup, i);
		add_percentiles(&group->figures,
				durations + ends[group->id] - group->figures.count);
	}
}

static void add_periods(FlLatencySummary *summary, uint32_t most)
{
	const FlPairs *pairs = summary->pairs;
	int64_t start_ns = MAX(pairs->scope.start_ns, pairs->plan->trace->first_ns);
	int64_t end_ns = MIN(pairs->scope.end_ns, pairs->plan->trace->last_ns + 1);
	int64_t width_ns = (end_ns - start_ns - 1) / most + 1;

	for (int64_t at = start_ns; at < end_ns; at += width_ns)
		g_array_append_vals(summary->periods, &(FlPeriod){ at, MIN(at + width_ns, end_ns) },
				    1);

	FlPeriod *first = (void *)summary->periods->data, *period = first;
	for (const FlCase *each = pairs->cases; each != pairs->cases + pairs->count; each++) {
		if (each->start_ns < period->start_ns || each->start_ns >= period->end_ns)
			period = first + MAX(each->start_ns - start_ns, 0) / width_ns;
		if (!period->worst || each->duration_ns > period->figures.max_ns)
			period->worst = each;
		add_duration(&period->figures, each->duration_ns);
	}
}

/* Above any group if none has the key. */
static uint32_t find_group(const FlPairs *pairs, const char *key)
{
	/* Text shows a pid's first user by the bare pid. */
	bool is_pid = pairs->plan->grouping == FL_GROUP_TASK && !strchr(key, '.') &&
		      strcmp(key, "0") != 0;
	g_autofree char *wanted = g_strconcat(key, is_pid ? ".1" : "", NULL);
	char own[FL_KEY_BYTES];
	uint32_t group = 0;

	while (group < pairs->group_count &&
	       strcmp(fl_pairs_get_group_key(pairs, group, own), wanted) != 0)
		group++;
	return group;
}

static void add_worst(FlLatencySummary *summary, const FlSummaryOptions *options)
{
	const FlPairs *pairs = summary->pairs;
	size_t limit = MIN(options->case_limit, pairs->count);
	g_autofree FlHeapItem *items = g_new(FlHeapItem, limit);
	uint32_t group = options->group_key ? find_group(pairs, options->group_key) : 0;
	FlHeap heap = { items };
	uint64_t total = 0;

	for (uint32_t i = 0; i < pairs->count; i++) {
		/* With its id inverted, the earlier of two equal cases is the worse. */
		FlHeapItem item = { pairs->cases[i].duration_ns, ~i };
		if (item.time_ns < options->least_ns || item.time_ns >= options->below_ns ||
		    (options->group_key && pairs->cases[i].group != group))
			continue;
		total++;
		if (heap.count < limit)
			fl_heap_push(&heap, item);
		else if (limit && fl_heap_before(items[0], item))
			fl_heap_replace_first(&heap, item);
	}
	summary->worst_total = total;
	g_ptr_array_set_size(summary->worst, (int)heap.count);
	for (; heap.count; fl_heap_pop(&heap))
		summary->worst->pdata[heap.count - 1] = &pairs->cases[~items[0].id];
}

enum { PART_PERCENTILES, PART_BUCKETS, PART_PERIODS, PART_WORST, PARTS };

typedef struct {
	FlLatencySummary *summary;
	const FlSummaryOptions *options;
	int64_t *durations;
} Work;

static void add_part(void *context, size_t part, unsigned worker G_GNUC_UNUSED)
{
	Work *work = context;
	FlLatencySummary *summary = work->summary;

	if (part == PART_PERCENTILES) {
		add_groups(summary, work->options->group_limit, work->durations);
		add_percentiles(&summary->figures, work->durations);
	} else if (part == PART_BUCKETS) {
		fill_buckets(summary);
	} else if (part == PART_PERIODS) {
		add_periods(summary, work->options->periods);
	} else {
		add_worst(summary, work->options);
	}
}

FlLatencySummary *fl_latency_summarise(const FlPairs *pairs, const FlSummaryOptions *options,
				       GError **error)
{
	g_autoptr(FlLatencySummary) summary = g_new(FlLatencySummary, 1);

	*summary =
		(FlLatencySummary){ pairs, .buckets = g_array_new(FALSE, FALSE, sizeof(FlBucket)),
				    .groups = g_array_new(FALSE, FALSE, sizeof(FlGroup)),
				    .periods = g_array_new(FALSE, FALSE, sizeof(FlPeriod)),
				    .worst = g_ptr_array_new() };
	if (!pairs->count)
		return g_steal_pointer(&summary);

	FlFigures all = { 0 };
	for (size_t i = 0; i < pairs->count; i++)
		add_duration(&all, pairs->cases[i].duration_ns);
	summary->figures = all;
	if (!lay_out_buckets(summary, options, error))
		return NULL;

	g_autofree int64_t *durations = g_try_new(int64_t, pairs->count);
	if (!durations) {
		fl_set_error(error, FL_ERROR_LIMIT,
			     "no room to sort %zu cases; set a range or a filter", pairs->count);
		return NULL;
	}
	fl_want_huge_pages(durations, pairs->count * sizeof(*durations));
	fl_parallel_for(PARTS, add_part, &(Work){ summary, options, durations });
	return g_steal_pointer(&summary);
}

void fl_latency_summary_free(FlLatencySummary *summary)
{
	if (!summary)
		return;
	g_array_unref(summary->buckets);
	g_array_unref(summary->groups);
	g_array_unref(summary->periods);
	g_ptr_array_unref(summary->worst);
	g_free(summary);
}
