/* The kernel's own histograms, as `latency` shows them. */
#include "query/latency.h"

#include "base/text.h"
#include "model/hist.h"

#include <inttypes.h>

#define MAX_PADDED_BYTES 60

typedef struct {
	const FlSource *source;
	const FlHist *hist;
} Entry;

static GArray *list_histograms(const FlTrace *trace)
{
	GArray *entries = g_array_new(FALSE, FALSE, sizeof(Entry));

	for (uint32_t file = 0; file < trace->file_count; file++) {
		const FlSource *source = trace->files[file].source;
		for (guint i = 0; source->histograms && i < source->histograms->len; i++)
			g_array_append_vals(entries,
					    &(Entry){ source, source->histograms->pdata[i] }, 1);
	}
	return entries;
}

bool fl_trace_has_histograms(const FlTrace *trace)
{
	g_autoptr(GArray) entries = list_histograms(trace);

	return entries->len > 0;
}

static void put_row(FlJson *json, const FlHist *hist, const FlHistRow *row)
{
	fl_json_object(json, NULL);
	fl_json_array(json, "keys");
	for (const FlHistKey *key = row->keys; key != row->keys + hist->keys->len; key++) {
		fl_json_object(json, NULL);
		fl_json_string(json, "text", key->text);
		if (key->is_range) {
			fl_json_uint(json, "low", key->low);
			fl_json_uint(json, "high", key->high);
		}
		fl_json_end_object(json);
	}
	fl_json_end_array(json);
	fl_json_array(json, "values");
	for (guint i = 0; i < hist->values->len; i++)
		fl_json_uint(json, NULL, row->values[i]);
	fl_json_end_array(json);
	fl_json_end_object(json);
}

void fl_json_histograms(FlJson *json, const char *key, const FlTrace *trace)
{
	g_autoptr(GArray) entries = list_histograms(trace);

	fl_json_array(json, key);
	for (guint i = 0; i < entries->len; i++) {
		const FlHist *hist = g_array_index(entries, Entry, i).hist;
		fl_json_object(json, NULL);
		fl_json_string(json, "file", g_array_index(entries, Entry, i).source->name);
		fl_json_string(json, "trigger", hist->trigger);
		fl_json_strings(json, "keys", hist->keys);
		fl_json_strings(json, "values", hist->values);
		fl_json_uint(json, "hits", hist->hits);
		fl_json_uint(json, "dropped", hist->dropped);
		fl_json_array(json, "rows");
		for (guint j = 0; j < hist->rows->len; j++)
			put_row(json, hist, &g_array_index(hist->rows, FlHistRow, j));
		fl_json_end_array(json);
		fl_json_end_object(json);
	}
	fl_json_end_array(json);
}

static void append_cell(GString *out, const char *text, size_t width)
{
	g_string_append_printf(out, "%*s", 2 + (int)(width - MIN(strlen(text), width)), "");
	fl_append_printable(out, text, strlen(text));
}

static void append_table(GString *out, const FlHist *hist)
{
	const FlHistRow *rows = (void *)hist->rows->data;
	size_t widths[FL_MAX_HIST_KEYS] = { 0 };
	uint64_t most = 0;

	for (guint key = 0; key < hist->keys->len; key++) {
		widths[key] = strlen(hist->keys->pdata[key]);
		for (guint i = 0; i < hist->rows->len; i++)
			widths[key] = MAX(widths[key], strlen(rows[i].keys[key].text));
		widths[key] = MIN(widths[key], MAX_PADDED_BYTES);
		append_cell(out, hist->keys->pdata[key], widths[key]);
	}
	for (guint value = 0; value < hist->values->len; value++)
		append_cell(out, hist->values->pdata[value], 12);
	g_string_append_c(out, '\n');
	for (guint i = 0; i < hist->rows->len; i++)
		most = MAX(most, rows[i].values[0]);
	for (guint i = 0; i < hist->rows->len; i++) {
		for (guint key = 0; key < hist->keys->len; key++)
			append_cell(out, rows[i].keys[key].text, widths[key]);
		for (guint value = 0; value < hist->values->len; value++)
			g_string_append_printf(out, "  %12" PRIu64, rows[i].values[value]);
		fl_latency_append_bar(out, rows[i].values[0], most);
	}
}

void fl_histograms_write_text(GString *out, const FlTrace *trace)
{
	g_autoptr(GArray) entries = list_histograms(trace);

	for (guint i = 0; i < entries->len; i++) {
		const FlHist *hist = g_array_index(entries, Entry, i).hist;
		fl_append_printable(g_string_append(out, out->len ? "\n" : ""), hist->trigger,
				    strlen(hist->trigger));
		g_string_append_printf(out, "\nHits: %" PRIu64 ". Dropped: %" PRIu64 ".\n",
				       hist->hits, hist->dropped);
		append_table(out, hist);
	}
}

void fl_histograms_write_csv(GString *out, const FlTrace *trace)
{
	g_autoptr(GArray) entries = list_histograms(trace);
	g_autoptr(GString) keys = g_string_new(NULL);

	g_string_append(out, "histogram,keys,name,value\n");
	for (guint i = 0; i < entries->len; i++) {
		const FlHist *hist = g_array_index(entries, Entry, i).hist;
		for (guint j = 0; j < hist->rows->len; j++) {
			const FlHistRow *row = &g_array_index(hist->rows, FlHistRow, j);
			g_string_truncate(keys, 0);
			for (guint key = 0; key < hist->keys->len; key++)
				g_string_append_printf(keys, "%s%s=%s", key ? " " : "",
						       (char *)hist->keys->pdata[key],
						       row->keys[key].text);
			for (guint value = 0; value < hist->values->len; value++) {
				g_string_append_printf(out, "%u,", i + 1);
				fl_append_csv(out, keys->str);
				fl_append_csv(g_string_append_c(out, ','),
					      hist->values->pdata[value]);
				g_string_append_printf(out, ",%" PRIu64 "\n", row->values[value]);
			}
		}
	}
}
