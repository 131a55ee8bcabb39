/* Which events a user asked for: an expression, and lists to show or hide, all of which must agree.
 */
#pragma once
#include "analysis/filter/condition.h"

/* Each list ends with NULL, or is NULL. An empty list of things to show means all. */
typedef struct {
	const char *expression;
	const char *const *events, *const *hidden_events;
	const char *const *tasks, *const *hidden_tasks;
	const char *const *cpus, *const *hidden_cpus;
} FlCriteria;

typedef struct {
	const FlTrace *trace;
	GPtrArray *clauses, *conditions;
	uint8_t **costs; /* FlTestCost, by file and then type */
	bool *tasks;	 /* by number; NULL if all pass */
	bool *cpus;	 /* by index; NULL if all pass */
	bool tests_events;
	GPtrArray *warnings;
} FlFilter;

FlFilter *fl_filter_new(const FlTrace *trace, const FlCriteria *criteria, GError **error);
void fl_filter_free(FlFilter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlFilter, fl_filter_free)

/* Sets a bit in the zeroed @bits for each event of @block that passes. Ignores @filter->cpus. */
void fl_filter_scan(const FlFilter *filter, const FlStream *stream, const FlBlock *block,
		    FlChunk *scratch, uint64_t *bits);
/* For one decoded event. Ignores @filter->tasks and @filter->cpus. */
bool fl_filter_test(const FlFilter *filter, const FlStream *stream, const FlRecord *record);
/* After all scans: whether they could be finished. */
bool fl_filter_check(const FlFilter *filter, GError **error);
