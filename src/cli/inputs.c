/* From the paths on a command line to a loaded workspace. */
#include "cli/cli.h"

#include "formats/formats.h"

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

static FlInput *open_named(const char *path, GError **error)
{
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
	return strcmp(path, "-") == 0 ? fl_input_open_fd(STDIN_FILENO, "standard input", error)
				      : open_named(path, error);
}

FlInput *fl_cli_open_stored(const char *path, GError **error)
{
	if (access(path, F_OK) || is_stored(path))
		return open_named(path, error);
	fl_set_error(error, FL_ERROR_UNSUPPORTED,
		     "%s: is empty, or is a folder, a pipe or a device", path);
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

void fl_file_options_clear(FlFileOptions *files)
{
	g_strfreev(files->paths);
	g_strfreev(files->shifts);
}

bool fl_cli_parse(const char *summary, const GOptionEntry *options, GStrv *args,
		  FlFileOptions *files, GError **error)
{
	g_autofree char *program = g_strconcat("flameline ", (*args)[0], NULL);
	g_autoptr(GOptionContext) context = g_option_context_new("FILE...");
	const GOptionEntry shared[] = {
		{ "shift", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&files->shifts,
		  "Add an offset to a file's times; FILE is a name, or a position from 0",
		  "FILE=DURATION" },
		{ G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&files->paths },
		{ 0 },
	};

	g_set_prgname(program);
	g_option_context_set_summary(context, summary);
	g_option_context_add_main_entries(context, options, NULL);
	g_option_context_add_main_entries(context, shared, NULL);
	return g_option_context_parse_strv(context, args, error);
}

GPtrArray *fl_cli_open_inputs(const char *summary, const GOptionEntry *options, GStrv *args,
			      GError **error)
{
	g_auto(FlFileOptions) files = { 0 };
	g_autoptr(GPtrArray) inputs = fl_cli_new_inputs();

	if (!fl_cli_parse(summary, options, args, &files, error))
		return NULL;
	if (!files.paths || g_strv_length(files.paths) > FL_MAX_FILES) {
		fl_set_error(error, FL_ERROR_USAGE, "name from 1 to %d files; see %s --help",
			     FL_MAX_FILES, g_get_prgname());
		return NULL;
	}
	for (char **path = files.paths; *path; path++)
		if (!fl_cli_add_input(inputs, fl_cli_open_path(*path, error), error))
			return NULL;
	return fl_cli_apply_shifts(inputs, files.shifts, error) ? g_steal_pointer(&inputs) : NULL;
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

FlWorkspace *fl_cli_load(const GPtrArray *inputs, FlProgress *progress, GError **error)
{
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
	return fl_workspace_new(g_steal_pointer(&trace));
}
