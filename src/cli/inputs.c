/* From the paths on a command line to a loaded workspace. */
#include "cli/cli.h"

#include "formats/formats.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define MAX_FILES 256
#define PROGRESS_INTERVAL_US 250000

static FlInput *open_path(const char *path, GError **error)
{
	if (strcmp(path, "-") == 0)
		return fl_input_open_fd(STDIN_FILENO, "standard input", error);

	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0) {
		fl_set_error(error, FL_ERROR_IO, "%s: %s", path, g_strerror(errno));
		return NULL;
	}

	FlInput *input = fl_input_open_fd(fd, path, error);
	close(fd);
	return input;
}

GPtrArray *fl_cli_open_inputs(const char *summary, const GOptionEntry *options, GStrv *args,
			      GError **error)
{
	g_autofree char *program = g_strconcat("flameline ", (*args)[0], NULL);
	g_autoptr(GOptionContext) context = g_option_context_new("FILE...");
	g_auto(GStrv) paths = NULL;
	const GOptionEntry files[] = {
		{ G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, (void *)&paths }, { 0 }
	};

	g_set_prgname(program);
	g_option_context_set_summary(context, summary);
	g_option_context_add_main_entries(context, options, NULL);
	g_option_context_add_main_entries(context, files, NULL);
	if (!g_option_context_parse_strv(context, args, error))
		return NULL;
	if (!paths || g_strv_length(paths) > MAX_FILES) {
		fl_set_error(error, FL_ERROR_USAGE, "name from 1 to %d files; see %s --help",
			     MAX_FILES, program);
		return NULL;
	}

	g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func((GDestroyNotify)fl_input_free);
	for (char **path = paths; *path; path++) {
		FlInput *input = open_path(*path, error);
		g_ptr_array_add(inputs, input);
		if (!input || !fl_format_check(input, error))
			return NULL;
	}
	return g_steal_pointer(&inputs);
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
	FlTrace *trace =
		fl_format_load((FlInput *const *)inputs->pdata, inputs->len, progress, error);

	g_async_queue_push(stop, &meter);
	if (thread)
		g_thread_join(thread);
	if (!trace)
		return NULL;
	fl_cli_print_warnings(trace->warnings);
	return fl_workspace_new(trace);
}
