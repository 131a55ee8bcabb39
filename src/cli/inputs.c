/* From the paths on a command line to a loaded workspace. */
#include "cli/cli.h"

#include "cli/fetch.h"
#include "client/access.h"
#include "formats/capture/capture.h"
#include "formats/formats.h"
#include "query/profile_info.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROGRESS_INTERVAL_US 250000

static bool is_stored(const char *path)
{
	struct stat status;

	/* The files of tracefs and /proc say that they are empty. */
	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

static FlInput *open_folder(const char *path, GError **error)
{
	char *absolute = access(path, R_OK | X_OK) ? NULL : realpath(path, NULL);

	if (!absolute) {
		fl_set_error(error, FL_ERROR_IO, "%s: %s", path, g_strerror(errno));
		return NULL;
	}

	g_autoptr(GBytes) nothing = g_bytes_new_static("", 0);
	FlInput *input = fl_input_new(nothing, path);
	input->path = absolute;
	input->is_folder = true;
	return input;
}

static FlInput *open_named(const char *path, GError **error)
{
	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		return open_folder(path, error);

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0) {
		fl_set_error(error, FL_ERROR_IO, "%s: %s", path, g_strerror(errno));
		return NULL;
	}

	FlInput *input = fl_input_open_fd(fd, path, error);
	close(fd);
	if (input && is_stored(path))
		input->path = realpath(path, NULL);
	return input;
}

FlInput *fl_cli_open_path(const char *path, GError **error)
{
	if (fl_is_url(path))
		return fl_cli_fetch(path, error);
	if (g_regex_match_simple("^[\\w.-]+:\\d+/debug/pprof/", path, 0, 0) && access(path, F_OK)) {
		g_autofree char *url = g_strconcat("http://", path, NULL);
		return fl_cli_fetch(url, error);
	}
	return strcmp(path, "-") == 0 ? fl_input_open_fd(STDIN_FILENO, "standard input", error)
				      : open_named(path, error);
}

FlInput *fl_cli_open_stored(const char *path, GError **error)
{
	if (access(path, F_OK) || is_stored(path) || g_file_test(path, G_FILE_TEST_IS_DIR))
		return open_named(path, error);
	fl_set_error(error, FL_ERROR_UNSUPPORTED, "%s: is empty, or is a pipe or a device", path);
	return NULL;
}

GPtrArray *fl_cli_new_inputs(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)fl_input_free);
}

bool fl_cli_add_input(GPtrArray *inputs, FlInput *input, GError **error)
{
	if (!input)
		return false;
	g_ptr_array_add(inputs, input);
	if (inputs->len > FL_MAX_FILES)
		return fl_fail(error, FL_ERROR_USAGE, "name from 1 to %d files", FL_MAX_FILES);
	return fl_format_check(input, error);
}

bool fl_cli_add_argument(GPtrArray *inputs, FlInput *input, GError **error)
{
	g_autoptr(GPtrArray) captures = input && input->is_folder && !fl_format_check(input, NULL)
						? fl_capture_list(input)
						: NULL;

	if (!captures || !captures->len)
		return fl_cli_add_input(inputs, input, error);

	g_autofree char *line = g_strdup_printf("%s: opening its %u capture%s", input->name,
						captures->len, captures->len == 1 ? "" : "s");
	fl_cli_print_message("", line);
	fl_input_free(input);
	for (guint i = 0; i < captures->len; i++)
		if (!fl_cli_add_input(inputs, open_folder(captures->pdata[i], error), error))
			return false;
	return true;
}

static bool open_paths(GPtrArray *inputs, GStrv paths, GError **error)
{
	for (char **path = paths; path && *path; path++)
		if (!fl_cli_add_argument(inputs, fl_cli_open_path(*path, error), error))
			return false;
	return true;
}

