/* Any query as a command: its parameters become options, and its answer goes to standard output. */
#include "cli/cli.h"

#include <errno.h>
#include <stdio.h>

#define MAX_PARAMS 48
#define MAX_FILE_TEXT_BYTES 65536

typedef struct {
	const FlParam *param;
	gboolean flag;
	GStrv values;
} Option;

typedef struct {
	size_t count;
	Option options[MAX_PARAMS];
	GOptionEntry entries[MAX_PARAMS + 3];
} Options;

static void clear_options(Options *options)
{
	for (size_t i = 0; i < options->count; i++)
		g_strfreev(options->options[i].values);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, clear_options)

/* Values are taken as file names are, byte for byte, because a task's name need not be UTF-8. */
static void add_params(Options *options, const FlParam *params)
{
	for (const FlParam *param = params; param && param->name; param++) {
		g_assert(options->count < MAX_PARAMS);
		Option *option = &options->options[options->count];
		option->param = param;
		options->entries[options->count++] = (GOptionEntry){
			param->name,
			param->letter,
			.arg = param->value ? G_OPTION_ARG_FILENAME_ARRAY : G_OPTION_ARG_NONE,
			.arg_data = param->value ? (void *)&option->values : &option->flag,
			.description = param->help,
			.arg_description = param->value,
		};
	}
}

static bool add_file_text(FlRequest *request, const char *name, const char *path, GError **error)
{
	g_autofree char *text = g_malloc0(MAX_FILE_TEXT_BYTES + 2);
	FILE *file = fopen(path, "re");
	size_t size = file ? fread(text, 1, MAX_FILE_TEXT_BYTES + 1, file) : 0;
	int cause = !file || ferror(file) ? errno : 0;

	if (file)
		fclose(file);
	if (cause)
		return fl_fail(error, FL_ERROR_IO, "%s: %s", path, g_strerror(cause));
	if (size > MAX_FILE_TEXT_BYTES || strlen(text) != size)
		return fl_fail(error, FL_ERROR_LIMIT, "%s: expected UTF-8 text of at most %d bytes",
			       path, MAX_FILE_TEXT_BYTES);
	return fl_request_add(request, name, text, error);
}

static bool fill_request(FlRequest *request, const Options *options, GError **error)
{
	for (const Option *option = options->options; option != options->options + options->count;
	     option++) {
		if (option->flag && !fl_request_add(request, option->param->name, "true", error))
			return false;
		for (char **value = option->values; value && *value; value++)
			if (!(option->param->is_file_text ? add_file_text : fl_request_add)(
				    request, option->param->name, *value, error))
				return false;
	}
	return true;
}

static bool write_out(GString *out, GError **error)
{
	if (fwrite(out->str, 1, out->len, stdout) != out->len || fflush(stdout))
		return fl_fail(error, FL_ERROR_IO, "cannot write the output: %s",
			       g_strerror(errno));
	g_string_truncate(out, 0);
	return true;
}

bool fl_cli_report(const FlQuery *query, GStrv *args, GError **error)
{
	g_auto(Options) options = { 0 };
	gboolean json = FALSE, csv = FALSE;

	add_params(&options, query->params);
	add_params(&options, query->selects ? fl_selection_params : NULL);
	options.entries[options.count] =
		(GOptionEntry){ "json", .arg_data = &json, .description = "Write JSON" };
	options.entries[options.count + 1] =
		(GOptionEntry){ "csv", .arg_data = &csv, .description = "Write CSV" };

	g_autoptr(GPtrArray) inputs =
		fl_cli_open_inputs(query->summary, options.entries, args, error);
	if (!inputs)
		return false;
	if (json && csv)
		return fl_fail(error, FL_ERROR_USAGE, "choose one of --json and --csv");

	g_autoptr(FlWorkspace) workspace = NULL;
	g_autoptr(FlRequest) request =
		fl_request_new(query, json ? FL_OUTPUT_JSON : FL_OUTPUT_TEXT);
	if (csv)
		request->format = FL_OUTPUT_CSV;
	request->flush = write_out;
	if (!fill_request(request, &options, error) ||
	    !(workspace = fl_cli_load(inputs, &(FlProgress){ 0 }, error)) ||
	    !fl_query_run(request, workspace, error))
		return false;
	fl_cli_print_warnings(request->warnings);
	return write_out(request->out, error);
}
