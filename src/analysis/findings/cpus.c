/* Findings about a CPU rather than a task: long interrupts, and lost events. */
#include "analysis/findings/detector.h"

#include <inttypes.h>

#define HARDIRQ_DIVISOR 10
/* The kernel itself lets a round of soft interrupts run for 2 ms. */
#define SOFTIRQ_DIVISOR 2

typedef struct {
	const FlInquiry *inquiry;
	const FlCpu *cpu;
	GHashTable *groups; /* the interrupt's name to FlCases */
} Gathering;

static uint32_t find_interrupted(const FlCpu *cpu, int64_t time_ns)
{
	size_t count = fl_track_count_until(&cpu->tasks, time_ns);

	return count ? fl_slice_subject(*fl_track_value_at(&cpu->tasks, count - 1)) : 0;
}

static void add_interrupt(void *context, FlSlice slice, size_t index)
{
	const Gathering *found = context;
	const bool *tasks = found->inquiry->filter->tasks;
	void *name = GUINT_TO_POINTER(fl_slice_subject(slice.value));

	if (tasks && !tasks[find_interrupted(found->cpu, slice.start_ns)])
		return;
	if (!g_hash_table_contains(found->groups, name))
		g_hash_table_insert(found->groups, name, g_new0(FlCases, 1));
	fl_cases_add(g_hash_table_lookup(found->groups, name), slice, index);
}

static void detect_interrupts(FlInquiry *inquiry, const FlCpu *cpu, bool hard)
{
	g_autoptr(GHashTable) groups = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	GHashTableIter each;
	void *name, *data;

	fl_inquiry_visit(inquiry, hard ? &cpu->hardirqs : &cpu->softirqs, FL_LONGEST_RUN,
			 inquiry->least_ns / (hard ? HARDIRQ_DIVISOR : SOFTIRQ_DIVISOR),
			 add_interrupt, &(Gathering){ inquiry, cpu, groups });
	for (g_hash_table_iter_init(&each, groups); g_hash_table_iter_next(&each, &name, &data);) {
		const FlCases *cases = data;
		const FlTask *task =
			inquiry->trace->tasks->pdata[find_interrupted(cpu, cases->worst.start_ns)];
		GString *text = g_string_new(NULL);
		fl_inquiry_say(inquiry, text, "The %s interrupt %s held %c for %d",
			       hard ? "hard" : "soft",
			       fl_strings_get(inquiry->trace->names, GPOINTER_TO_UINT(name)), cpu,
			       fl_slice_duration(cases->worst));
		if (task)
			fl_inquiry_say(inquiry, text, " while %t was on it", task);
		fl_inquiry_say_repeats(inquiry, text, cases, "interrupts");
		fl_inquiry_report(inquiry,
				  (FlFinding){ "long_interrupt", FL_TIER_COST, .cpu = cpu,
					       .tasks = { task } },
				  cases, text);
	}
}

void fl_detect_interrupts(FlInquiry *inquiry)
{
	const FlTrace *trace = inquiry->trace;

	for (const FlCpu *cpu = trace->cpus; cpu != trace->cpus + trace->cpu_count; cpu++) {
		if (fl_inquiry_keeps_cpu(inquiry, cpu)) {
			detect_interrupts(inquiry, cpu, true);
			detect_interrupts(inquiry, cpu, false);
		}
	}
}

static void detect_losses(FlInquiry *inquiry, const FlStream *stream)
{
	const FlCpu *cpu = &inquiry->trace->cpus[stream->cpu];
	FlCases cases = { 0 };
	uint64_t lost = 0;
	bool exact = true;

	for (guint i = fl_gaps_find(stream->gaps, inquiry->start_ns); i < stream->gaps->len; i++) {
		const FlGap *gap = &g_array_index(stream->gaps, FlGap, i);
		if (gap->start_ns >= inquiry->end_ns)
			break;
		fl_cases_add(&cases, (FlSlice){ gap->start_ns, gap->end_ns }, i);
		lost += (uint64_t)MAX(gap->lost, 0);
		exact &= gap->lost != FL_LOST_UNKNOWN;
	}
	if (!cases.count || !fl_inquiry_keeps_cpu(inquiry, cpu))
		return;

	GString *text = g_string_new(NULL);
	fl_inquiry_say(inquiry, text, "%c lost ", cpu);
	if (lost)
		g_string_append_printf(text, "%s%" PRIu64 " ", exact ? "" : "at least ", lost);
	g_string_append_printf(text, "events in %" PRIu64 " gap%s", cases.count,
			       cases.count > 1 ? "s" : "");
	if (*stream->info->buffer)
		g_string_append_printf(text, " of the buffer %s", stream->info->buffer);
	fl_inquiry_say(inquiry, text,
		       ", hiding %d; record fewer events or with a larger buffer (-b)",
		       cases.total_ns);
	fl_inquiry_report(inquiry, (FlFinding){ "lost_events", FL_TIER_COST, .cpu = cpu }, &cases,
			  text);
}

void fl_detect_losses(FlInquiry *inquiry)
{
	for (uint32_t i = 0; i < inquiry->trace->stream_count; i++)
		detect_losses(inquiry, &inquiry->trace->streams[i]);
}
