#include "fleet/queries/reader.h"

#include "base/text.h"
#include "query/query_list.h"

static const FlParam range_params[] = {
	{ "start", "TIME",
	  "From this time: -1h, 2026-03-01 or RFC 3339; by default, from the first" },
	{ "end", "TIME", "Up to, but not including, this time" },
	{ 0 },
};

static const FlParam service_params[] = {
	{ "service", "NAME", "The service" },
	{ 0 },
};

static const FlParam sample_params[] = {
	{ "type", "TYPE", "The sample type; services lists them" },
	{ "unit", "UNIT", "Its unit, if it was sent in several" },
	{ "label", "KEY=VALUE", "Only samples with this label, or without it by KEY!=VALUE",
	  .repeats = true },
	{ 0 },
};

static const FlParam base_params[] = {
	{ "base-label", "KEY=VALUE", "Compare with this label, in place of others of its key",
	  .repeats = true },
	{ 0 },
};

static const FlParam series_params[] = {
	{ "step", "DURATION", "The length of a step, as 30s, 5m or 1d" },
	{ "by", "KEY", "A line for each value of this label" },
	{ "limit", "N", "At most N lines, and one for the rest; 20 by default, and 0 is all",
	  .letter = 'n' },
	{ 0 },
};

static const FlParam command_params[] = { { FL_WITH_WARNINGS }, { 0 } };

#define PROFILE_PARAMS service_params, sample_params, range_params, base_params, fl_profile_params

/* One with a file's query of its name also takes that query's parameters, and has its summary. */
static const struct {
	const char *name;
	bool (*run)(FlFleetReader *reader, FlRequest *request, GError **error);
	const FlParam *params[5];
	const char *summary;
} table[] = {
	{ "services",
	  fl_fleet_run_services,
	  { range_params },
	  "The services that a server has, and their sample types" },
	{ "labels",
	  fl_fleet_run_labels,
	  { service_params, sample_params, range_params },
	  "A stored service's labels and their values" },
	{ "series",
	  fl_fleet_run_series,
	  { service_params, sample_params, range_params, series_params },
	  "A stored service's totals over time" },
	{ "targets", fl_fleet_run_targets, { 0 }, "The health of a server's scrapes" },
	{ "top", fl_fleet_run_on_samples, { PROFILE_PARAMS } },
	{ "flame", fl_fleet_run_on_samples, { PROFILE_PARAMS } },
	{ "graph", fl_fleet_run_on_samples, { PROFILE_PARAMS } },
	{ "source", fl_fleet_run_on_samples, { PROFILE_PARAMS } },
	{ "explain", fl_fleet_run_on_samples, { PROFILE_PARAMS } },
	{ "convert", fl_fleet_run_on_samples, { PROFILE_PARAMS } },
	{ "profile",
	  fl_fleet_run_on_all_types,
	  { service_params, sample_params, range_params },
	  "A stored service's total of each sample type" },
	{ "requests", fl_fleet_run_on_spans, { range_params } },
	{ "request", fl_fleet_run_on_spans, { service_params, range_params } },
};

static FlQuery make_query(size_t index)
{
	const FlQuery *of_file = fl_query_find(table[index].name);
	FlQuery query = of_file ? *of_file : (FlQuery){ table[index].name };

	query.params = fl_params_join(table[index].params, G_N_ELEMENTS(table[index].params),
				      query.params, command_params);
	query.summary = table[index].summary ? table[index].summary : query.summary;
	query.selects = query.profiles = false;
	query.run = NULL;
	return query;
}

const FlQuery *const *fl_fleet_get_queries(void)
{
	static const FlQuery **list;

	return fl_query_list_make_once(&list, G_N_ELEMENTS(table), make_query);
}

const FlQuery *fl_fleet_find_query(const char *name)
{
	return fl_fleet_get_queries()[fl_query_list_find(fl_fleet_get_queries(), name)];
}

FlFleetReader *fl_fleet_reader_new(FlStore *store, const char *const *source_paths, GError **error)
{
	FlFleetReader reader = { store, fl_source_roots_new_confined(source_paths, error) };

	return reader.source_roots ? g_memdup2(&reader, sizeof(reader)) : NULL;
}

void fl_fleet_reader_free(FlFleetReader *reader)
{
	if (reader)
		fl_source_roots_free(reader->source_roots);
	g_free(reader);
}

static void prepend_warnings(FlRequest *request)
{
	g_autoptr(GString) lines = g_string_new(NULL);

	for (guint i = 0; i < request->warnings->len; i++) {
		const char *warning = request->warnings->pdata[i];
		fl_append_printable(lines, warning, strlen(warning));
		g_string_append_c(lines, '\n');
	}
	g_string_prepend(request->out, g_string_append_c(lines, '\n')->str);
}

bool fl_fleet_check_request(const FlRequest *request, GError **error)
{
	return request->query->draws || request->format != FL_OUTPUT_SVG ||
	       fl_fail(error, FL_ERROR_USAGE, "%s does not answer in SVG", request->query->name);
}

bool fl_fleet_end_request(FlRequest *request, bool is_answered, GError **error)
{
	/* Damage in the store is no fault of the request. */
	if (!is_answered && error && g_error_matches(*error, FL_ERROR, FL_ERROR_CORRUPT))
		(*error)->code = FL_ERROR_IO;
	if (is_answered && fl_request_get_flag(request, FL_WITH_WARNINGS))
		prepend_warnings(request);
	return is_answered;
}

bool fl_fleet_reader_run(FlFleetReader *reader, FlRequest *request, GError **error)
{
	size_t index = fl_query_list_find(fl_fleet_get_queries(), request->query->name);

	g_assert(index < G_N_ELEMENTS(table));
	return fl_fleet_check_request(request, error) &&
	       fl_fleet_end_request(request, table[index].run(reader, request, error), error);
}
