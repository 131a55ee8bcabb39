/* One clause of a filter, bound to a trace: for each recorded event type, a test of its fields. */
#pragma once
#include "analysis/filter/syntax.h"
#include "model/trace.h"

/* What it takes to decide about an event of some type, from least to most. */
typedef enum { FL_TEST_NEVER, FL_TEST_ALWAYS, FL_TEST_COLUMNS, FL_TEST_RECORD } FlTestCost;

typedef struct FlCondition FlCondition;

/* @clause must outlive the result. Fails on an unknown event or field, listing the real ones. */
FlCondition *fl_condition_new(const FlTrace *trace, const FlClause *clause, GError **error);
void fl_condition_free(FlCondition *condition);

FlTestCost fl_condition_get_cost(const FlCondition *condition, uint32_t file, uint16_t type);
/* Below FL_TEST_RECORD, @record needs only its time, pid and type. */
bool fl_condition_holds(const FlCondition *condition, const FlStream *stream,
			const FlRecord *record);
/* After a scan: whether every pattern could be matched to the end. */
bool fl_condition_check(const FlCondition *condition, GError **error);
