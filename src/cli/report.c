/* Any query as a command: its parameters become options. */
#include "cli/cli.h"

#include "cli/output.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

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
	GOptionEntry entries[MAX_PARAMS + 4];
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
			param->help ? G_OPTION_FLAG_NONE : G_OPTION_FLAG_HIDDEN,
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

/* The operand is the first word, unless that names a file and the last does not. */
static bool take_operand(FlRequest *request, GStrv paths, GError **error)
{
	const char *name = request->query->operand;
	guint count = paths ? g_strv_length(paths) : 0;

	if (!name)
		return true;
	if (count < 2)
		return fl_fail(error, FL_ERROR_USAGE, "name a %s and then files; see %s --help",
			       name, g_get_prgname());

	guint at = access(paths[0], F_OK) == 0 && access(paths[count - 1], F_OK) &&
				   !strstr(paths[count - 1], "://") &&
				   strcmp(paths[count - 1], "-") != 0
			   ? count - 1
			   : 0;
	g_autofree char *operand = paths[at];
	memmove((void *)&paths[at], (void *)&paths[at + 1], (count - at) * sizeof(*paths));
	return fl_request_add(request, name, operand, error);
}

static bool take_only_operand(FlRequest *request, GStrv words, GError **error)
{
	const char *name = request->query->operand;
	guint count = words ? g_strv_length(words) : 0,
	      wanted = name && !fl_request_get(request, name);

	if (count > wanted)
		return fl_fail(error, FL_ERROR_USAGE,
			       "a command that asks a server takes no file, as \"%s\"",
			       words[wanted]);
	if (count < wanted)
		return fl_fail(error, FL_ERROR_USAGE, "name the %s; see %s --help", name,
			       g_get_prgname());
	return !count || fl_request_add(request, name, words[0], error);
}

bool fl_cli_parse_request(FlRequest *request, GStrv *args, FlFileOptions *files, char **path,
			  GError **error)
{
	const FlQuery *query = request->query;
	g_auto(Options) options = { 0 };
	gboolean json = FALSE, csv = FALSE;

	add_params(&options, query->params);
	add_params(&options, query->profiles ? fl_profile_params : NULL);
	add_params(&options, query->selects ? fl_selection_params : NULL);

	GOptionEntry *entry = &options.entries[options.count];
	*entry++ = (GOptionEntry){ "output",
				   'o',
				   0,
				   G_OPTION_ARG_FILENAME,
				   (void *)path,
				   query->draws ? "Write to this file: SVG, unless --json or --csv"
						: "Write to this file",
				   "FILE" };
	if (!query->exports) {
		*entry++ = (GOptionEntry){ "json", .arg_data = &json, .description = "Write JSON" };
		*entry = (GOptionEntry){ "csv", .arg_data = &csv, .description = "Write CSV" };
	}
	if (!fl_cli_parse(query, options.entries, args, files, error))
		return false;
	if (json && csv)
		return fl_fail(error, FL_ERROR_USAGE, "choose one of --json and --csv");
	if (json || csv)
		request->format = json ? FL_OUTPUT_JSON : FL_OUTPUT_CSV;
	else if (*path && query->draws)
		request->format = FL_OUTPUT_SVG;
	return fill_request(request, &options, error) &&
	       (files->is_remote ? take_only_operand : take_operand)(request, files->paths, error);
}

static FlPurpose find_purpose(const FlRequest *request)
{
	static const char *const of_profiles[] = { "top",    "flame",	"graph",
						   "source", "heatmap", NULL };
	const char *name = request->query->name;
	const char *format = strcmp(name, "convert") == 0 ? fl_request_get(request, "to") : NULL;

	if (format ? g_ascii_strcasecmp(format, "trace-event") != 0
		   : g_strv_contains(of_profiles, name))
		return FL_FOR_PROFILES;
	return strcmp(name, "latency") == 0 ? FL_FOR_EVENTS : FL_FOR_ANYTHING;
}

bool fl_cli_report(const FlQuery *query, GStrv *args, GError **error)
{
	g_auto(FlFileOptions) files = { 0 };
	g_auto(FlSetting) setting = { 0 };
	g_autoptr(GPtrArray) inputs = NULL;
	g_autoptr(FlWorkspace) workspace = NULL;
	g_autoptr(FlRequest) request = fl_request_new(query, FL_OUTPUT_TEXT);
	g_autofree char *path = NULL;

	if (!fl_cli_parse_request(request, args, &files, &path, error) ||
	    !(inputs = fl_cli_open_inputs(&files, error)) ||
	    !fl_setting_init(&setting, &files, error))
		return false;
	setting.purpose = find_purpose(request);
	workspace = fl_cli_load(inputs, &setting, &(FlProgress){ 0 }, error);
	if (!workspace)
		return false;

	g_auto(FlOutput) output = { path };
	request->flush = fl_output_write;
	request->flush_context = &output;
	if (!fl_query_run(request, workspace, error))
		return false;
	fl_cli_print_warnings(request->warnings);
	return fl_output_write(&output, request->out, error) && fl_output_finish(&output, error);
}
