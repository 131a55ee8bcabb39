#include "analysis/findings/detector.h"

#include "base/timetext.h"

#include <inttypes.h>

/* Between two runs lie at most a sleep and a wait, each cut in three by gaps. */
#define MAX_SLICES_BETWEEN_RUNS 6

void fl_cases_add(FlCases *cases, FlSlice slice, size_t index)
{
	if (!cases->count++ || fl_slice_duration(slice) > fl_slice_duration(cases->worst)) {
		cases->worst = slice;
		cases->worst_index = index;
	}
	cases->total_ns += MIN(fl_slice_duration(slice), INT64_MAX - cases->total_ns);
}

typedef struct {
	FlInquiry *inquiry;
	void (*detect)(FlInquiry *, const FlTask *);
} TaskLoop;

static void detect_in_task(void *context, size_t number, unsigned worker G_GNUC_UNUSED)
{
	const TaskLoop *loop = context;
	const FlInquiry *inquiry = loop->inquiry;
	const FlTask *task = inquiry->trace->tasks->pdata[number];

	if (task && inquiry->trace->files[task->file].has_switches &&
	    (!inquiry->filter->tasks || inquiry->filter->tasks[number]))
		loop->detect(loop->inquiry, task);
}

void fl_inquiry_for_tasks(FlInquiry *inquiry, void (*detect)(FlInquiry *, const FlTask *))
{
	fl_parallel_for(inquiry->trace->tasks->len, detect_in_task, &(TaskLoop){ inquiry, detect });
}

void fl_inquiry_visit(const FlInquiry *inquiry, const FlTrack *track, FlLongest kind,
		      int64_t least_ns, FlSliceVisitor visit, void *context)
{
	fl_track_visit_long(track, kind, inquiry->start_ns, inquiry->end_ns, least_ns, visit,
			    context);
}

bool fl_inquiry_keeps_cpu(const FlInquiry *inquiry, const FlCpu *cpu)
{
	return !inquiry->filter->cpus || (cpu && inquiry->filter->cpus[cpu - inquiry->trace->cpus]);
}

const FlCpu *fl_inquiry_last_cpu(const FlInquiry *inquiry, const FlTask *task, size_t slice)
{
	for (size_t back = 0; back <= MIN(slice, MAX_SLICES_BETWEEN_RUNS); back++) {
		uint32_t value = *fl_track_value_at(&task->states, slice - back);
		if (fl_slice_state(value) == FL_STATE_RUNNING)
			return &inquiry->trace->cpus[fl_slice_subject(value)];
	}
	return NULL;
}

static void say_task(const FlInquiry *inquiry, GString *text, const FlTask *task)
{
	if (task && !task->name)
		g_string_append_printf(text, "pid %" PRId32, task->pid);
	else
		g_string_append(text, fl_trace_get_task_name(inquiry->trace, task));
}

void fl_inquiry_say(const FlInquiry *inquiry, GString *text, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	for (; *format; format++) {
		if (*format != '%') {
			g_string_append_c(text, *format);
		} else if (*++format == 't') {
			say_task(inquiry, text, va_arg(args, const FlTask *));
		} else if (*format == 'd') {
			fl_append_rounded_duration(text, va_arg(args, int64_t),
						   inquiry->trace->clock_is_ns);
		} else if (*format == 'c') {
			g_autofree char *label =
				fl_trace_dup_cpu_label(inquiry->trace, va_arg(args, const FlCpu *));
			g_string_append(text, label);
		} else {
			g_string_append(text, va_arg(args, const char *));
		}
	}
	va_end(args);
}

void fl_inquiry_say_repeats(const FlInquiry *inquiry, GString *text, const FlCases *cases,
			    const char *things)
{
	if (cases->count < 2)
		return;
	g_string_append_printf(text, ". %" PRIu64 " such ", cases->count);
	fl_inquiry_say(inquiry, text, "%s took %d in all", things, cases->total_ns);
}

void fl_inquiry_report(FlInquiry *inquiry, FlFinding finding, const FlCases *cases, GString *text)
{
	finding.text = g_string_free(text, FALSE);
	finding.start_ns = cases->worst.start_ns;
	finding.end_ns = cases->worst.end_ns;
	finding.count = cases->count;
	finding.total_ns = cases->total_ns;
	g_mutex_lock(&inquiry->lock);
	g_array_append_val(inquiry->findings, finding);
	g_mutex_unlock(&inquiry->lock);
}
