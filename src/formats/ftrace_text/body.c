/*
 * Tracepoints print "name: text". System calls and the tracers' own events print no name, and are
 * told by their shape. trace_printk() prints "function: text", which nothing sets apart from a
 * tracepoint unless the function's name could not be an event's.
 */
#include "formats/ftrace_text/body.h"

#include "formats/ftrace_text/graph.h"
#include "formats/ftrace_text/systems.h"

FlChars fl_ftext_take_symbol(FlChars *chars)
{
	FlChars symbol = { chars->at, chars->at };

	while (symbol.end < chars->end &&
	       (char_is_word(*symbol.end) || *symbol.end == '.' || *symbol.end == '$'))
		symbol.end++;
	chars->at = symbol.end;
	return symbol;
}

static bool set_name(FlLine *line, const char *prefix, FlChars name)
{
	size_t used = strlen(prefix), size = chars_size(name);

	if (size > FL_FTEXT_MAX_NAME - used)
		return false;
	memcpy(line->name, prefix, used);
	memcpy(line->name + used, name.at, size);
	line->name[used + size] = '\0';
	return true;
}

static bool set_event(FlLine *line, const char *name, FlBodyKind body)
{
	line->body = body;
	return set_name(line, "", chars_of(name));
}

static bool read_named(FlChars name, FlChars text, FlLine *line)
{
	/* Without symbols, and in old Android kernels, a message comes under its address. */
	if (chars_is(name, "tracing_mark_write") || chars_is(name, "0") || chars_starts(name, "0x"))
		return set_event(line, "print", FL_BODY_MESSAGE);
	if (chars_is(name, "funcgraph_entry") || chars_is(name, "funcgraph_exit")) {
		if (fl_ftext_read_call(text, line))
			return true;
	}
	chars_take_spaces(&text);
	line->text = text;
	if (chars_is(name, "print") || chars_is(name, "bprint") || chars_is(name, "bputs"))
		line->body = FL_BODY_MESSAGE;
	else if (chars_is(name, "kernel_stack") || chars_is(name, "user_stack"))
		line->body = FL_BODY_STACK;
	return set_name(line, "", name);
}

/* What the sym-offset and sym-addr options add to a function: "+0x4/0x20 [module] <ffff0123>". */
static void take_symbol_details(FlChars *s)
{
	uint64_t number;

	if (chars_take(s, "+") && chars_take_hex(s, &number) && chars_take(s, "/"))
		chars_take_hex(s, &number);
	if (chars_starts(*s, " ["))
		chars_take_through(s, "]");

	FlChars rest = *s;
	if (chars_take(&rest, " <") && chars_take_hex(&rest, &number) && chars_take(&rest, ">"))
		*s = rest;
}

/* The wakeup tracers' "12:120:R   + [003]  34:100:R comm", with "==>" for a switch. */
static bool read_task_pair(FlChars s, FlLine *line)
{
	uint64_t number;

	if (!chars_take_decimal(&s, &number) || !chars_take(&s, ":"))
		return false;
	s = chars_first(s, 16);
	if (chars_find(s, " ==> ["))
		return set_event(line, "context_switch", FL_BODY_PLAIN);
	return chars_find(s, " + [") && set_event(line, "wakeup", FL_BODY_PLAIN);
}

static bool read_unnamed(FlChars s, const char *tracer, FlLine *line)
{
	if (chars_is(s, "<stack trace>"))
		return set_event(line, "kernel_stack", FL_BODY_STACK);
	if (chars_is(s, "<user stack trace>"))
		return set_event(line, "user_stack", FL_BODY_STACK);
	if (read_task_pair(s, line))
		return true;
	if (!strcmp(tracer, "hwlat") || !strcmp(tracer, "osnoise") || !strcmp(tracer, "timerlat"))
		return set_event(line, tracer, FL_BODY_PLAIN);

	FlChars symbol = fl_ftext_take_symbol(&s);
	if (chars_empty(symbol))
		return false;
	take_symbol_details(&s);
	if (chars_take(&s, ":"))
		return set_event(line, "print", FL_BODY_MESSAGE);
	if (chars_starts(s, " <-") || (chars_starts(s, "(") && chars_find(s, ") <-")))
		return set_event(line, "function", FL_BODY_PLAIN);
	if (chars_take(&symbol, "sys_")) {
		if (chars_starts(s, "("))
			return set_name(line, "sys_enter_", symbol);
		if (chars_starts(s, " -> "))
			return set_name(line, "sys_exit_", symbol);
	}
	/* Under a tracer a lone word is a function without its caller; otherwise it is damage. */
	return chars_empty(s) && *tracer && strcmp(tracer, "nop") != 0 &&
	       set_event(line, "function", FL_BODY_PLAIN);
}

static bool take_name(FlChars *s, FlChars *name)
{
	*name = chars_take_word(s);
	return !chars_empty(*name) && chars_take(s, ":") &&
	       (chars_empty(*s) || *s->at == ' ' || *s->at == '\t');
}

bool fl_ftext_read_body(FlChars chars, const char *tracer, FlLine *line)
{
	chars_take_spaces(&chars);
	if (chars_take(&chars, "(+")) { /* trace-cmd report --ts-diff */
		chars_take_through(&chars, ")");
		chars_take_spaces(&chars);
	}
	line->text = chars;

	FlChars text = chars, name;
	if (take_name(&text, &name) && !(char_is_digit(*name.at) && read_task_pair(chars, line)))
		return read_named(name, text, line);
	return read_unnamed(chars, tracer, line);
}

/* A marker has no name here, so a word and a colon alone do not make an event. */
static bool is_event(FlChars inside, const FlLine *line)
{
	return line->body == FL_BODY_PLAIN &&
	       (chars_find_char(inside, '=') || fl_ftext_find_system(line->name));
}

void fl_ftext_read_comment(FlChars chars, FlLine *line)
{
	FlChars inside = chars;

	chars_take(&inside, "/* ");
	if (chars_ends(inside, " */")) {
		inside.end -= strlen(" */");
		if (fl_ftext_read_body(chars_trim_end(inside), "", line) && is_event(inside, line))
			return;
	}
	line->text = chars;
	set_event(line, "print", FL_BODY_MESSAGE);
}
