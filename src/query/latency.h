/* The writers of `latency`'s answer. docs/latency.md lists the keys and columns. */
#pragma once
#include "analysis/latency/summary.h"
#include "query/json.h"
#include "query/query.h"

typedef enum {
	FL_TABLE_BUCKETS,
	FL_TABLE_GROUPS,
	FL_TABLE_WORST,
	FL_TABLE_TIME,
} FlLatencyTable;

void fl_latency_write_json(FlRequest *request, const FlLatencySummary *summary);
void fl_latency_write_text(GString *out, const FlLatencySummary *summary);
void fl_latency_write_csv(GString *out, const FlLatencySummary *summary, FlLatencyTable table);
/* Ends a line of text with a bar for @count, where @most is the longest. */
void fl_latency_append_bar(GString *out, uint64_t count, uint64_t most);

/* The kernel's own histograms, in all files. */
bool fl_trace_has_histograms(const FlTrace *trace);
void fl_json_histograms(FlJson *json, const char *key, const FlTrace *trace);
void fl_histograms_write_text(GString *out, const FlTrace *trace);
void fl_histograms_write_csv(GString *out, const FlTrace *trace);
