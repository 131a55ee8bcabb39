/*
 * A histogram is a "# trigger info:" line, rows of "{ KEY: TEXT, ... } VALUE: N ...", and totals.
 * Text keys are not quoted, so a row is split where the next key's name appears. A stack as a key
 * takes several lines.
 */
#include "formats/hist/hist.h"

#include "base/error.h"
#include "model/hist.h"

#include <inttypes.h>

#define MAX_FILE_MIB 64
#define MAX_ROWS 500000
#define MAX_HISTOGRAMS 1024
#define MAX_TRIGGER_BYTES 8192
#define HEAD_BYTES 4096
#define TRIGGER_INFO "# trigger info:"

typedef struct {
	FlSource *source;
	FlHist *hist; /* the one being read */
	GStrv values; /* as its trigger declares them */
	GString *row; /* the lines so far of a row's keys */
	size_t rows;
	bool has_totals;
} Parser;

bool fl_hist_recognise(const FlInput *input)
{
	size_t size;
	const char *data = g_bytes_get_data(input->bytes, &size);
	g_autofree char *head = g_strndup(data, MIN(size, HEAD_BYTES));
	const char *info = strstr(head, TRIGGER_INFO " hist:");

	return info && (info == head || info[-1] == '\n') && !strstr(head, "# tracer:");
}

static void clear_row(void *data)
{
	for (size_t i = 0; i < FL_MAX_HIST_KEYS; i++)
		g_free(((FlHistRow *)data)->keys[i].text);
}

static void free_hist(void *data)
{
	FlHist *hist = data;

	g_free(hist->trigger);
	g_ptr_array_unref(hist->keys);
	g_ptr_array_unref(hist->values);
	g_array_unref(hist->rows);
	g_free(hist);
}

/* The items of "keys=" or "vals=", with their modifiers. */
static GStrv split_setting(const char *trigger, const char *prefix)
{
	g_auto(GStrv) settings = g_strsplit_set(trigger, ": ", -1);
	char **setting = settings;

	while (*setting && !g_str_has_prefix(*setting, prefix))
		setting++;
	return g_strsplit(*setting ? *setting + strlen(prefix) : "", ",", FL_MAX_HIST_KEYS + 1);
}

static void end_hist(Parser *parser)
{
	if (parser->hist && !parser->has_totals)
		fl_source_warn(parser->source, "histogram %u is cut off before its totals",
			       parser->source->histograms->len);
	g_clear_pointer(&parser->values, g_strfreev);
	g_string_truncate(parser->row, 0);
	parser->has_totals = false;
}

static bool begin_hist(Parser *parser, char *trigger, GError **error)
{
	if (strlen(trigger) > MAX_TRIGGER_BYTES)
		return fl_fail(error, FL_ERROR_LIMIT, "a trigger of over %d bytes",
			       MAX_TRIGGER_BYTES);

	FlHist *hist = g_new(FlHist, 1);
	end_hist(parser);
	*hist = (FlHist){ g_strdup(g_strstrip(trigger)), g_ptr_array_new_with_free_func(g_free),
			  g_ptr_array_new_with_free_func(g_free),
			  g_array_new(FALSE, FALSE, sizeof(FlHistRow)) };
	g_array_set_clear_func(hist->rows, clear_row);
	g_ptr_array_add(parser->source->histograms, parser->hist = hist);
	parser->values = split_setting(trigger, "vals=");

	g_auto(GStrv) keys = split_setting(trigger, "keys=");
	for (char **key = keys; *key; key++)
		g_ptr_array_add(hist->keys, g_strndup(*key, strcspn(*key, ".=")));
	if (!hist->keys->len || hist->keys->len > FL_MAX_HIST_KEYS)
		return fl_fail(error, FL_ERROR_CORRUPT, "expected 1 to %d keys in the trigger",
			       FL_MAX_HIST_KEYS);
	return parser->source->histograms->len <= MAX_HISTOGRAMS ||
	       fl_fail(error, FL_ERROR_LIMIT, "more than %d histograms", MAX_HISTOGRAMS);
}

static bool parse_number(const char *text, unsigned base, uint64_t most, uint64_t *number)
{
	return g_ascii_string_to_unsigned(text, base, 0, most, number, NULL);
}

static FlHistKey read_key(char *text)
{
	FlHistKey key = { 0 };
	uint64_t power;

	g_strstrip(text);
	if (g_str_has_prefix(text, "~ 2^") && parse_number(text + 4, 10, 63, &power)) {
		/* The kernel rounds up: 2^7 holds 65 to 128. */
		key = (FlHistKey){ NULL, true, power ? (UINT64_C(1) << (power - 1)) + 1 : 0,
				   UINT64_C(1) << power };
	} else if (g_str_has_prefix(text, "~ ")) {
		g_auto(GStrv) ends = g_strsplit(text + 2, "-", 2);
		key.is_range = g_strv_length(ends) == 2 &&
			       parse_number(ends[0], 10, UINT64_MAX, &key.low) &&
			       parse_number(ends[1], 10, UINT64_MAX, &key.high);
	}
	if (key.is_range) {
		key.text = g_strdup_printf("%" PRIu64 "-%" PRIu64, key.low, key.high);
		return key;
	}

	/* Columns are padded, also within a key such as "bash     [  1234]". */
	char *out = key.text = g_strdup(text);
	for (const char *in = text; *in; in++)
		if (*in != ' ' || (in[1] != ' ' && out[-1] != '['))
			*out++ = *in;
	*out = '\0';
	return key;
}

