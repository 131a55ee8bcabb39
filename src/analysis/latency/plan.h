/* A definition bound to a trace: which event types start and end a pair, and where their keys are.
 */
#pragma once
#include "analysis/filter/filter.h"
#include "analysis/filter/operand.h"
#include "analysis/latency/definition.h"
#include "analysis/latency/presets.h"

#define FL_MAX_PAIR_FIELDS 4

typedef enum { FL_SIDE_START, FL_SIDE_END, FL_SIDES } FlSide;

typedef enum { FL_GROUP_NONE, FL_GROUP_TASK, FL_GROUP_CPU, FL_GROUP_FIELD } FlGrouping;

/* "EVENT,EVENT:FIELD,FIELD", taken apart. */
typedef struct {
	GStrv events, fields;
} FlSideSpec;

bool fl_side_spec_parse(FlSideSpec *spec, const char *text, GError **error);
void fl_side_spec_clear(FlSideSpec *spec);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FlSideSpec, fl_side_spec_clear)

/* How to read one event type as one side. */
typedef struct {
	const FlEventType *type;
	FlOperand keys[FL_MAX_PAIR_FIELDS];
	FlOperand group;		      /* absent unless this side names the group */
	const FlField *clock;		      /* for FL_RULE_DEADLINE */
	const FlField *prev_pid, *prev_state; /* for FL_RULE_WAKEUP */
} FlRole;

typedef struct {
	const FlRecipe *recipe;	  /* NULL if the file lacks a preset's events */
	FlRole **roles[FL_SIDES]; /* by type; NULL for one that is not on that side */
	uint8_t *sides;		  /* by type: a bit for each side */
	uint32_t key_count;
	bool is_pid[FL_MAX_PAIR_FIELDS];
	bool within_cpu; /* the CPU is one of the keys */
	FlSide group_side;
} FlFilePlan;

typedef struct {
	const FlTrace *trace;
	const FlLatencyDefinition *definition;
	const FlPreset *preset; /* or NULL */
	FlPairRule rule;
	FlRecipe own;		/* the user's events */
	const FlRecipe *recipe; /* the first that a file uses; NULL if none does */
	FlGrouping grouping;
	const char *group;
	FlFilter *filters[FL_SIDES]; /* or NULL */
	FlFilePlan *files;
	GPtrArray *notes; /* what the reader of the result should know */
} FlLatencyPlan;

/* @definition must outlive the result. A preset's absent events are a note, not an error. */
FlLatencyPlan *fl_latency_plan_new(const FlTrace *trace, const FlLatencyDefinition *definition,
				   GError **error);
void fl_latency_plan_free(FlLatencyPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlLatencyPlan, fl_latency_plan_free)

/* The recorded types (FlEventType) on one side, each name once. */
GPtrArray *fl_latency_plan_dup_types(const FlLatencyPlan *plan, FlSide side);
