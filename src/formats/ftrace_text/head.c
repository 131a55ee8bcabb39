/*
 *   [instance: ]comm-pid [(tgid)] [cpu] [flags] time: body
 *   [instance: ]comm-pid cpuFLAGS time: body
 *
 * A task may call itself anything, even something that reads as a head. The kernel pads its name
 * to 16 columns, so the dash in that column is tried first, and others only if that fails.
 */
#include "formats/ftrace_text/head.h"

#include "model/source.h"

#define COMM_COLUMNS 16
#define LATENCY_COMM_COLUMNS 8
#define MAX_COMM 64 /* converters print names longer than the kernel's */
#define MAX_DASH_COLUMN 384

static int64_t scale_time(uint64_t whole, uint64_t unit, uint64_t part)
{
	if (whole >= FL_MAX_TIME_NS / unit)
		return FL_MAX_TIME_NS;
	return (int64_t)(whole * unit + part);
}

bool fl_ftext_take_time(FlChars *chars, FlLine *line)
{
	static const uint32_t digit_ns[] = { 0,	    100000000, 10000000, 1000000, 100000,
					     10000, 1000,      100,	 10,	  1 };
	FlChars s = *chars;
	uint64_t whole, part;

	if (!chars_take_decimal(&s, &whole))
		return false;
	line->in_ticks = !chars_take(&s, ".");
	if (line->in_ticks) {
		line->time_ns = scale_time(whole, 1, 0);
	} else {
		const char *start = s.at;
		if (!chars_take_decimal(&s, &part) || s.at - start > 9)
			return false;
		line->time_ns = scale_time(whole, 1000000000, part * digit_ns[s.at - start]);
	}
	*chars = s;
	return true;
}

bool fl_ftext_take_microseconds(FlChars *chars, FlLine *line)
{
	FlChars s = *chars;
	uint64_t whole;

	if (!chars_take_decimal(&s, &whole) || !(chars_take(&s, "us") || chars_take(&s, " us")))
		return false;
	line->time_ns = scale_time(whole, 1000, 0);
	line->in_ticks = false;
	*chars = s;
	return true;
}

static uint8_t irq_flags(char c)
{
	switch (c) {
	case 'd':
		return FL_FLAG_IRQS_OFF;
	case 'D':
		return FL_FLAG_IRQS_OFF | FL_FLAG_BH_OFF;
	case 'b':
		return FL_FLAG_BH_OFF;
	default:
		return 0;
	}
}

/* Since 6.13, B, b and L are N, n and p with a lazy request as well. */
static uint8_t resched_flags(char c)
{
	switch (c) {
	case 'N':
	case 'B':
		return FL_FLAG_NEED_RESCHED | FL_FLAG_PREEMPT_RESCHED;
	case 'n':
	case 'b':
		return FL_FLAG_NEED_RESCHED;
	case 'p':
	case 'L':
		return FL_FLAG_PREEMPT_RESCHED;
	default:
		return 0;
	}
}

static uint8_t context_flags(char c)
{
	switch (c) {
	case 'h':
		return FL_FLAG_HARDIRQ;
	case 's':
		return FL_FLAG_SOFTIRQ;
	case 'H':
		return FL_FLAG_HARDIRQ | FL_FLAG_SOFTIRQ;
	case 'z':
		return FL_FLAG_NMI;
	case 'Z':
		return FL_FLAG_NMI | FL_FLAG_HARDIRQ;
	default:
		return 0;
	}
}

bool fl_ftext_take_flags(FlChars *chars, FlLine *line)
{
	FlChars s = chars_first(*chars, 9);
	const char *flags = s.at;

	if (!g_ascii_isalpha(chars_peek(s)) && chars_peek(s) != '.')
		return false;
	while (g_ascii_isalnum(chars_peek(s)) || chars_peek(s) == '.')
		s.at++;
	if (s.at - flags < 4 || s.at - flags > 8)
		return false;

	/* Real-time kernels put a column for lazy rescheduling before the context. */
	bool lazy = s.at - flags > 5 && !context_flags(flags[2]) && !g_ascii_isxdigit(flags[3]);
	const char *context = flags + (lazy ? 3 : 2);

	line->has_flags = true;
	line->flags = irq_flags(flags[0]) | resched_flags(flags[1]) | context_flags(context[0]);
	line->preempt_count =
		context[1] == '.' ? 0 : (uint8_t)MAX(g_ascii_xdigit_value(context[1]), 0);
	chars->at = s.at;
	return true;
}

