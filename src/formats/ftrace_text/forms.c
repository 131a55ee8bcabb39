#include "formats/ftrace_text/forms.h"

/* An event's forms are tried in this order: mostly the kernel's, `report -R`, then a plugin's. */
static const struct {
	const char *events, *pattern;
} patterns[] = {
	{ "sched_switch", "prev_comm={c} prev_pid={d} prev_prio={d} prev_state={t} ==> "
			  "next_comm={c} next_pid={d} next_prio={d}" },
	{ "sched_switch", "prev_comm={c} prev_pid={d} prev_prio={d} prev_state={t} "
			  "next_comm={c} next_pid={d} next_prio={d}" },
	{ "sched_switch", "{c:prev_comm}:{d:prev_pid} [{d:prev_prio}] {t:prev_state} ==> "
			  "{c:next_comm}:{d:next_pid} [{d:next_prio}]" },
	{ "sched_waking sched_wakeup sched_wakeup_new", "comm={c} pid={d} prio={d}" },
	{ "sched_waking sched_wakeup sched_wakeup_new",
	  "{c:comm}:{d:pid} [{d:prio}] CPU:{d:target_cpu}" },
	{ "sched_waking sched_wakeup sched_wakeup_new",
	  "{c:comm}:{d:pid} [{d:prio}] success={d} CPU:{d:target_cpu}" },
	{ "sched_waking sched_wakeup sched_wakeup_new",
	  "{c:comm}:{d:pid} [{d:prio}]<CANT FIND FIELD success> CPU:{d:target_cpu}" },
	{ "sched_process_fork",
	  "comm={c:parent_comm} pid={d:parent_pid} child_comm={c} child_pid={d}" },
	{ "sched_process_fork", "parent_comm={c} parent_pid={d} child_comm={c} child_pid={d}" },
	{ "sched_process_exec", "filename={s} pid={d} old_pid={d}" },
	{ "sched_blocked_reason", "pid={d} iowait={d:io_wait} caller={r}" },
	{ "sched_kthread_work_queue_work", "work struct={p:work} function={f} worker={p}" },
	{ "task_newtask", "pid={d} comm={c} clone_flags={x} oom_score_adj={d}" },
	{ "task_rename", "pid={d} oldcomm={c} newcomm={c} oom_score_adj={d}" },
	{ "task_rename", "oldcomm={c} newcomm={c} oom_score_adj={d}" },
	{ "oom_score_adj_update", "pid={d} comm={c} oom_score_adj={d}" },
	{ "signal_generate",
	  "sig={d} errno={d} code={d} comm={c} pid={d} grp={d:group} res={d:result}" },
	{ "signal_generate", "sig={d} errno={d} code={d} comm={c} pid={d} group={d} result={d}" },
	{ "signal_deliver", "sig={d} errno={d} code={d} sa_handler={x} sa_flags={x}" },

	{ "irq_handler_entry", "irq={d} name={r}" },
	{ "softirq_entry softirq_exit softirq_raise", "vec={d} [action={a:}]" },
	{ "ipi_entry ipi_exit", "({s:reason})" },
	{ "ipi_raise", "target_mask={a:target_cpus} ({s:reason})" },
	{ "workqueue_execute_start workqueue_execute_end sched_kthread_work_execute_start "
	  "sched_kthread_work_execute_end",
	  "work struct {p:work}: function {r:function}" },
	{ "workqueue_execute_end workqueue_activate_work", "work struct {p:work}" },
	{ "workqueue_queue_work", "work struct={p:work}" },

	{ "sys_enter", "NR {d:id} ({s:args})" },
	{ "sys_exit", "NR {d:id} = {d:ret}" },
	{ "sys_exit_*", "{a:} -> {X:ret}" },
	{ "sys_exit_*", "__syscall_nr={d} ret={X}" },
	{ "sys_exit_*", "{X:ret}" },

	{ "block_rq_issue block_rq_insert block_rq_merge block_io_start block_io_done",
	  "{a:dev} {a:rwbs} {d:bytes} ({a:cmd}) {d:sector} + {d:nr_sector} [{c:comm}]" },
	{ "block_rq_issue block_rq_insert block_rq_merge block_io_start block_io_done",
	  "{a:dev} {a:rwbs} {d:bytes} ({a:cmd}) {d:sector} + {d:nr_sector} {a:ioprio} [{c:comm}]" },
	{ "block_rq_complete block_rq_error block_rq_requeue",
	  "{a:dev} {a:rwbs} ({a:cmd}) {d:sector} + {d:nr_sector} [{d:error}]" },
	{ "block_rq_complete block_rq_error block_rq_requeue",
	  "{a:dev} {a:rwbs} ({a:cmd}) {d:sector} + {d:nr_sector} {a:ioprio} [{d:error}]" },
	{ "block_bio_queue block_bio_backmerge block_bio_frontmerge block_bio_bounce block_getrq",
	  "{a:dev} {a:rwbs} {d:sector} + {d:nr_sector} [{c:comm}]" },
	{ "block_bio_complete", "{a:dev} {a:rwbs} {d:sector} + {d:nr_sector} [{d:error}]" },
	{ "block_plug", "[{c:comm}]" },
	{ "block_unplug", "[{c:comm}] {d:nr_rq}" },
	{ "kvm_entry", "vcpu {d:vcpu_id}, rip {x:rip}" },
	{ "kvm_entry", "vcpu {d:vcpu_id}" },
	{ "kvm_exit", "vcpu {d:vcpu_id} reason {a:exit_reason} rip {x:guest_rip}" },
	{ "kvm_exit", "reason {a:exit_reason} rip {x:guest_rip}" },
	{ "clock_set_rate clock_enable clock_disable", "{a:name} state={d} cpu_id={d}" },

	{ "print", "/* {s:buf} */" },
	{ "print", "ip={f} buf={r}" },
	{ "print bprint bputs", "{f:ip}: {r:buf}" },
	{ "print bprint bputs", "{f:ip}:{r:buf}" },
	{ "function", "ip={f} parent_ip={f}" },
	{ "function", "{f:ip} <-- {f:parent_ip}{r:}" },
	{ "function", "{f:ip} <-{f:parent_ip}{r:}" },
	{ "function", "{f:ip}{r:}" },
	{ "kernel_stack user_stack", "<{a:}\n{r:caller}" },
	{ "wakeup", "{d:prev_pid}:{d:prev_prio}:{t:prev_state}   + [{d:next_cpu}] "
		    "{d:next_pid}:{d:next_prio}:{t:next_state} {r:next_comm}" },
	{ "context_switch", "{d:prev_pid}:{d:prev_prio}:{t:prev_state} ==> [{d:next_cpu}] "
			    "{d:next_pid}:{d:next_prio}:{t:next_state} {r:next_comm}" },
};

