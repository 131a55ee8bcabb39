/*
 *   time | cpu) [comm-pid |] [flags |] [duration |]  indented call
 *
 * Options switch each column on and off. Other events appear as C comments in the call's place.
 */
#include "formats/ftrace_text/graph.h"

#include "formats/ftrace_text/body.h"
#include "formats/ftrace_text/head.h"
#include "model/source.h"

/* A name of 7 bytes and a pid, centred. */
#define MAX_TASK_COLUMNS 24

static bool take_bar(FlChars *s)
{
	FlChars rest = *s;

	chars_take_spaces(&rest);
	if (!chars_take(&rest, "|"))
		return false;
	*s = rest;
	return true;
}

/* "+ 12.345 us", where the sign says how long it is. Negative if there is none. */
static int64_t take_duration(FlChars *s)
{
	FlChars rest = *s;
	uint64_t whole;
	int64_t part = 0;

	chars_take_spaces(&rest);
	if (chars_peek(rest) && strchr("+!#*@$", *rest.at))
		rest.at++;
	chars_take_spaces(&rest);
	if (!chars_take_decimal(&rest, &whole) || whole > FL_MAX_TIME_NS / 2000)
		return -1;
	if (chars_take(&rest, ".")) {
		for (int64_t unit = 100; char_is_digit(chars_peek(rest)); unit /= 10)
			part += (*rest.at++ - '0') * unit;
	}
	if (!chars_take(&rest, " us"))
		return -1;
	*s = rest;
	return (int64_t)whole * 1000 + part;
}

/* What follows a closing brace: nothing, or a comment with the function's name or its result. */
static bool parse_return(FlChars s, FlGraphCall *call)
{
	call->kind = FL_BODY_RETURN;
	if (chars_take(&s, " /* "))
		call->function = fl_ftext_take_symbol(&s);
	else if (!chars_empty(s) && *s.at != ' ')
		return false;
	return true;
}

bool fl_ftext_parse_call(FlChars text, FlGraphCall *call)
{
	*call = (FlGraphCall){ .duration_ns = take_duration(&text) };
	take_bar(&text);

	size_t indent = chars_take_spaces(&text);
	call->depth = (uint32_t)(indent < 2 ? 0 : indent / 2 - 1);
	call->function = (FlChars){ text.at, text.at };
	if (call->depth >= FL_FTEXT_MAX_DEPTH)
		return false;
	if (chars_take(&text, "}"))
		return parse_return(text, call);

	call->function = fl_ftext_take_symbol(&text);
	if (chars_empty(call->function) || !(chars_starts(text, "(") || chars_starts(text, " [")))
		return false;
	call->kind =
		chars_ends(text, ") {") || chars_find(text, ") { ") ? FL_BODY_CALL : FL_BODY_LEAF;
	return call->kind == FL_BODY_CALL || chars_find(text, ");");
}

bool fl_ftext_read_call(FlChars text, FlLine *line)
{
	if (!fl_ftext_parse_call(text, &line->call))
		return false;
	line->body = line->call.kind;
	line->text = text;
	/* With no column before it, the indent is all that shows the depth. */
	if (line->call.duration_ns >= 0 || chars_starts(chars_trim(text), "|"))
		line->text = chars_trim(text);
	g_strlcpy(line->name, line->body == FL_BODY_RETURN ? "funcgraph_exit" : "funcgraph_entry",
		  sizeof(line->name));
	return true;
}

/* All of @task is "comm-pid", with any padding. */
static bool parse_task(FlChars task, FlChars *comm, int32_t *pid)
{
	task = chars_trim(task);

	const char *dash = memrchr(task.at, '-', chars_size(task));
	if (!dash)
		return false;

	FlChars digits = { dash + 1, task.end };
	uint32_t number;
	if (!chars_take_bounded(&digits, INT32_MAX, &number) || !chars_empty(digits))
		return false;
	*comm = (FlChars){ task.at, dash };
	*pid = (int32_t)number;
	return true;
}

/* Takes a task and the @separator after it, which the task's name may hold too. */
static bool take_task(FlChars *s, const char *separator, FlChars *comm, int32_t *pid)
{
	FlChars window = chars_first(*s, MAX_TASK_COLUMNS);

	while (chars_take_through(&window, separator)) {
		if (parse_task((FlChars){ s->at, window.at - strlen(separator) }, comm, pid)) {
			s->at = window.at;
			return true;
		}
	}
	return false;
}

static bool take_time_column(FlChars *s, FlLine *line)
{
	FlChars rest = *s;

	chars_take_spaces(&rest);
	if (!(fl_ftext_take_microseconds(&rest, line) || fl_ftext_take_time(&rest, line)) ||
	    !take_bar(&rest))
		return false;
	*s = rest;
	return true;
}

static void take_flags_column(FlChars *s, FlLine *line)
{
	FlChars rest = *s;

	chars_take_spaces(&rest);
	if (fl_ftext_take_flags(&rest, line) && take_bar(&rest)) {
		*s = rest;
	} else {
		line->has_flags = false;
		line->flags = line->preempt_count = 0;
	}
}

static FlLineKind parse_body(FlChars s, FlLine *line)
{
	if (fl_ftext_read_call(s, line))
		return FL_LINE_EVENT;
	take_bar(&s);
	chars_take_spaces(&s);
	if (chars_starts(s, "==========>") || chars_starts(s, "<=========="))
		return FL_LINE_COMMENT; /* an interrupt begins or ends */
	if (!chars_starts(s, "/* "))
		return FL_LINE_UNREADABLE;
	fl_ftext_read_comment(s, line);
	return FL_LINE_EVENT;
}

FlLineKind fl_ftext_parse_graph_line(FlChars chars, FlLine *line)
{
	bool timed = take_time_column(&chars, line);

	if (timed) {
		FlLine relative; /* a second time column adds nothing */
		take_time_column(&chars, &relative);
	}
	chars_take_spaces(&chars);
	if (!chars_take_bounded(&chars, FL_MAX_CPUS - 1, &line->cpu) || !chars_take(&chars, ")"))
		return FL_LINE_UNREADABLE;

	FlChars next = chars, comm;
	if (!timed && take_task(&next, " => ", &comm, &line->previous_pid) &&
	    parse_task(next, &line->comm, &line->pid))
		return FL_LINE_TASK_CHANGE;
	if (!take_task(&chars, " |", &line->comm, &line->pid))
		line->pid = FL_FTEXT_NO_PID;
	take_flags_column(&chars, line);

	FlLineKind kind = parse_body(chars, line);
	return kind == FL_LINE_EVENT && !timed ? FL_LINE_UNTIMED : kind;
}