static bool take_tgid(FlChars *s)
{
	while (chars_peek(*s) == ' ' || chars_peek(*s) == '-' || char_is_digit(chars_peek(*s)))
		s->at++;
	return chars_take(s, ")");
}

/* The latency layout marks a long delay before the next event with one character. */
static bool take_latency_time(FlChars *s, FlLine *line)
{
	if (!fl_ftext_take_microseconds(s, line))
		return false;
	if (!chars_empty(*s) && *s->at != ':')
		s->at++;
	return true;
}

/* Everything after the dash. Sets @columns to the width that this layout gives the name. */
static bool take_columns(FlChars *chars, FlLine *line, size_t *columns)
{
	FlChars s = *chars;
	uint32_t pid;

	if (!chars_take_bounded(&s, INT32_MAX, &pid) || !chars_take_spaces(&s))
		return false;
	if (chars_take(&s, "(") && !(take_tgid(&s) && chars_take_spaces(&s)))
		return false;

	bool usual = chars_take(&s, "[");
	if (!chars_take_bounded(&s, FL_MAX_CPUS - 1, &line->cpu) || (usual && !chars_take(&s, "]")))
		return false;
	if (usual)
		chars_take_spaces(&s);
	line->has_flags = false;
	line->flags = line->preempt_count = 0;
	if (!fl_ftext_take_flags(&s, line) && !usual)
		return false;
	chars_take_spaces(&s);
	if (!((!usual && take_latency_time(&s, line)) || fl_ftext_take_time(&s, line)) ||
	    !chars_take(&s, ":"))
		return false;
	line->pid = (int32_t)pid;
	*columns = usual ? COMM_COLUMNS : LATENCY_COMM_COLUMNS;
	*chars = s;
	return true;
}

/* Splits what stands before the dash into trace-cmd's instance prefix and the task's name. */
static bool split_task(FlChars task, size_t columns, FlLine *line)
{
	const char *start = task.at;

	line->buffer = (FlChars){ start, start };
	if (chars_size(task) > columns + 2 &&
	    chars_starts((FlChars){ task.end - columns - 2, task.end }, ": ")) {
		line->buffer = chars_trim((FlChars){ start, task.end - columns - 2 });
		task.at = task.end - columns;
	}

	bool aligned = chars_size(task) == columns;
	chars_take_spaces(&task);
	line->comm = task;
	/* Out of its column, beware of a comment, of JSON, and of `perf script` with a pid of -1.
	 */
	return aligned ||
	       (chars_size(task) <= MAX_COMM && *start != '#' && !chars_ends(task, " ") &&
		!(chars_size(task) > COMM_COLUMNS && chars_find_char(task, '"')) && *start != '{');
}

static bool take_head_at(FlChars *chars, const char *dash, FlLine *line)
{
	FlChars rest = { dash + 1, chars->end };
	size_t columns;

	if (!take_columns(&rest, line, &columns) ||
	    !split_task((FlChars){ chars->at, dash }, columns, line))
		return false;
	*chars = rest;
	return true;
}

bool fl_ftext_take_head(FlChars *chars, FlLine *line)
{
	if (chars_size(*chars) > COMM_COLUMNS && chars->at[COMM_COLUMNS] == '-' &&
	    take_head_at(chars, chars->at + COMM_COLUMNS, line))
		return true;

	FlChars window = chars_first(*chars, MAX_DASH_COLUMN);
	for (const char *dash; (dash = chars_find_char(window, '-')); window.at = dash + 1) {
		if (take_head_at(chars, dash, line))
			return true;
	}
	return false;
}
