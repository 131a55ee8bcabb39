#include "model/index/activity.h"

/* Runs overlap when a task moves away and back with nothing recorded between: the first wins. */
static void add_run(FlTrack *track, FlArena *arena, const FlActivity *run, uint32_t value)
{
	int64_t start_ns = run->start_ns;

	if (track->count)
		start_ns = MAX(start_ns, *fl_track_last_start(track));
	if (start_ns > run->end_ns)
		return;
	fl_track_append(track, arena, start_ns, value);
	fl_track_append(track, arena, run->end_ns, FL_STATE_UNKNOWN);
}

void fl_activity_fill_tracks(FlTrace *trace, const GArray *runs, bool of_tasks, FlArena *arena)
{
	for (guint i = 0; i < runs->len; i++) {
		const FlActivity *run = &g_array_index(runs, FlActivity, i);
		add_run(&trace->cpus[run->cpu].tasks, arena, run,
			run->task ? fl_slice_value(FL_STATE_RUNNING, run->task) : FL_STATE_IDLE);
		if (run->task && of_tasks)
			add_run(&((FlTask *)trace->tasks->pdata[run->task])->states, arena, run,
				fl_slice_value(FL_STATE_RUNNING, run->cpu));
	}
}
