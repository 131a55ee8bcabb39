#include "analysis/latency/presets.h"

#include "base/error.h"

const FlPreset fl_presets[] = {
	{ "wakeup",
	  "Wakeup to running",
	  "-e sched",
	  { { "sched/sched_wakeup,sched/sched_wakeup_new:pid", "sched/sched_switch:next_pid",
	      "task" },
	    { "sched/sched_waking,sched/sched_wakeup_new:pid", "sched/sched_switch:next_pid",
	      "task" } },
	  FL_RULE_WAKEUP },
	{ "syscall",
	  "System call",
	  "-e syscalls",
	  { { "raw_syscalls/sys_enter:common_pid", "raw_syscalls/sys_exit:common_pid", "id" },
	    { "sys_enter_*:common_pid", "sys_exit_*:common_pid", "event" } } },
	{ "irq",
	  "Hard interrupt",
	  "-e irq -e irq_vectors",
	  { { "irq/irq_handler_entry,irq_vectors/*_entry:common_cpu",
	      "irq/irq_handler_exit,irq_vectors/*_exit:common_cpu", "name" } } },
	{ "softirq",
	  "Soft interrupt",
	  "-e irq",
	  { { "irq/softirq_entry:common_cpu,vec", "irq/softirq_exit:common_cpu,vec", "vec" } } },
	{ "workqueue",
	  "Wait in a workqueue",
	  "-e workqueue",
	  { { "workqueue/workqueue_queue_work:work", "workqueue/workqueue_execute_start:work",
	      "function" } } },
	{ "block",
	  "Block I/O",
	  "-e block_rq_issue -e block_rq_complete",
	  { { "block/block_rq_issue:dev,sector", "block/block_rq_complete:dev,sector", "dev" } } },
	{ "timer",
	  "Timer lateness",
	  "-e hrtimer_start -e hrtimer_expire_entry",
	  { { "timer/hrtimer_start:hrtimer", "timer/hrtimer_expire_entry:hrtimer", "function" } },
	  FL_RULE_DEADLINE },
	{ 0 },
};

const FlPreset *fl_preset_find(const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (const FlPreset *preset = fl_presets; preset->name; preset++) {
		if (g_ascii_strcasecmp(name, preset->name) == 0)
			return preset;
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", preset->name);
	}
	fl_set_error(error, FL_ERROR_USAGE, "no preset is called \"%s\"; they are: %s", name,
		     names->str);
	return NULL;
}
