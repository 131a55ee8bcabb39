/* A task's long runs, its long uninterruptible sleeps, and the wakers behind its long sleeps. */
#include "analysis/findings/detector.h"

#include "analysis/wakeup.h"

#define BLOCKED_THRESHOLDS 5
#define LONG_THRESHOLDS 10
#define MAX_LINKS 8

typedef struct {
	const FlInquiry *inquiry;
	const FlTask *task;
	FlState state;
	FlCases cases;
} Gathering;

static void add_slice(void *context, FlSlice slice, size_t index)
{
	Gathering *found = context;

	/* A kernel thread in an idle sleep is waiting for work, not for a task. */
	if (fl_slice_state(slice.value) == found->state && slice.value != FL_IDLE_SLEEP &&
	    fl_inquiry_keeps_cpu(found->inquiry,
				 fl_inquiry_last_cpu(found->inquiry, found->task, index)))
		fl_cases_add(&found->cases, slice, index);
}

static FlCases gather(const FlInquiry *inquiry, const FlTask *task, FlState state, int thresholds)
{
	Gathering found = { inquiry, task, state };

	fl_inquiry_visit(inquiry, &task->states,
			 state == FL_STATE_RUNNING ? FL_LONGEST_RUN : FL_LONGEST_REST,
			 inquiry->least_ns * thresholds, add_slice, &found);
	return found.cases;
}

static void detect_run(FlInquiry *inquiry, const FlTask *task)
{
	FlCases runs = gather(inquiry, task, FL_STATE_RUNNING, LONG_THRESHOLDS);

	if (!runs.count)
		return;

	FlFinding finding = { "long_run", FL_TIER_NOTE,
			      .cpu = fl_inquiry_last_cpu(inquiry, task, runs.worst_index),
			      .tasks = { task } };
	GString *text = g_string_new(NULL);
	fl_inquiry_say(inquiry, text, "%t ran %d on %c without a break", task,
		       fl_slice_duration(runs.worst), finding.cpu);
	fl_inquiry_say_repeats(inquiry, text, &runs, "runs");
	fl_inquiry_report(inquiry, finding, &runs, text);
}

void fl_detect_long_runs(FlInquiry *inquiry)
{
	fl_inquiry_for_tasks(inquiry, detect_run);
}

/* Whether @task spent most of @sleep running, waiting for a CPU or blocked. Says which, if so. */
static bool say_if_busy(const FlInquiry *inquiry, GString *text, const FlTask *task, FlSlice sleep)
{
	const FlTrack *track = &task->states;
	int64_t spent_ns[FL_STATES] = { 0 };

	for (size_t i = MAX(fl_track_count_until(track, sleep.start_ns), 1) - 1;
	     i < track->count && *fl_track_start_at(track, i) < sleep.end_ns; i++) {
		FlSlice slice = fl_track_get(track, i);
		FlState state = fl_slice_state(slice.value);
		spent_ns[fl_state_is_wait(state) ? FL_STATE_RUNNABLE : state] += MAX(
			MIN(slice.end_ns, sleep.end_ns) - MAX(slice.start_ns, sleep.start_ns), 0);
	}
	if (spent_ns[FL_STATE_RUNNING] + spent_ns[FL_STATE_RUNNABLE] + spent_ns[FL_STATE_BLOCKED] <
	    fl_slice_duration(sleep) / 2)
		return false;

	int64_t notable_ns = fl_slice_duration(sleep) / 20;
	fl_inquiry_say(inquiry, text, "; meanwhile %t ran %d", task, spent_ns[FL_STATE_RUNNING]);
	if (spent_ns[FL_STATE_RUNNABLE] > notable_ns)
		fl_inquiry_say(inquiry, text, " and waited %d for a CPU",
			       spent_ns[FL_STATE_RUNNABLE]);
	if (spent_ns[FL_STATE_BLOCKED] > notable_ns)
		fl_inquiry_say(inquiry, text, " and was blocked %d", spent_ns[FL_STATE_BLOCKED]);
	return true;
}

/*
 * Says who ended the worst of @sleeps, then who ended the sleep that kept that waker for most of
 * the time, and so on. True if the chain ends in a task that was busy, rather than in a timer.
 */
static bool say_chain(const FlInquiry *inquiry, GString *text, const FlCases *sleeps,
		      FlFinding *finding)
{
	const FlTask *task = finding->tasks[0];
	FlSlice sleep = sleeps->worst;
	size_t index = sleeps->worst_index;
	FlWakeup wakeup;

	for (size_t link = 1;
	     link <= MAX_LINKS && fl_wakeup_of_slice(inquiry->trace, task, index, &wakeup);
	     link++) {
		if (wakeup.in_interrupt || !wakeup.waker) {
			fl_inquiry_say(inquiry, text, " until an interrupt on %c woke it",
				       wakeup.cpu);
			return false;
		}
		task = wakeup.waker;
		fl_inquiry_say(inquiry, text, " until %t woke it", task);
		if (link < FL_FINDING_TASKS)
			finding->tasks[link] = task;
		if (say_if_busy(inquiry, text, task, sleep))
			return true;
		if (!fl_track_find_longest(&task->states, FL_LONGEST_REST, sleep.start_ns,
					   MIN(sleep.end_ns, wakeup.time_ns), &index))
			return false;

		FlSlice next = fl_track_get(&task->states, index);
		next.start_ns = MAX(next.start_ns, sleep.start_ns);
		if (!fl_state_is_sleep(fl_slice_state(next.value)) ||
		    fl_slice_duration(next) < fl_slice_duration(sleep) / 2)
			return false;
		sleep = next;
		fl_inquiry_say(inquiry, text, "; %t slept %d of that", task,
			       fl_slice_duration(sleep));
	}
	return false;
}

static void detect_blocked(FlInquiry *inquiry, const FlTask *task)
{
	FlCases sleeps = gather(inquiry, task, FL_STATE_BLOCKED, BLOCKED_THRESHOLDS);

	if (!sleeps.count)
		return;

	FlFinding finding = { "blocked", FL_TIER_COST, .tasks = { task } };
	GString *text = g_string_new(NULL);
	fl_inquiry_say(inquiry, text, "%t was blocked in an uninterruptible sleep for %d", task,
		       fl_slice_duration(sleeps.worst));
	say_chain(inquiry, text, &sleeps, &finding);
	fl_inquiry_say_repeats(inquiry, text, &sleeps, "sleeps");
	fl_inquiry_report(inquiry, finding, &sleeps, text);
}

void fl_detect_blocked(FlInquiry *inquiry)
{
	fl_inquiry_for_tasks(inquiry, detect_blocked);
}

static void detect_chain(FlInquiry *inquiry, const FlTask *task)
{
	FlCases sleep = gather(inquiry, task, FL_STATE_SLEEPING, LONG_THRESHOLDS);

	if (!sleep.count)
		return;

	FlFinding finding = { "waker_chain", FL_TIER_NOTE, .tasks = { task } };
	g_autoptr(GString) text = g_string_new(NULL);
	/* The task's other sleeps may have other causes, so they are not counted with this one. */
	sleep.count = 1;
	sleep.total_ns = fl_slice_duration(sleep.worst);
	fl_inquiry_say(inquiry, text, "%t slept %d", task, sleep.total_ns);
	if (say_chain(inquiry, text, &sleep, &finding))
		fl_inquiry_report(inquiry, finding, &sleep, g_steal_pointer(&text));
}

void fl_detect_waker_chains(FlInquiry *inquiry)
{
	fl_inquiry_for_tasks(inquiry, detect_chain);
}
