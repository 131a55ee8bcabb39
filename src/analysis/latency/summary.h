/* What is reported of the cases: exact figures, buckets, groups, the worst, and latency over time.
 */
#pragma once
#include "analysis/latency/pairs.h"

#define FL_MAX_BUCKETS 10000
#define FL_PERCENTILES 4

extern const struct FlPercentile {
	const char *key, *title;
	unsigned per_mille;
} fl_percentiles[FL_PERCENTILES];

/* A percentile is the duration of a real case, by nearest rank. The sum stops at INT64_MAX. */
typedef struct {
	uint64_t count;
	int64_t sum_ns, min_ns, max_ns;
	int64_t percentiles_ns[FL_PERCENTILES];
} FlFigures;

typedef struct {
	int64_t low_ns, high_ns; /* from, and below */
	uint64_t count;
} FlBucket;

typedef struct {
	uint32_t id;
	FlFigures figures;
} FlGroup;

/* The cases that start in a part of the range. */
typedef struct {
	int64_t start_ns, end_ns;
	FlFigures figures;   /* with no percentiles */
	const FlCase *worst; /* NULL if there are none */
} FlPeriod;

typedef struct {
	bool linear;
	int64_t bucket_ns; /* for linear buckets; 0 to choose a round width */
	uint64_t group_limit, case_limit;
	uint32_t periods;
	/* These choose among the listed cases only. */
	int64_t least_ns, below_ns;
	const char *group_key; /* or NULL */
} FlSummaryOptions;

typedef struct {
	const FlPairs *pairs;
	FlFigures figures;
	GArray *buckets;		   /* FlBucket, from the shortest case to the longest */
	GArray *groups;			   /* FlGroup, the one with the longest case first */
	GArray *periods;		   /* FlPeriod */
	GPtrArray *worst;		   /* FlCase, longest first */
	uint64_t group_total, worst_total; /* before the limits */
} FlLatencySummary;

/* @pairs must outlive the result. */
FlLatencySummary *fl_latency_summarise(const FlPairs *pairs, const FlSummaryOptions *options,
				       GError **error);
void fl_latency_summary_free(FlLatencySummary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlLatencySummary, fl_latency_summary_free)

static inline int64_t fl_figures_mean(const FlFigures *figures)
{
	return figures->count ? figures->sum_ns / (int64_t)figures->count : 0;
}