static bool read_keys(const FlHist *hist, char *text, FlHistRow *row)
{
	for (guint i = 0; i < hist->keys->len; i++) {
		char *colon = strchr(text, ':');
		if (!colon)
			return false;
		if (i + 1 < hist->keys->len) {
			g_autofree char *next = g_strconcat(", ", hist->keys->pdata[i + 1], NULL);
			text = strstr(colon, next);
			if (!text)
				return false;
			*text++ = '\0';
		}
		row->keys[i] = read_key(colon + 1);
	}
	return true;
}

/* Values shown as a share or as a graph have no number, and are left out. */
static bool read_values(const Parser *parser, char *text, FlHistRow *row)
{
	FlHist *hist = parser->hist;
	const char *name = "";
	guint count = 0;

	for (char *rest, *word = strtok_r(text, " \t", &rest); word && count < FL_MAX_HIST_VALUES;
	     name = word, word = strtok_r(NULL, " \t", &rest)) {
		if (!g_str_has_suffix(name, ":"))
			continue;

		g_autofree char *bare = g_strndup(name, strlen(name) - 1);
		g_autofree char *hex = g_strconcat(bare, ".hex", NULL);
		if (!parse_number(word,
				  g_strv_contains((const char **)parser->values, hex) ? 16 : 10,
				  UINT64_MAX, &row->values[count]))
			continue;
		if (!hist->rows->len)
			g_ptr_array_add(hist->values, g_steal_pointer(&bare));
		count++;
	}
	return count == hist->values->len;
}

static bool read_row_line(Parser *parser, char *line, GError **error)
{
	char *brace = strrchr(line, '}');
	FlHistRow row = { 0 };

	g_string_append_len(parser->row, line, brace ? brace - line : -1);
	if (!brace) {
		g_string_append(parser->row, g_str_has_suffix(line, ":") ? " " : "; ");
		return true;
	}
	if (g_str_has_suffix(parser->row->str, "; "))
		g_string_truncate(parser->row, parser->row->len - 2);

	bool readable = read_keys(parser->hist, parser->row->str, &row) &&
			read_values(parser, brace + 1, &row);
	g_array_append_val(parser->hist->rows, row);
	g_string_truncate(parser->row, 0);
	if (parser->hist->values->len && strcmp(parser->hist->values->pdata[0], "hitcount") == 0)
		parser->hist->hits += row.values[0];
	if (!readable)
		return fl_fail(error, FL_ERROR_CORRUPT,
			       "expected a row with the keys and values of its trigger");
	return ++parser->rows <= MAX_ROWS ||
	       fl_fail(error, FL_ERROR_LIMIT, "more than %d rows", MAX_ROWS);
}

static bool read_line(Parser *parser, char *line, GError **error)
{
	if (g_str_has_prefix(line, TRIGGER_INFO))
		return begin_hist(parser, line + strlen(TRIGGER_INFO), error);
	if (!parser->hist)
		return true;
	if (!parser->has_totals && (*line == '{' || parser->row->len))
		return read_row_line(parser, line, error);

	bool is_hits = g_str_has_prefix(line, "Hits:");
	if (!is_hits && !g_str_has_prefix(line, "Dropped:"))
		return true;
	parser->has_totals = true;
	return parse_number(g_strchug(strchr(line, ':') + 1), 10, UINT64_MAX,
			    is_hits ? &parser->hist->hits : &parser->hist->dropped) ||
	       fl_fail(error, FL_ERROR_CORRUPT, "expected a total");
}

static void clear(FlSource *source)
{
	g_ptr_array_unref(source->histograms);
}

FlSource *fl_hist_open(const FlInput *input, FlProgress *progress G_GNUC_UNUSED, GError **error)
{
	static const FlSourceOps ops = { .clear = clear };
	size_t size, number = 0;
	const char *data = g_bytes_get_data(input->bytes, &size);

	if (size > (size_t)MAX_FILE_MIB << 20) {
		fl_set_error(error, FL_ERROR_LIMIT, "a hist file of over %d MiB", MAX_FILE_MIB);
		return NULL;
	}

	g_autoptr(FlSource) source =
		fl_source_new(sizeof(FlSource), &ops, "hist", input->name, input->bytes);
	g_autoptr(GString) row = g_string_new(NULL);
	g_autofree char *text = g_strndup(data, size);
	Parser parser = { source, .row = row };
	bool ok = true;

	source->histograms = g_ptr_array_new_with_free_func(free_hist);
	for (char *rest = text; ok && rest; number++) {
		char *line = strsep(&rest, "\n");
		/* A row that the file's end cuts short could hold half a number. */
		ok = (!rest && *line == '{') || read_line(&parser, g_strstrip(line), error);
	}
	end_hist(&parser);
	if (!ok) {
		g_prefix_error(error, "line %zu: ", number);
		return NULL;
	}
	return g_steal_pointer(&source);
}
