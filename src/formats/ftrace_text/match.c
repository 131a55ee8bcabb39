/*
 * Only task names and free text can end in more than one place, so only they backtrack. A name
 * has at most MAX_COMM ends and a pattern at most one free text, after which come only numbers:
 * the cost is linear in the text. Recursion is no deeper than a pattern has fields.
 */
#include "formats/ftrace_text/match.h"

#define KERNEL_COMM 15
#define MAX_COMM 64 /* converters print names longer than the kernel's */
#define MAX_PADDING 8
#define MAX_STATE 24
#define MAX_WORD 512

static const char *match(const FlFormStep *step, FlChars s, FlChars *values);

/* Tries the rest of the pattern with this step's field ending @size bytes into @s. */
static inline const char *match_after(const FlFormStep *step, FlChars s, size_t size,
				      FlChars *values)
{
	FlChars rest = { s.at + size, s.end };

	if (!chars_empty(step[1].literal) && chars_peek(rest) != *step[1].literal.at)
		return NULL;
	values[0] = (FlChars){ s.at, rest.at };
	return match(step + 1, rest, values + 1);
}

static const char *match_longest(const FlFormStep *step, FlChars s, size_t max, FlChars *values)
{
	for (size_t size = MIN(max, chars_size(s)) + 1; size-- > 0;) {
		const char *end = match_after(step, s, size, values);
		if (end)
			return end;
	}
	return NULL;
}

/* Longest first, because "a pid=1" may be the name, but never past what the kernel allows. */
static const char *match_comm(const FlFormStep *step, FlChars s, FlChars *values)
{
	const char *end = match_longest(step, s, KERNEL_COMM, values);

	for (size_t size = KERNEL_COMM + 1; !end && size <= MIN(MAX_COMM, chars_size(s)); size++)
		end = match_after(step, s, size, values);
	return end;
}

static bool take_signed(FlChars *s)
{
	const char *start = s->at += chars_peek(*s) == '-';
	const char *limit = chars_first(*s, 20).end;

	while (s->at < limit && char_is_digit(*s->at))
		s->at++;
	return s->at > start;
}

static bool take_state(FlChars *s)
{
	const char *start = s->at, *limit = chars_first(*s, MAX_STATE).end;

	while (s->at < limit && *s->at != ' ')
		s->at++;
	return s->at > start;
}

static bool take_until(FlChars *s, FlChars literal)
{
	FlChars window = chars_first(*s, MAX_WORD);

	if (chars_empty(literal)) {
		const char *space = chars_find_char(window, ' ');
		s->at = space ? space : window.end;
		return true;
	}

	const char *found = memmem(window.at, chars_size(window), literal.at, chars_size(literal));
	if (found)
		s->at = found;
	return found != NULL;
}

/* For the kinds of field that have only one possible end. */
static bool take_field(const FlFormStep *step, FlChars *s, FlChars *value)
{
	uint64_t number;
	bool taken = true;

	if (step->kind == FL_FORM_DECIMAL) {
		FlChars padding = chars_first(*s, MAX_PADDING);
		s->at += chars_take_spaces(&padding);
	}
	value->at = s->at;
	switch (step->kind) {
	case FL_FORM_DECIMAL:
		taken = take_signed(s);
		break;
	case FL_FORM_HEX:
	case FL_FORM_SIGNED_HEX:
		taken = chars_take_hex(s, &number);
		break;
	case FL_FORM_STATE:
		taken = take_state(s);
		break;
	case FL_FORM_REST:
		s->at = s->end;
		break;
	default:
		taken = take_until(s, step[1].literal);
	}
	value->end = s->at;
	return taken;
}

/* Where the match ends, or NULL. */
static const char *match(const FlFormStep *step, FlChars s, FlChars *values)
{
	for (;; step++, values++) {
		if (!chars_starts_with(s, step->literal))
			return NULL;
		s.at += chars_size(step->literal);
		if (!step->kind)
			return chars_empty(s) || *s.at == ' ' ? s.at : NULL;
		if (step->kind == FL_FORM_COMM)
			return match_comm(step, s, values);
		if (step->kind == FL_FORM_TEXT)
			return match_longest(step, s, chars_size(s), values);
		if (!take_field(step, &s, values))
			return NULL;
	}
}

bool fl_ftext_match_form(const FlForm *form, FlChars *text, FlChars values[FL_FORM_MAX_STEPS])
{
	const char *end = match(form->steps, *text, values);

	if (end)
		text->at = end;
	return end != NULL;
}
