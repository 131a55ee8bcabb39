/* The events of one task that begin or end something, drawn from the columns on all cores. */
#pragma once
#include "analysis/nesting/nesting.h"
#include "analysis/selection.h"

typedef enum {
	FL_STEP_NONE,
	FL_STEP_MARKER, /* of a type: its text makes it one of the next three, or nothing */
	FL_STEP_BEGIN,
	FL_STEP_END,
	FL_STEP_COUNT,
	FL_STEP_ENTER, /* of a system call */
	FL_STEP_EXIT,
	FL_STEP_RAW_ENTER,
	FL_STEP_RAW_EXIT,
	FL_STEP_CALL,
	FL_STEP_RETURN,
	FL_STEP_PRINTED_RETURN, /* from text, where the name of a bare "}" is a guess */
} FlStepRole;

typedef struct {
	int64_t time_ns;
	uint32_t name;	 /* for a count, its "name|value" among the readings */
	uint16_t stream; /* in its file */
	uint8_t role;
	uint8_t depth; /* of a function, and at most FL_NESTING_MAX_DEPTH */
} FlStep;

/* Whose steps: a task's, or those of a CPU's idle task. */
typedef struct {
	const FlTrace *trace;
	const FlFile *file;
	const FlTask *task;
	const FlCpu *cpu; /* only without a task */
} FlActor;

FlStepRole fl_step_role_of_type(const FlEventType *type);
/* A bit for each FlNestedKind that events with @role can make. */
unsigned fl_step_role_get_kinds(FlStepRole role);
/* A bit for each FlStepRole among the types that have events. */
unsigned fl_file_find_step_roles(const FlFile *file);
/* A bit for each FlNestedKind that the file's events could make. */
unsigned fl_file_find_nested_kinds(const FlFile *file);

typedef void (*FlStepVisitor)(void *context, const FlStep *step);

/* Visits in time order, on the calling thread, once all strings have been added. */
void fl_steps_visit(const FlActor *actor, FlStrings *names, FlStrings *readings,
		    FlStepVisitor visit, void *context);

/* The one event of @actor at @time_ns that enters, or else leaves, a system call. */
bool fl_steps_find_syscall(const FlActor *actor, int64_t time_ns, bool enters, FlPlace *place);