GPtrArray *fl_cli_open_inputs(const FlFileOptions *files, GError **error)
{
	g_autoptr(GPtrArray) inputs = fl_cli_new_inputs();

	if (!files->paths || !*files->paths || g_strv_length(files->paths) > FL_MAX_FILES) {
		fl_set_error(error, FL_ERROR_USAGE, "name from 1 to %d files; see %s --help",
			     FL_MAX_FILES, g_get_prgname());
		return NULL;
	}
	return open_paths(inputs, files->paths, error) &&
			       fl_cli_apply_shifts(inputs, files->shifts, error)
		       ? g_steal_pointer(&inputs)
		       : NULL;
}

bool fl_setting_init(FlSetting *setting, const FlFileOptions *files, GError **error)
{
	g_autoptr(FlInput) kallsyms = NULL;

	*setting = (FlSetting){ { g_strdup(files->symfs) }, .base_inputs = fl_cli_new_inputs() };
	if (files->symfs && !g_file_test(files->symfs, G_FILE_TEST_IS_DIR))
		return fl_fail(error, FL_ERROR_IO, "--symfs %s: is not a folder", files->symfs);
	if (files->kallsyms && !(kallsyms = fl_cli_open_path(files->kallsyms, error)))
		return false;
	if (kallsyms && kallsyms->is_folder)
		return fl_fail(error, FL_ERROR_IO, "--kallsyms %s: is a folder", files->kallsyms);
	setting->symbol_paths.kallsyms = kallsyms ? g_bytes_ref(kallsyms->bytes) : NULL;
	setting->source_roots =
		fl_source_roots_new((const char *const *)files->source_paths, error);
	return setting->source_roots && open_paths(setting->base_inputs, files->bases, error);
}

void fl_setting_clear(FlSetting *setting)
{
	g_free(setting->symbol_paths.symfs);
	g_bytes_unref(setting->symbol_paths.kallsyms);
	fl_source_roots_free(setting->source_roots);
	g_clear_pointer(&setting->base_inputs, g_ptr_array_unref);
}

typedef struct {
	const FlProgress *progress;
	GAsyncQueue *stop;
} Meter;

static void *show_progress(void *context)
{
	const Meter *meter = context;
	bool shown = false;

	for (; !g_async_queue_timeout_pop(meter->stop, PROGRESS_INTERVAL_US); shown = true)
		fprintf(stderr, "\rloading %3.0f%%", 100 * meter->progress->share);
	if (shown)
		fputs("\r            \r", stderr);
	return NULL;
}

static FlTrace *load(const GPtrArray *inputs, const FlSetting *setting, FlProgress *progress,
		     GError **error)
{
	for (guint i = 0; i < inputs->len; i++) {
		FlInput *input = inputs->pdata[i];
		input->symbol_paths = &setting->symbol_paths;
		input->purpose = setting->purpose;
	}

	g_autoptr(GAsyncQueue) stop = g_async_queue_new();
	Meter meter = { progress, stop };
	GThread *thread =
		isatty(STDERR_FILENO) ? g_thread_new("progress", show_progress, &meter) : NULL;
	g_autoptr(FlTrace) trace =
		fl_format_load((FlInput *const *)inputs->pdata, inputs->len, progress, error);

	g_async_queue_push(stop, &meter);
	if (thread)
		g_thread_join(thread);
	if (!trace || !fl_cli_check_shifts(trace, error))
		return NULL;
	fl_cli_print_warnings(trace->warnings);

	g_autoptr(GPtrArray) missing = fl_trace_describe_missing_symbols(trace);
	fl_cli_print_warnings(missing);
	return g_steal_pointer(&trace);
}

FlWorkspace *fl_cli_load(const GPtrArray *inputs, const FlSetting *setting, FlProgress *progress,
			 GError **error)
{
	g_autoptr(FlTrace) trace = load(inputs, setting, progress, error);
	FlTrace *base = NULL;

	if (!trace || (setting->base_inputs->len &&
		       !(base = load(setting->base_inputs, setting, &(FlProgress){ 0 }, error))))
		return NULL;
	return fl_workspace_new(g_steal_pointer(&trace),
				base ? fl_workspace_new(base, NULL, NULL) : NULL,
				setting->source_roots);
}
