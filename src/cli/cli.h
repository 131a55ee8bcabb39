/* What the commands share. They alone turn paths into inputs, print, and choose the exit status. */
#pragma once
#include "base/progress.h"
#include "query/query.h"

enum { FL_EXIT_DONE, FL_EXIT_FAILED, FL_EXIT_USAGE };

/* The commands. @args starts with the command's name, and is used up. */
bool fl_cli_view(GStrv *args, GError **error);
bool fl_cli_report(const FlQuery *query, GStrv *args, GError **error);

/* Parses @args, then opens the files that they name as FlInput, checking only their format. */
GPtrArray *fl_cli_open_inputs(const char *summary, const GOptionEntry *options, GStrv *args,
			      GError **error);
/* Shows progress on a terminal, and prints the files' warnings. */
FlWorkspace *fl_cli_load(const GPtrArray *inputs, FlProgress *progress, GError **error);

/* One line on standard error, whatever @message holds. */
void fl_cli_print_message(const char *prefix, const char *message);
void fl_cli_print_warnings(const GPtrArray *warnings);
