/* `view`: serves the page from the start, so that it can show how far loading has come. */
#include "cli/cli.h"

#include "base/input.h"
#include "web/viewer.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void open_browser(const char *url)
{
	g_autoptr(GError) error = NULL;
	char *command[] = { "xdg-open", (char *)url, NULL };

	if (!g_getenv("DISPLAY") && !g_getenv("WAYLAND_DISPLAY") && !g_getenv("BROWSER"))
		return;
	if (!g_spawn_async(NULL, command, NULL,
			   G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL |
				   G_SPAWN_STDERR_TO_DEV_NULL,
			   NULL, NULL, NULL, &error))
		fl_cli_print_message("warning: cannot open a browser: ", error->message);
}

/* Nothing needs saving, and a request that is still running should not hold up the exit. */
static void exit_at_once(int signal_number G_GNUC_UNUSED)
{
	_exit(FL_EXIT_DONE);
}

bool fl_cli_view(GStrv *args, GError **error)
{
	int64_t started_us = g_get_monotonic_time();
	gboolean no_browser = FALSE;
	int port = 0;
	const GOptionEntry options[] = {
		{ "port", 0, 0, G_OPTION_ARG_INT, &port, "Listen on this port; 0 is any free one",
		  "N" },
		{ "no-browser", 0, 0, G_OPTION_ARG_NONE, &no_browser, "Only print the URL" },
		{ 0 },
	};
	g_autoptr(GPtrArray) inputs =
		fl_cli_open_inputs("Open the timeline in a browser", options, args, error);

	if (!inputs)
		return false;
	if (port < 0 || port > UINT16_MAX)
		return fl_fail(error, FL_ERROR_USAGE, "the port must be from 0 to %d", UINT16_MAX);

	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < inputs->len; i++)
		g_ptr_array_add(names, g_path_get_basename(((FlInput *)inputs->pdata[i])->name));
	FlViewer viewer = { names };
	g_autoptr(FlServer) server =
		fl_server_start((uint16_t)port, fl_viewer_route, &viewer, error);
	if (!server)
		return false;

	signal(SIGINT, exit_at_once);
	signal(SIGTERM, exit_at_once);
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts(fl_server_get_url(server));
	if (!no_browser)
		open_browser(fl_server_get_url(server));
	/* Whoever wanted only the URL may have closed the pipe. */
	signal(SIGPIPE, SIG_IGN);

	viewer.workspace = fl_cli_load(inputs, &viewer.progress, error);
	if (!viewer.workspace)
		return false;
	printf("ready: %" PRIu64 " events in %.2f s; Ctrl-C to quit\n",
	       fl_workspace_get_trace(viewer.workspace)->events,
	       (double)(g_get_monotonic_time() - started_us) / G_USEC_PER_SEC);
	for (;;)
		pause();
}
