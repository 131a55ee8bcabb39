#include "analysis/filter/condition.h"

#include "analysis/filter/names.h"
#include "analysis/filter/operand.h"
#include "model/field.h"
#include "model/sched_state.h"

typedef struct {
	FlOperand left, right;
	bool event_matches; /* for FL_OPERAND_EVENT */
	bool is_state;
} Bound;

typedef struct {
	FlTestCost cost;
	Bound *comparisons; /* by id */
} TypeTest;

struct FlCondition {
	const FlTrace *trace;
	const FlClause *clause;
	GPtrArray *matchers; /* for each comparison */
	TypeTest **tests;    /* by file, then type */
};
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlCondition, fl_condition_free)

typedef struct {
	const FlCondition *condition;
	const Bound *comparisons;
	const FlStream *stream;
	const FlRecord *record;
} Subject;

static FlValue read_operand(const Subject *subject, FlOperand operand)
{
	const FlRecord *record = subject->record;

	switch (operand.kind) {
	case FL_OPERAND_FIELD:
		return fl_field_read(subject->stream->source, operand.field, record);
	case FL_OPERAND_PID:
		return (FlValue){ FL_VALUE_INT, .number = (uint64_t)(int64_t)record->pid };
	case FL_OPERAND_CPU:
		return (FlValue){ FL_VALUE_UINT, .number = subject->stream->info->cpu };
	case FL_OPERAND_FLAGS:
		return (FlValue){ FL_VALUE_UINT, .number = record->flags };
	case FL_OPERAND_PREEMPT_COUNT:
		return (FlValue){ FL_VALUE_UINT, .number = record->preempt_count };
	default:
		return (FlValue){ FL_VALUE_NONE };
	}
}

static __int128 number_of(FlValue value)
{
	return value.kind == FL_VALUE_INT ? (__int128)(int64_t)value.number : value.number;
}

static bool compare_numbers(const FlNode *node, FlValue value, __int128 right)
{
	__int128 left = node->has_mask ? value.number & node->mask : number_of(value);

	/* Equality is of the 64 bits, so that ret == 0xfffffffffffffffe finds -2. */
	if (node->op == FL_OP_EQUAL)
		return ((uint64_t)left == (uint64_t)right) != node->negated;
	return (node->op == FL_OP_LESS ? left < right : left > right) != node->negated;
}

static bool compare_fields(const FlNode *node, FlValue left, FlValue right)
{
	if (fl_value_has_number(left) && fl_value_has_number(right))
		return compare_numbers(node, left, number_of(right));
	if (node->op != FL_OP_EQUAL || !left.data || !right.data)
		return false;
	return (left.size == right.size && !memcmp(left.data, right.data, left.size)) !=
	       node->negated;
}

static bool compare_text(const Subject *subject, const FlNode *node, FlValue value)
{
	const FlSource *source = subject->stream->source;
	char letters[FL_STATE_LETTERS_BYTES];

	if (node->op == FL_OP_LESS || node->op == FL_OP_GREATER)
		return false;
	if (!value.data && subject->comparisons[node->id].is_state) {
		value.size = (uint32_t)fl_state_format_letters(&source->state_bits, value.number,
							       letters);
		value.data = letters;
	} else if (!value.data && source->ops->find_symbol) {
		value = source->ops->find_symbol(source, value.number);
	}
	return (value.data && fl_matcher_matches(subject->condition->matchers->pdata[node->id],
						 value.data, value.size)) != node->negated;
}

static bool compare(const Subject *subject, const FlNode *node)
{
	const Bound *bound = &subject->comparisons[node->id];

	if (bound->left.kind == FL_OPERAND_EVENT)
		return bound->event_matches;
	if (bound->left.kind == FL_OPERAND_TASK) {
		const FlTrace *trace = subject->condition->trace;
		const FlTask *task =
			fl_trace_find_task(trace, subject->stream->file, subject->record->pid,
					   subject->record->time_ns);
		return fl_task_has_name(trace, task,
					subject->condition->matchers->pdata[node->id]) !=
		       node->negated;
	}

	FlValue value = read_operand(subject, bound->left);
	if ((value.kind == FL_VALUE_ARRAY) != (node->element >= 0))
		return false;
	if (value.kind == FL_VALUE_ARRAY) {
		if ((uint32_t)node->element >= fl_value_length(bound->left.field, value))
			return false;
		value = fl_value_element(bound->left.field, value, (uint32_t)node->element);
	}
	if (value.kind == FL_VALUE_NONE)
		return false;
	if (bound->right.kind)
		return compare_fields(node, value, read_operand(subject, bound->right));
	if (node->is_number && node->op < FL_OP_GLOB && fl_value_has_number(value))
		return compare_numbers(node, value, node->number);
	return compare_text(subject, node, value);
}

static bool holds(const Subject *subject, const FlNode *node)
{
	if (node->op == FL_OP_NOT)
		return !holds(subject, node->children);
	if (node->op > FL_OP_NOT)
		return compare(subject, node);

	bool decisive = node->op == FL_OP_ANY;
	for (const FlNode *child = node->children; child; child = child->next)
		if (holds(subject, child) == decisive)
			return decisive;
	return !decisive;
}

bool fl_condition_holds(const FlCondition *condition, const FlStream *stream,
			const FlRecord *record)
{
	const TypeTest *test = &condition->tests[stream->file][record->type];

	if (test->cost <= FL_TEST_ALWAYS)
		return test->cost == FL_TEST_ALWAYS;
	return holds(&(Subject){ condition, test->comparisons, stream, record },
		     condition->clause->condition);
}

