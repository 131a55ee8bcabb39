/*
 * Names come from the user and from the file, and the script is run as root. So every name must be
 * a plain word, and every trigger is quoted for the shell.
 */
#include "analysis/latency/triggers.h"

#include "analysis/filter/names.h"
#include "base/error.h"

#define SYNTHETIC "flameline_latency"
#define TRACEFS "/sys/kernel/tracing"
#define MAX_KERNEL_KEYS 3
#define MAX_TRIGGERS 16
#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

typedef struct {
	GPtrArray *events; /* "system/name" */
	GString *keys, *condition;
} Side;

static void clear_side(Side *side)
{
	g_ptr_array_unref(side->events);
	g_string_free(side->keys, TRUE);
	g_string_free(side->condition, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Side, clear_side)

static Side new_side(void)
{
	return (Side){ g_ptr_array_new_with_free_func(g_free), g_string_new(NULL),
		       g_string_new(NULL) };
}

static bool is_word(const char *text)
{
	return *text && !text[strspn(text, WORD)];
}

static bool is_event_path(const char *name)
{
	size_t system = strspn(name, WORD);

	return system && name[system] == '/' && is_word(name + system + 1);
}

static bool refuse(GError **error, const char *what, const char *name)
{
	return fl_fail(error, FL_ERROR_UNSUPPORTED, "a hist trigger cannot use %s \"%s\"", what,
		       name);
}

/* As the kernel spells it. Without a recorded @type, the name is taken on trust. */
static bool append_field(GString *out, const FlEventType *type, const char *name, GError **error)
{
	static const char *const common[FL_OPERAND_FIELD + 1] = {
		[FL_OPERAND_PID] = "common_pid",
		[FL_OPERAND_CPU] = "common_cpu",
		[FL_OPERAND_TASK] = "COMM",
		[FL_OPERAND_FLAGS] = "common_flags",
		[FL_OPERAND_PREEMPT_COUNT] = "common_preempt_count",
	};
	FlOperand operand = type ? fl_operand_find(type, name) : (FlOperand){ FL_OPERAND_ABSENT };
	const char *spelling = operand.field  ? operand.field->name
			       : operand.kind ? common[operand.kind]
					      : name;

	if (!spelling || !is_word(spelling))
		return refuse(error, "the field", name);
	g_string_append(out, spelling);
	return true;
}

static bool is_quotable(const char *text)
{
	for (; *text; text++)
		if (!g_ascii_isprint(*text) || *text == '"' || *text == '\\')
			return false;
	return true;
}

static bool append_comparison(GString *out, const FlEventType *type, const FlNode *node,
			      GError **error)
{
	static const char *const signs[][2] = { [FL_OP_EQUAL] = { "==", "!=" },
						[FL_OP_LESS] = { "<", ">=" },
						[FL_OP_GREATER] = { ">", "<=" },
						[FL_OP_GLOB] = { "~", "~" } };
	FlOperand left = type ? fl_operand_find(type, node->field) : (FlOperand){ 0 };
	bool is_text = left.kind == FL_OPERAND_TASK ||
		       (left.field && left.field->kind == FL_FIELD_STRING) ||
		       ((!left.kind || (left.field && left.field->kind == FL_FIELD_CUSTOM)) &&
			!node->is_number);
	bool inverted = node->op == FL_OP_GLOB && node->negated;

	if (node->op == FL_OP_REGEX || node->element >= 0 || node->has_mask ||
	    (type && fl_operand_find_right(type, node).kind) || !is_quotable(node->text) ||
	    (!is_text && (!node->is_number || node->op == FL_OP_GLOB)))
		return refuse(error, "this filter's comparison of", node->field);
	g_string_append(out, inverted ? "!(" : "");
	if (!append_field(out, type, node->field, error))
		return false;
	g_string_append_printf(out, is_text ? " %s \"%s\"%s" : " %s %s%s",
			       signs[node->op][node->negated], node->text, inverted ? ")" : "");
	return true;
}

static bool append_node(GString *out, const FlEventType *type, const FlNode *node, GError **error)
{
	if (node->op >= FL_OP_EQUAL)
		return append_comparison(out, type, node, error);
	g_string_append(out, node->op == FL_OP_NOT ? "!(" : "(");
	for (const FlNode *child = node->children; child; child = child->next) {
		if (!append_node(out, type, child, error))
			return false;
		g_string_append(out, !child->next ? ")" : node->op == FL_OP_ANY ? " || " : " && ");
	}
	return true;
}

static bool add_condition(Side *side, const FlEventType *type, const char *filter, GError **error)
{
	g_autoptr(GPtrArray) clauses = fl_filter_parse(filter, error);

	if (!clauses || !clauses->len)
		return clauses != NULL;

	const FlClause *clause = clauses->pdata[0];
	if (clauses->len > 1 || clause->events->len || !clause->condition)
		return refuse(error, "the alternatives or event names in the filter", filter);
	return append_node(g_string_append(side->condition, " if "), type, clause->condition,
			   error);
}

static bool read_side(Side *side, const FlLatencyPlan *plan, FlSide which, GError **error)
{
	/* Of a preset's globs and alternatives, the kernel gets the plain events of the first. */
	const FlRecipe *recipe = plan->preset && (plan->rule != FL_RULE_WAKEUP || !plan->recipe)
					 ? plan->preset->recipes
					 : plan->recipe;
	g_autoptr(GPtrArray) types = fl_latency_plan_dup_types(plan, which);
	const FlEventType *type = types->len && recipe == plan->recipe ? types->pdata[0] : NULL;
	const char *filter = plan->definition->settings[FL_LATENCY_FROM_FILTER + which];
	g_auto(FlSideSpec) spec;

	if (!fl_side_spec_parse(&spec, which ? recipe->to : recipe->from, error))
		return false;
	for (char **event = spec.events; (plan->preset || !types->len) && *event; event++)
		if (!plan->preset || is_event_path(*event))
			g_ptr_array_add(side->events, g_strdup(*event));
	for (guint i = 0; !plan->preset && i < types->len; i++)
		g_ptr_array_add(side->events, g_strdup(((FlEventType *)types->pdata[i])->name));
	for (guint i = 0; i < side->events->len; i++)
		if (!is_event_path(side->events->pdata[i]))
			return refuse(error, "an event that is not system/name, as",
				      side->events->pdata[i]);

	if (!*spec.fields || g_strv_length(spec.fields) > MAX_KERNEL_KEYS)
		return fl_fail(error, FL_ERROR_UNSUPPORTED,
			       "a hist trigger pairs by 1 to %d fields", MAX_KERNEL_KEYS);
	for (char **field = spec.fields; *field; field++)
		if (!append_field(g_string_append(side->keys, field == spec.fields ? "" : ","),
				  type, *field, error))
			return false;
	return !filter || add_condition(side, type, filter, error);
}

/* Takes over @text. Undoing goes in the reverse order, since later triggers use earlier ones. */
static void add_command(GString *out, GString *undo, char *text, const char *event)
{
	g_autofree char *removal = g_strconcat("!", text, NULL);
	g_autofree char *quoted = g_shell_quote(text), *quoted_removal = g_shell_quote(removal);
	g_autofree char *path = event ? g_strconcat("events/", event, "/trigger", NULL)
				      : g_strdup("synthetic_events");
	g_autofree char *line =
		g_strdup_printf("# echo %s >> " TRACEFS "/%s\n", quoted_removal, path);

	g_string_append_printf(out, "echo %s >> " TRACEFS "/%s\n", quoted, path);
	g_string_prepend(undo, line);
	g_free(text);
}

char *fl_latency_dup_triggers(const FlLatencyPlan *plan, GError **error)
{
	g_auto(Side) from = new_side(), to = new_side();
	g_autoptr(GString) undo = g_string_new(NULL);
	bool by_clock = plan->rule == FL_RULE_DEADLINE;

	if (!read_side(&from, plan, FL_SIDE_START, error) ||
	    !read_side(&to, plan, FL_SIDE_END, error))
		return NULL;
	if ((uint64_t)from.events->len * to.events->len > MAX_TRIGGERS) {
		fl_set_error(error, FL_ERROR_UNSUPPORTED,
			     "these events need more than %d hist triggers; name fewer",
			     MAX_TRIGGERS);
		return NULL;
	}

	GString *out = g_string_new(by_clock ? "# Run as root. lat is in nanoseconds.\n"
					     : "# Run as root. lat is in microseconds.\n");
	add_command(out, undo, g_strdup(by_clock ? SYNTHETIC " s64 lat" : SYNTHETIC " u64 lat"),
		    NULL);
	for (guint i = 0; i < from.events->len; i++) {
		g_autofree char *dotted = g_strdelimit(g_strdup(from.events->pdata[i]), "/", '.');
		add_command(out, undo,
			    g_strdup_printf("hist:keys=%s:fl_ts%u=%s%s", from.keys->str, i,
					    by_clock ? FL_DUE_FIELD : "common_timestamp.usecs",
					    from.condition->str),
			    from.events->pdata[i]);
		for (guint j = 0; j < to.events->len; j++)
			add_command(
				out, undo,
				g_strdup_printf("hist:keys=%s:fl_lat%u_%u=%s-$fl_ts%u:onmatch(%s)"
						"." SYNTHETIC "($fl_lat%u_%u)%s",
						to.keys->str, i, j,
						by_clock ? FL_NOW_FIELD : "common_timestamp.usecs",
						i, dotted, i, j, to.condition->str),
				to.events->pdata[j]);
	}
	add_command(out, undo, g_strdup("hist:keys=lat.log2:sort=lat"), "synthetic/" SYNTHETIC);
	g_string_append_printf(out,
			       "# To read: cat " TRACEFS "/events/synthetic/" SYNTHETIC
			       "/hist | flameline latency -\n# To remove:\n%s",
			       undo->str);
	return g_string_free(out, FALSE);
}