/* Ends every event's list: many events begin so. */
static const char last_pattern[] = "comm={c} pid={d}";

typedef struct {
	GHashTable *by_event;
	FlForm last;
} Forms;

/* The "key" of a literal that ends in "key=". */
static FlChars key_before(FlChars literal)
{
	FlChars key = { literal.end - 1, literal.end - 1 };

	g_assert(chars_ends(literal, "="));
	while (key.at > literal.at && char_is_word(key.at[-1]))
		key.at--;
	return key;
}

static void compile(const char *pattern, FlForm *form)
{
	FlFormStep *step = form->steps;

	for (const char *open; (open = strchr(pattern, '{')); step++) {
		const char *close = strchr(open, '}');

		g_assert(close && step + 1 < form->steps + FL_FORM_MAX_STEPS);
		step->literal = (FlChars){ pattern, open };
		step->kind = (FlFormKind)open[1];
		step->name =
			open[2] == ':' ? (FlChars){ open + 3, close } : key_before(step->literal);
		pattern = close + 1;
	}
	step->literal = chars_of(pattern);
}

static Forms *compile_all(void)
{
	Forms *forms = g_new0(Forms, 1);

	forms->by_event = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	compile(last_pattern, &forms->last);
	for (size_t i = G_N_ELEMENTS(patterns); i-- > 0;) {
		g_auto(GStrv) events = g_strsplit(patterns[i].events, " ", -1);

		for (char **event = events; *event; event++) {
			FlForm *form = g_new0(FlForm, 1);
			const FlForm *next = g_hash_table_lookup(forms->by_event, *event);

			compile(patterns[i].pattern, form);
			form->next = next ? next : &forms->last;
			g_hash_table_insert(forms->by_event, g_strdup(*event), form);
		}
	}
	return forms;
}

const FlForm *fl_ftext_find_forms(const char *event)
{
	static Forms *forms;

	if (g_once_init_enter(&forms))
		g_once_init_leave(&forms, compile_all());

	const char *key = g_str_has_prefix(event, "sys_exit_") ? "sys_exit_*" : event;
	const FlForm *form = g_hash_table_lookup(forms->by_event, key);
	return form ? form : &forms->last;
}
