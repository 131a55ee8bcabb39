/* `explain`: ranked findings. */
#include "query/queries.h"

#include "analysis/findings/findings.h"
#include "base/text.h"
#include "base/timetext.h"
#include "query/objects.h"

#include <inttypes.h>

#define DEFAULT_LIMIT 10
#define MAX_LEAST_NS INT64_C(1000000000000000)

static void put_finding(FlJson *json, const FlTrace *trace, const FlFinding *finding)
{
	fl_json_object(json, NULL);
	fl_json_string(json, "kind", finding->kind);
	fl_json_string(json, "text", finding->text);
	fl_json_time(json, "start_ns", finding->start_ns);
	fl_json_time(json, "end_ns", finding->end_ns);
	fl_json_uint(json, "count", finding->count);
	fl_json_int(json, "total_ns", finding->total_ns);
	fl_json_cpu_key(json, "cpu_key", finding->cpu);
	fl_json_array(json, "tasks");
	for (size_t i = 0; i < FL_FINDING_TASKS && finding->tasks[i]; i++)
		fl_json_task(json, NULL, trace, finding->tasks[i]);
	fl_json_end_array(json);
	fl_json_end_object(json);
}

static void write_json(FlRequest *request, const GArray *findings, guint shown)
{
	g_auto(FlJson) json;

	fl_json_init(&json, request->out);
	fl_json_object(&json, NULL);
	fl_json_array(&json, "findings");
	for (guint i = 0; i < shown; i++)
		put_finding(&json, request->trace, &g_array_index(findings, FlFinding, i));
	fl_json_end_array(&json);
	fl_json_uint(&json, "total", findings->len);
	fl_json_strings(&json, "warnings", request->warnings);
	fl_json_end_line(&json);
}

static void write_csv(FlRequest *request, const GArray *findings, guint shown)
{
	GString *out = g_string_append(request->out, "kind,text,start_ns,end_ns,count,total_ns\n");

	for (guint i = 0; i < shown; i++) {
		const FlFinding *finding = &g_array_index(findings, FlFinding, i);
		g_string_append_printf(out, "%s,", finding->kind);
		fl_append_csv(out, finding->text);
		g_string_append_printf(out, ",%" PRId64 ",%" PRId64 ",%" PRIu64 ",%" PRId64 "\n",
				       finding->start_ns, finding->end_ns, finding->count,
				       finding->total_ns);
	}
}

static void write_text(FlRequest *request, const GArray *findings, guint shown)
{
	GString *out = request->out;

	for (guint i = 0; i < shown; i++) {
		const FlFinding *finding = &g_array_index(findings, FlFinding, i);
		g_string_append_printf(out, "%2u. ", i + 1);
		fl_append_printable(out, finding->text, strlen(finding->text));
		fl_append_seconds(g_string_append(out, ".\n    --start "), finding->start_ns);
		fl_append_seconds(g_string_append(out, " --end "), finding->end_ns);

		const FlTask *task = finding->tasks[0];
		char key[FL_KEY_BYTES];
		if (task && (task->users || request->trace->file_count > 1))
			g_string_append_printf(out, " --task %s", fl_task_format_key(task, key));
		else if (task)
			g_string_append_printf(out, " --task %" PRId32, task->pid);
		g_string_append_c(out, '\n');
	}
	if (!findings->len)
		g_string_append(out, "Nothing stands out.\n");
	else if (shown < findings->len)
		g_string_append_printf(out, "%u more; -n 0 shows all.\n", findings->len - shown);
}

static bool run(FlRequest *request, GError **error)
{
	static void (*const writers[])(FlRequest *, const GArray *,
				       guint) = { [FL_OUTPUT_TEXT] = write_text,
						  [FL_OUTPUT_JSON] = write_json,
						  [FL_OUTPUT_CSV] = write_csv };
	const char *least = fl_request_get(request, "min");
	int64_t least_ns = FL_DEFAULT_LEAST_NS;
	uint64_t limit = DEFAULT_LIMIT;

	if (!fl_request_get_number(request, "limit", 0, INT64_MAX, &limit, error) ||
	    (least && !fl_parse_duration(least, &least_ns, error)))
		return false;
	if (least_ns <= 0 || least_ns > MAX_LEAST_NS)
		return fl_fail(error, FL_ERROR_USAGE, "min must be from 1ns to 1000000s");

	g_autoptr(GArray) findings = fl_find_findings(&request->rows, least_ns);
	fl_request_warn_of_missing_states(request);
	if (!request->rows.count && !request->selection->filter->tasks)
		g_ptr_array_add(request->warnings,
				g_strdup("there are no events in this range and selection"));
	writers[request->format](request, findings,
				 (guint)MIN(limit ? limit : G_MAXUINT, findings->len));
	return true;
}

static const FlParam params[] = {
	{ "min", "DURATION", "The shortest wait for a CPU that stands out; 10ms by default" },
	{ "limit", "N", "At most N findings; 10 by default, and 0 is all", .letter = 'n' },
	{ 0 },
};

const FlQuery fl_query_explain = { "explain", "Ranked findings: what was late, and why", params,
				   .selects = true, .run = run };
