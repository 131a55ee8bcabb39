/* A name in a comparison: one of the event's own fields, or something that every event has. */
#pragma once
#include "analysis/filter/syntax.h"
#include "model/trace.h"

typedef enum {
	FL_OPERAND_ABSENT,
	FL_OPERAND_EVENT,
	FL_OPERAND_PID,
	FL_OPERAND_CPU,
	FL_OPERAND_TASK,
	FL_OPERAND_FLAGS,
	FL_OPERAND_PREEMPT_COUNT,
	FL_OPERAND_FIELD,
} FlOperandKind;

typedef struct {
	FlOperandKind kind;
	const FlField *field;
} FlOperand;

FlOperand fl_operand_find(const FlEventType *type, const char *name);
/* The other field that @node compares with, if its right side is one. */
FlOperand fl_operand_find_right(const FlEventType *type, const FlNode *node);
/* Fails unless @node makes sense for at least one of @types (FlEventType). */
bool fl_operand_check(const GPtrArray *types, const FlNode *node, GError **error);
