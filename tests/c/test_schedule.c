/* Task states from short, unusual sequences of events. Times are whole seconds. */
#include "support/load.h"

#include <inttypes.h>

#define SWITCH(cpu, time, prev, state, next)                                                   \
	"t-" #prev " [00" #cpu "] " #time ".000000: sched_switch: prev_comm=t prev_pid=" #prev \
	" prev_prio=120 prev_state=" state " ==> next_comm=t next_pid=" #next " next_prio=120\n"
#define WAKE(event, cpu, time, waker, pid)                                        \
	"t-" #waker " [00" #cpu "] " #time ".000000: " event ": comm=t pid=" #pid \
	" prio=120 target_cpu=000\n"
#define EVENT(cpu, time, pid, text) "t-" #pid " [00" #cpu "] " #time ".000000: " text "\n"
#define TICK(cpu, time, pid) EVENT(cpu, time, pid, "softirq_raise: vec=1 [action=TIMER]")

static void assert_track(const FlTrack *track, const char *expected)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (size_t i = 0; i < track->count; i++) {
		FlSlice slice = fl_track_get(track, i);
		if (slice.end_ns > slice.start_ns)
			g_string_append_printf(text, "%s%" PRId64 "-%" PRId64 " %s",
					       text->len ? ", " : "", slice.start_ns / 1000000000,
					       slice.end_ns / 1000000000,
					       fl_state_get_name(fl_slice_state(slice.value)));
	}
	g_assert_cmpstr(text->str, ==, expected);
}

static void assert_task(const FlTrace *trace, const char *key, const char *expected)
{
	const FlTask *task = fl_trace_find_task_by_key(trace, key);

	g_assert_nonnull(task);
	assert_track(&task->states, expected);
}

// clang-format off
static void test_wakeup_corrects_waking(void)
{
	g_autoptr(FlTrace) trace = test_load_text(
		SWITCH(0, 1, 7, "D", 0)
		WAKE("sched_waking", 1, 2, 0, 7)
		WAKE("sched_wakeup", 0, 3, 0, 7)
		SWITCH(0, 4, 0, "R", 7)
		SWITCH(0, 5, 7, "R+", 0)
		WAKE("sched_wakeup", 0, 6, 0, 7)
		SWITCH(0, 7, 0, "R", 7)
		SWITCH(0, 8, 7, "I", 0)
		TICK(0, 9, 0));

	assert_task(trace, "7.1", "1-3 blocked, 3-4 runnable, 4-5 running, 5-7 preempted, "
				  "7-8 running, 8-9 sleeping");
}

static void test_waking_before_the_switch_out(void)
{
	g_autoptr(FlTrace) trace = test_load_text(
		SWITCH(0, 1, 0, "R", 7)
		WAKE("sched_waking", 1, 2, 8, 7)
		SWITCH(0, 3, 7, "S", 0)
		SWITCH(0, 5, 0, "R", 7));

	assert_task(trace, "7.1", "1-3 running, 3-5 runnable");
}

static void test_nothing_is_invented_across_a_gap(void)
{
	g_autoptr(FlTrace) trace = test_load_text(
		SWITCH(0, 1, 0, "R", 7)
		SWITCH(1, 1, 8, "S", 0)
		TICK(0, 2, 7)
		"CPU:0 [LOST 5 EVENTS]\n"
		TICK(0, 4, 7)
		SWITCH(0, 5, 7, "S", 0)
		WAKE("sched_wakeup", 1, 6, 0, 8)
		SWITCH(1, 7, 0, "R", 8));

	assert_task(trace, "7.1", "1-2 running, 2-4 unknown, 4-5 running, 5-7 sleeping");
	assert_task(trace, "8.1", "1-2 sleeping, 2-4 unknown, 4-6 sleeping, 6-7 runnable");
	assert_track(&trace->cpus[0].tasks, "1-2 running, 2-4 unknown, 4-5 running, 5-7 idle");
}

