#include "fleet/tasks/answers/answers.h"

#include "fleet/queries/queries.h"
#include "query/query_list.h"

#define PREFIX "task/"

static const FlParam create_params[] = {
	{ "service", "NAME", "The service, as its agents name it" },
	{ "endpoint", "NAME", "The requests' exact name; \"task services\" lists those seen" },
	{ "start", "TIME", "When to begin; now by default" },
	{ "duration", "MINUTES", "For how long, from 1 to 15; 5 by default" },
	{ "threshold", "MS", "Sample a request once it is this old, as 500 or 1.5s; 0 by default" },
	{ "period", "MS", "The time between snapshots; 10 by default, which is the least" },
	{ "max-requests", "N", "The most to sample on each instance, from 1 to 9; 5 by default" },
	{ 0 },
};

static const FlParam service_params[] = { { "service", "NAME", "Only this service" }, { 0 } };

static const FlParam list_params[] = {
	{ "endpoint", "NAME", "Only tasks for this endpoint" },
	{ "limit", "N", "At most N tasks; 100 by default", .letter = 'n' },
	{ 0 },
};

static const FlParam id_params[] = { { "id", "ID", "The task" }, { 0 } };

static const FlParam segment_params[] = {
	{ "segment", "ID", "One request, as \"task requests\" lists them" },
	{ 0 },
};

static const FlParam span_params[] = {
	{ "span", "N", "One span of that segment, as \"task spans\" lists them" },
	{ "without-children", NULL, "Leave out the time of the span's child spans" },
	{ 0 },
};

static const FlParam tree_params[] = {
	{ "limit", "N", "Only the N most sampled frames; 10,000 by default, and 0 is all",
	  .letter = 'n' },
	{ 0 },
};

static const FlParam sample_params[] = {
	{ "type", "TYPE", "samples (the default) or duration" },
	{ "focus", "PATTERN", "Only stacks with a matching function or file" },
	{ "ignore", "PATTERN", "Leave out stacks with a matching function or file" },
	{ "hide", "PATTERN", "Take matching frames out of their stacks" },
	{ "no-base" },
	{ 0 },
};

static const FlParam command_params[] = { { FL_WITH_WARNINGS }, { 0 } };

#define SELECTION id_params, segment_params, span_params

/* One that fl_answer_profile() answers also takes the parameters of the file's query. */
static const struct {
	const char *name;
	FlTaskAnswer *answer;
	const char *summary;
	const FlParam *params[4];
	bool writes;
} table[] = {
	{ PREFIX "create", fl_answer_create, "Start a task", { create_params }, true },
	{ PREFIX "list",
	  fl_answer_list,
	  "The tasks, the latest first",
	  { service_params, list_params } },
	{ PREFIX "show", fl_answer_show, "A task's progress, or why it is empty", { id_params } },
	{ PREFIX "cancel",
	  fl_answer_cancel,
	  "End a task, and keep what it sampled",
	  { id_params },
	  true },
	{ PREFIX "delete",
	  fl_answer_delete,
	  "Remove a task and all that it sampled",
	  { id_params },
	  true },
	{ PREFIX "services",
	  fl_answer_services,
	  "The services that have agents, and their endpoints",
	  { service_params } },
	{ PREFIX "requests",
	  fl_answer_requests,
	  "The requests that a task sampled",
	  { id_params } },
	{ PREFIX "spans",
	  fl_answer_spans,
	  "A sampled request's spans",
	  { id_params, segment_params } },
	{ PREFIX "tree",
	  fl_answer_tree,
	  "The stack tree of a span, a request or a whole task",
	  { SELECTION, tree_params } },
	{ PREFIX "flame",
	  fl_answer_profile,
	  "Its flame graph; -o writes SVG",
	  { SELECTION, sample_params } },
	{ PREFIX "top", fl_answer_profile, "Its methods by cost", { SELECTION, sample_params } },
	{ PREFIX "graph",
	  fl_answer_profile,
	  "Its call graph; -o writes SVG",
	  { SELECTION, sample_params } },
	{ PREFIX "convert",
	  fl_answer_profile,
	  "Its stacks as a file",
	  { SELECTION, sample_params } },
};

static FlQuery make_query(size_t index)
{
	FlQuery query = table[index].answer == fl_answer_profile
				? *fl_query_find(table[index].name + strlen(PREFIX))
				: (FlQuery){ 0 };
	const FlParam *params =
		fl_params_join(table[index].params, G_N_ELEMENTS(table[index].params), query.params,
			       command_params);

	return (FlQuery){ table[index].name, table[index].summary, params, .draws = query.draws,
			  .exports = query.exports };
}

const FlQuery *const *fl_task_get_queries(void)
{
	static const FlQuery **list;

	return fl_query_list_make_once(&list, G_N_ELEMENTS(table), make_query);
}

static size_t find_index(const char *name)
{
	return fl_query_list_find(fl_task_get_queries(), name);
}

const FlQuery *fl_task_find_query(const char *name)
{
	return fl_task_get_queries()[find_index(name)];
}

bool fl_task_query_writes(const FlQuery *query)
{
	size_t index = find_index(query->name);

	return index < G_N_ELEMENTS(table) && table[index].writes;
}

bool fl_task_board_run(FlTaskBoard *board, FlRequest *request, GError **error)
{
	size_t index = find_index(request->query->name);

	g_assert(index < G_N_ELEMENTS(table));
	return fl_fleet_check_request(request, error) &&
	       fl_fleet_end_request(request, table[index].answer(board, request, error), error);
}
