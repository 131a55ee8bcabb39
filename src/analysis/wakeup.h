/* Who woke a task. Tracks keep only which stream to look in; the event is found on demand. */
#pragma once
#include "analysis/events.h"

typedef struct {
	const FlTask *waker; /* NULL for idle */
	const FlTask *wakee;
	const FlCpu *cpu;
	int64_t time_ns;
	bool in_interrupt;
	const FlCpu *run_cpu; /* NULL if the wakee was not seen to run */
	int64_t run_ns;
} FlWakeup;

/* For a slice of @task: the wakeup that began a wait, led to a run or ended a sleep. */
bool fl_wakeup_of_slice(const FlTrace *trace, const FlTask *task, size_t slice, FlWakeup *wakeup);
/* For the run of @task that starts at @start_ns. */
bool fl_wakeup_of_run(const FlTrace *trace, const FlTask *task, int64_t start_ns, FlWakeup *wakeup);
/* For a wake event, or for a switch to a woken task. */
bool fl_wakeup_of_event(const FlTrace *trace, const FlEvent *event, FlWakeup *wakeup);
/* The target_cpu of @task's wake event at @time_ns, or NULL. sched_waking's is its previous CPU. */
const FlCpu *fl_wakeup_find_target(const FlTrace *trace, const FlTask *task, int64_t time_ns);
