/* --cpu, --pid and --task of `view`, which choose tracks as they choose KernelShark's plots. */
#pragma once
#include "cli/session.h"

/* Each is NULL, or holds lists with commas. */
typedef struct {
	GStrv cpus, pids, tasks;
} FlPlots;

void fl_plots_clear(FlPlots *plots);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FlPlots, fl_plots_clear)

/* Replaces the CPU tracks if CPUs are named, and adds the tasks. Notes what @trace lacks. */
bool fl_plots_apply(const FlPlots *plots, const FlTrace *trace, FlSession *session, GError **error);
