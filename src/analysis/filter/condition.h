/* One clause of a filter, bound to a trace: for each recorded event type, a test of its fields. */
#pragma once
#include "analysis/filter/syntax.h"
#include "model/trace.h"

/* What it takes to decide about an event of some type, from least to most; one bit each. */
typedef enum {
	FL_TEST_NEVER = 0,
	FL_TEST_ALWAYS = 1,
	FL_TEST_COLUMNS = 2,
	FL_TEST_RECORD = 4,
} FlTestCost;

typedef struct FlCondition FlCondition;

/* @clause must outlive the result. Fails on an unknown event or field, listing the real ones. */
FlCondition *fl_condition_new(const FlTrace *trace, const FlClause *clause, GError **error);
void fl_condition_free(FlCondition *condition);

FlTestCost fl_condition_get_cost(const FlCondition *condition, uint32_t file, uint16_t type);
/*
 * Tests each of @records that has a bit in @wanted, and returns the bits of those that pass. Below
 * FL_TEST_RECORD, a record needs only its time, pid and type.
 */
uint64_t fl_condition_test(const FlCondition *condition, const FlStream *stream,
			   const FlRecord *records, uint64_t wanted);
/* After a scan: whether every pattern could be matched to the end. */
bool fl_condition_check(const FlCondition *condition, GError **error);
