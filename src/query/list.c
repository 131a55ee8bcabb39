/* The page's event list: `rows`, `locate`, `event` and `search`. */
#include "query/queries.h"

#include "analysis/nesting/stack.h"
#include "query/objects.h"

#define MAX_ROWS 1000
#define SEARCH_BUDGET_US 50000

static bool run_rows(FlRequest *request, GError **error)
{
	uint64_t offset = 0, limit = 100;

	if (!fl_request_get_number(request, "offset", 0, INT64_MAX, &offset, error) ||
	    !fl_request_get_number(request, "limit", 0, MAX_ROWS, &limit, error))
		return false;

	g_autoptr(FlEvents) events = fl_events_read_rows(&request->rows, offset, limit);
	g_auto(FlJson) json;
	fl_json_init(&json, request->out);
	fl_json_object(&json, NULL);
	fl_json_uint(&json, "total", request->rows.count);
	fl_json_array(&json, "rows");
	for (size_t i = 0; i < events->count; i++)
		fl_json_event(&json, NULL, request->trace, &events->events[i]);
	fl_json_end_array(&json);
	fl_json_end_line(&json);
	return true;
}

static const FlParam rows_params[] = { { "offset", "ROW" }, { "limit", "N" }, { 0 } };
const FlQuery fl_query_rows = { "rows", NULL, rows_params, .selects = true, .run = run_rows };

static bool run_locate(FlRequest *request, GError **error)
{
	const char *id = fl_request_get(request, "id");
	int64_t time_ns = 0;
	bool exact = false;
	FlPlace place;

	if (id ? !fl_parse_event_id(request->trace, id, &place, error)
	       : !fl_request_require(request, "time", error) ||
			    !fl_request_get_time(request, "time", &time_ns, error))
		return false;

	g_auto(FlJson) json;
	fl_json_init(&json, request->out);
	fl_json_object(&json, NULL);
	fl_json_uint(&json, "row",
		     id ? fl_rows_locate(&request->rows, place, &exact)
			: fl_rows_locate_time(&request->rows, time_ns));
	fl_json_uint(&json, "total", request->rows.count);
	fl_json_bool(&json, "exact", exact);
	fl_json_end_line(&json);
	return true;
}

static const FlParam locate_params[] = { { "id", "ID" }, { "time", "TIME" }, { 0 } };
const FlQuery fl_query_locate = { "locate", NULL, locate_params, .selects = true,
				  .run = run_locate };

static bool run_event(FlRequest *request, GError **error)
{
	const FlTrace *trace = request->trace;
	const char *id = fl_request_require(request, "id", error);
	FlWakeup wakeup;
	FlPlace place;

	if (!id || !fl_parse_event_id(trace, id, &place, error))
		return false;

	g_autoptr(FlEvents) events = fl_events_read(trace, &place, 1);
	g_auto(FlJson) json;
	fl_json_init(&json, request->out);
	fl_json_object(&json, NULL);
	fl_json_event(&json, "event", trace, events->events);
	fl_json_wakeup(&json, "wakeup", trace,
		       fl_wakeup_of_event(trace, events->events, &wakeup) ? &wakeup : NULL);

	g_autoptr(GPtrArray) stack = fl_stack_of_event(trace, events->events);
	if (stack)
		fl_json_strings(&json, "stack", stack);
	else
		fl_json_null(&json, "stack");
	fl_json_end_line(&json);
	return true;
}

static const FlParam event_params[] = { { "id", "ID" }, { 0 } };
const FlQuery fl_query_event = { "event", NULL, event_params, .run = run_event };

static void put_row(FlJson *json, const char *key, uint64_t row)
{
	if (row == FL_NO_ROW)
		fl_json_null(json, key);
	else
		fl_json_uint(json, key, row);
}

static bool run_search(FlRequest *request, GError **error)
{
	g_autoptr(FlMatcher) matcher = fl_request_new_matcher(request, error);
	bool backward = fl_request_get_flag(request, "backward");
	uint64_t next = backward ? INT64_MAX : 0;

	if (!matcher || !fl_request_get_number(request, "from", 0, INT64_MAX, &next, error))
		return false;

	uint64_t row = fl_rows_search(&request->rows, matcher, backward, SEARCH_BUDGET_US, &next);
	if (!fl_matcher_check(matcher, error))
		return false;

	g_auto(FlJson) json;
	fl_json_init(&json, request->out);
	fl_json_object(&json, NULL);
	put_row(&json, "row", row);
	put_row(&json, "next", next);
	fl_json_uint(&json, "total", request->rows.count);
	fl_json_end_line(&json);
	return true;
}

static const FlParam search_params[] = {
	{ "grep", "TEXT" }, { "regex" }, { "from", "ROW" }, { "backward" }, { 0 },
};
const FlQuery fl_query_search = { "search", NULL, search_params, .selects = true,
				  .run = run_search };