static void test_a_recording_of_one_pid_leaves_others_unknown(void)
{
	g_autoptr(FlTrace) trace = test_load_text(
		SWITCH(0, 1, 7, "S", 8)
		SWITCH(0, 3, 9, "S", 7)
		SWITCH(0, 4, 7, "S", 0));

	assert_task(trace, "7.1", "1-3 sleeping, 3-4 running");
	assert_task(trace, "8.1", "1-4 unknown");
	assert_track(&trace->cpus[0].tasks, "1-3 unknown, 3-4 running");
}

static void test_clock_skew_between_cpus(void)
{
	g_autoptr(FlTrace) trace = test_load_text(
		SWITCH(0, 1, 0, "R", 7)
		SWITCH(1, 2, 0, "R", 7)
		SWITCH(0, 3, 7, "R", 0)
		SWITCH(1, 5, 7, "S", 0));

	assert_task(trace, "7.1", "1-2 running, 2-5 running");
}

static void test_a_dead_pid_that_runs_is_a_new_task(void)
{
	g_autoptr(FlTrace) trace = test_load_text(
		SWITCH(0, 1, 0, "R", 7)
		SWITCH(0, 2, 7, "Z", 0)
		TICK(0, 2, 7)
		SWITCH(0, 4, 0, "R", 7)
		TICK(0, 6, 7));

	assert_task(trace, "7.1", "1-2 running, 2-6 idle");
	assert_task(trace, "7.2", "4-6 running");
	g_assert_null(fl_trace_find_task_by_key(trace, "7.3"));
}

static void test_exec_by_a_thread_takes_the_leaders_pid(void)
{
	g_autoptr(FlTrace) trace = test_load_text(
		SWITCH(0, 1, 7, "Z", 8)
		EVENT(0, 2, 7, "sched_process_exec: filename=/bin/sh pid=7 old_pid=8")
		SWITCH(0, 4, 7, "S", 0));

	assert_task(trace, "8.1", "1-2 running, 2-4 idle");
	assert_task(trace, "7.2", "2-4 running");
}

static void test_interrupts_nest_and_need_an_exit(void)
{
	g_autoptr(FlTrace) trace = test_load_text(
		EVENT(0, 1, 0, "irq_handler_entry: irq=5 name=lone")
		EVENT(0, 2, 0, "local_timer_entry: vector=236")
		EVENT(0, 3, 0, "irq_work_entry: vector=246")
		EVENT(0, 4, 0, "irq_work_exit: vector=246")
		EVENT(0, 5, 0, "local_timer_exit: vector=236")
		EVENT(0, 6, 0, "irq_handler_exit: irq=9 ret=handled"));

	assert_track(&trace->cpus[0].hardirqs, "2-5 running, 5-6 idle");
}

static void test_without_switches_slices_span_only_events(void)
{
	g_autoptr(FlTrace) trace = test_load_text(
		TICK(0, 1, 7)
		TICK(0, 2, 7)
		TICK(0, 4, 8)
		TICK(0, 5, 8));

	g_assert_false(trace->files[0].has_switches);
	assert_task(trace, "7.1", "1-2 running, 2-5 unknown");
	assert_track(&trace->cpus[0].tasks, "1-2 running, 2-4 unknown, 4-5 running");
}
// clang-format on

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/schedule/wakeup-corrects-waking", test_wakeup_corrects_waking);
	g_test_add_func("/schedule/early-waking", test_waking_before_the_switch_out);
	g_test_add_func("/schedule/gap", test_nothing_is_invented_across_a_gap);
	g_test_add_func("/schedule/one-pid", test_a_recording_of_one_pid_leaves_others_unknown);
	g_test_add_func("/schedule/skew", test_clock_skew_between_cpus);
	g_test_add_func("/schedule/reuse", test_a_dead_pid_that_runs_is_a_new_task);
	g_test_add_func("/schedule/exec", test_exec_by_a_thread_takes_the_leaders_pid);
	g_test_add_func("/schedule/interrupts", test_interrupts_nest_and_need_an_exit);
	g_test_add_func("/schedule/no-switches", test_without_switches_slices_span_only_events);
	return g_test_run();
}
