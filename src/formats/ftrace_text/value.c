#include "formats/ftrace_text/value.h"

#include "formats/ftrace_text/body.h"

/* The bits of fl_modern_state_bits. */
enum {
	STATE_S = 0x01,
	STATE_D = 0x02,
	STATE_STOPPED = 0x04,
	STATE_TRACED = 0x08,
	STATE_DEAD = 0x10,
	STATE_ZOMBIE = 0x20,
	STATE_PARKED = 0x40,
	STATE_IDLE = 0x80,
	STATE_PREEMPTED = 0x100,
};

/* Bits of kernels before 4.14, which combine them. */
enum { OLD_STATE_PARKED = 0x200, OLD_STATE_NOLOAD = 0x400 };

static FlValue as_text(FlValueKind kind, FlChars text, uint64_t number)
{
	return (FlValue){ kind, (uint32_t)chars_size(text), text.at, number };
}

static FlValue as_string(FlChars text)
{
	return as_text(FL_VALUE_STRING, text, 0);
}

static FlValue as_number(FlValueKind kind, uint64_t number)
{
	return (FlValue){ .kind = kind, .number = number };
}

static FlValue from_decimal(FlChars text)
{
	FlChars s = text;
	bool negative = chars_take(&s, "-");
	uint64_t number;

	if (!chars_take_decimal(&s, &number) || !chars_empty(s))
		return as_string(text);
	if (!negative)
		return as_number(number > INT64_MAX ? FL_VALUE_UINT : FL_VALUE_INT, number);
	return number <= (uint64_t)INT64_MAX + 1 ? as_number(FL_VALUE_INT, -number)
						 : as_string(text);
}

static FlValue from_hex(FlValueKind kind, FlChars text)
{
	FlChars s = text;
	uint64_t number;

	return chars_take_hex(&s, &number) && chars_empty(s) ? as_number(kind, number)
							     : as_string(text);
}

static FlValue from_any(FlChars text)
{
	/* %p prints 16 digits with no prefix, and pads with zeros where a decimal would not. */
	bool pointer_sized = chars_size(text) == 16;

	if (chars_starts(text, "0x")) {
		bool in_kernel = chars_size(text) == 18 && chars_starts(text, "0xffff") &&
				 !chars_starts(text, "0xffffffffffff");
		return from_hex(in_kernel ? FL_VALUE_POINTER : FL_VALUE_UINT, text);
	}

	FlValue value = from_decimal(text);
	if (pointer_sized && (value.kind == FL_VALUE_STRING || *text.at == '0'))
		return from_hex(FL_VALUE_POINTER, text);
	return value;
}

static FlValue from_symbol(FlChars text)
{
	FlChars rest = text, symbol = fl_ftext_take_symbol(&rest);

	if (chars_starts(symbol, "0x"))
		return from_hex(FL_VALUE_POINTER, symbol);
	return as_string(chars_empty(symbol) ? text : symbol);
}

static uint64_t state_of_letters(FlChars letters)
{
	switch (chars_peek(letters)) {
	case 'R':
		return chars_ends(letters, "+") ? STATE_PREEMPTED : 0;
	case 'D':
		return chars_find_char(letters, 'N') ? STATE_IDLE : STATE_D;
	case 'T':
		return STATE_STOPPED;
	case 't':
		return STATE_TRACED;
	case 'X':
	case 'x':
		return STATE_DEAD;
	case 'Z':
		return STATE_ZOMBIE;
	case 'P':
		return STATE_PARKED;
	case 'I':
	case 'W': /* trace-cmd's plugin */
		return STATE_IDLE;
	default: /* S, and any other way of not being runnable */
		return STATE_S;
	}
}

/* The text does not say which kernel printed it, but few numbers mean two things. */
static uint64_t state_of_number(uint64_t number)
{
	if (number & STATE_D)
		return number & OLD_STATE_NOLOAD ? STATE_IDLE : STATE_D;
	if (number & 0xff)
		return number & -number;
	if (number == OLD_STATE_PARKED)
		return STATE_PARKED;
	return number ? STATE_PREEMPTED : 0;
}

static FlValue from_state(FlChars text)
{
	FlValue printed = from_any(text);

	if (printed.kind == FL_VALUE_STRING)
		return as_text(FL_VALUE_SYMBOL, text, state_of_letters(text));

	uint64_t state = state_of_number(printed.number);
	if (state == 0 || state == STATE_PREEMPTED)
		return as_text(FL_VALUE_SYMBOL, chars_of(state ? "R+" : "R"), state);

	const char *letter = &fl_modern_state_bits.letters[__builtin_ctzll(state)];
	return as_text(FL_VALUE_SYMBOL, (FlChars){ letter, letter + 1 }, state);
}

FlValue fl_ftext_convert(FlFormKind kind, FlChars text)
{
	switch (kind) {
	case FL_FORM_DECIMAL:
		return from_decimal(text);
	case FL_FORM_HEX:
		return from_hex(FL_VALUE_UINT, text);
	case FL_FORM_SIGNED_HEX:
		return from_hex(FL_VALUE_INT, text);
	case FL_FORM_POINTER:
		return from_hex(FL_VALUE_POINTER, text);
	case FL_FORM_ANY:
		return from_any(text);
	case FL_FORM_SYMBOL:
		return from_symbol(text);
	case FL_FORM_STATE:
		return from_state(text);
	default:
		return as_string(text);
	}
}