static FlTestCost cost_of(const Bound *comparisons, const FlNode *node)
{
	if (node->op > FL_OP_NOT) {
		const Bound *bound = &comparisons[node->id];
		if (bound->left.kind <= FL_OPERAND_EVENT)
			return bound->event_matches ? FL_TEST_ALWAYS : FL_TEST_NEVER;
		return MAX(bound->left.kind, bound->right.kind) >= FL_OPERAND_FLAGS
			       ? FL_TEST_RECORD
			       : FL_TEST_COLUMNS;
	}
	if (node->op == FL_OP_NOT) {
		FlTestCost cost = cost_of(comparisons, node->children);
		return cost > FL_TEST_ALWAYS ? cost : (FlTestCost)(FL_TEST_ALWAYS - cost);
	}

	FlTestCost decisive = node->op == FL_OP_ANY ? FL_TEST_ALWAYS : FL_TEST_NEVER;
	FlTestCost most = FL_TEST_NEVER;
	for (const FlNode *child = node->children; child; child = child->next) {
		FlTestCost cost = cost_of(comparisons, child);
		if (cost == decisive)
			return decisive;
		most = MAX(most, cost);
	}
	return most;
}

static TypeTest bind_type(const FlCondition *condition, const FlEventType *type)
{
	const FlClause *clause = condition->clause;

	if (!clause->condition)
		return (TypeTest){ FL_TEST_ALWAYS };

	Bound *comparisons = g_new0(Bound, clause->comparisons->len);
	for (guint id = 0; id < clause->comparisons->len; id++) {
		const FlNode *node = clause->comparisons->pdata[id];
		Bound *bound = &comparisons[id];
		bound->left = fl_operand_find(type, node->field);
		bound->right = fl_operand_find_right(type, node);
		bound->is_state = g_ascii_strcasecmp(node->field, "prev_state") == 0;
		if (bound->left.kind != FL_OPERAND_EVENT)
			continue;

		bool matches = node->op == FL_OP_REGEX
				       ? fl_matcher_matches(condition->matchers->pdata[id],
							    type->name, strlen(type->name))
				       : fl_event_type_matches(type, node->text);
		bound->event_matches = matches != node->negated;
	}
	return (TypeTest){ cost_of(comparisons, clause->condition), comparisons };
}

static bool is_named(const FlClause *clause, const FlEventType *type)
{
	for (guint i = 0; i < clause->events->len; i++)
		if (fl_event_type_matches(type, clause->events->pdata[i]))
			return true;
	return !clause->events->len;
}

/* Binds the recorded types, and returns those whose fields the clause may name. */
static GPtrArray *bind_types(FlCondition *condition)
{
	const FlTrace *trace = condition->trace;
	GPtrArray *named = g_ptr_array_new();

	for (uint32_t file = 0; file < trace->file_count; file++) {
		const GPtrArray *types = trace->files[file].source->types;
		condition->tests[file] = g_new0(TypeTest, types->len);
		for (guint i = 0; i < types->len; i++) {
			bool recorded = trace->files[file].type_counts[i];
			if (!is_named(condition->clause, types->pdata[i]))
				continue;
			if (recorded)
				condition->tests[file][i] = bind_type(condition, types->pdata[i]);
			if (recorded || condition->clause->events->len)
				g_ptr_array_add(named, types->pdata[i]);
		}
	}
	return named;
}

FlCondition *fl_condition_new(const FlTrace *trace, const FlClause *clause, GError **error)
{
	g_autoptr(FlCondition) condition = g_new(FlCondition, 1);

	*condition = (FlCondition){ trace, clause,
				    g_ptr_array_new_with_free_func((GDestroyNotify)fl_matcher_free),
				    g_new0(TypeTest *, trace->file_count) };
	for (guint i = 0; i < clause->events->len; i++)
		if (!fl_check_event_pattern(trace, clause->events->pdata[i], error))
			return NULL;
	for (guint id = 0; id < clause->comparisons->len; id++) {
		const FlNode *node = clause->comparisons->pdata[id];
		FlMatchKind kind = node->op == FL_OP_GLOB ? FL_MATCH_GLOB : FL_MATCH_EXACT;
		FlMatcher *matcher = fl_matcher_new(node->op == FL_OP_REGEX ? FL_MATCH_REGEX : kind,
						    node->text, error);
		if (!matcher)
			return NULL;
		g_ptr_array_add(condition->matchers, matcher);
	}

	g_autoptr(GPtrArray) named = bind_types(condition);
	for (guint id = 0; id < clause->comparisons->len; id++)
		if (!fl_operand_check(named, clause->comparisons->pdata[id], error))
			return NULL;
	return g_steal_pointer(&condition);
}

void fl_condition_free(FlCondition *condition)
{
	if (!condition)
		return;
	for (uint32_t file = 0; file < condition->trace->file_count; file++) {
		guint types = condition->trace->files[file].source->types->len;
		for (guint i = 0; condition->tests[file] && i < types; i++)
			g_free(condition->tests[file][i].comparisons);
		g_free(condition->tests[file]);
	}
	g_ptr_array_unref(condition->matchers);
	g_free(condition->tests);
	g_free(condition);
}

FlTestCost fl_condition_get_cost(const FlCondition *condition, uint32_t file, uint16_t type)
{
	return condition->tests[file][type].cost;
}

bool fl_condition_check(const FlCondition *condition, GError **error)
{
	for (guint id = 0; id < condition->matchers->len; id++)
		if (!fl_matcher_check(condition->matchers->pdata[id], error))
			return false;
	return true;
}
