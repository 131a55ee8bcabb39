/* What the commands share. They alone turn paths into inputs, print, and choose the exit status. */
#pragma once
#include "base/input.h"
#include "base/progress.h"
#include "client/client.h"
#include "formats/formats.h"
#include "query/query.h"

enum { FL_EXIT_DONE, FL_EXIT_FAILED, FL_EXIT_USAGE };

/* The commands. @args starts with the command's name, and is used up. */
bool fl_cli_view(GStrv *args, GError **error);
bool fl_cli_record(GStrv *args, GError **error);
bool fl_cli_timers(GStrv *args, GError **error);
bool fl_cli_watch(GStrv *args, GError **error);
bool fl_cli_serve(GStrv *args, GError **error);
bool fl_cli_push(GStrv *args, GError **error);
bool fl_cli_task(GStrv *args, GError **error);
bool fl_cli_doctor(GStrv *args, GError **error);
bool fl_cli_report(const FlQuery *query, GStrv *args, GError **error);
/* For one of fl_fleet_get_queries(). */
bool fl_cli_report_remote(const FlQuery *query, GStrv *args, GError **error);

/* The options that every command has. Each may be NULL. */
typedef struct {
	GStrv paths, shifts, bases, source_paths;
	char *symfs, *kallsyms;
	bool is_remote; /* set before parsing: the command takes a server in place of files */
	FlClientOptions server;
} FlFileOptions;

/* What those options say of any files that are loaded. It outlives their workspaces. */
typedef struct {
	FlSymbolPaths symbol_paths;
	FlSourceRoots *source_roots;
	GPtrArray *base_inputs;
	FlPurpose purpose;
} FlSetting;

void fl_file_options_clear(FlFileOptions *files);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FlFileOptions, fl_file_options_clear)
/* @query is NULL for `view`. */
bool fl_cli_parse(const FlQuery *query, const GOptionEntry *options, GStrv *args,
		  FlFileOptions *files, GError **error);

/* Fills @request from the command line, and sets @path to the value of -o. */
bool fl_cli_parse_request(FlRequest *request, GStrv *args, FlFileOptions *files, char **path,
			  GError **error);

bool fl_setting_init(FlSetting *setting, const FlFileOptions *files, GError **error);
void fl_setting_clear(FlSetting *setting);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FlSetting, fl_setting_clear)

/* A path from the command line, which may be a pipe, a URL or "-". */
FlInput *fl_cli_open_path(const char *path, GError **error);
/* A path from a session or the page: only a file on a disk, since anything else might never end. */
FlInput *fl_cli_open_stored(const char *path, GError **error);
GPtrArray *fl_cli_new_inputs(void);
/* Takes over @input and checks its format. NULL stands for a failure that has set @error. */
bool fl_cli_add_input(GPtrArray *inputs, FlInput *input, GError **error);
/* The same for a FILE of a command line, where a folder of captures stands for each of them. */
bool fl_cli_add_argument(GPtrArray *inputs, FlInput *input, GError **error);
/* Sets offsets from the values of --shift. */
bool fl_cli_apply_shifts(const GPtrArray *inputs, GStrv shifts, GError **error);
bool fl_cli_check_shifts(const FlTrace *trace, GError **error);

/* Opens the files that @files names as FlInput, checking only their format. */
GPtrArray *fl_cli_open_inputs(const FlFileOptions *files, GError **error);
/* Shows progress on a terminal, and prints the files' warnings. */
FlWorkspace *fl_cli_load(const GPtrArray *inputs, const FlSetting *setting, FlProgress *progress,
			 GError **error);

/* One line on standard error, whatever @message holds. */
void fl_cli_print_message(const char *prefix, const char *message);
void fl_cli_print_warnings(const GPtrArray *warnings);
