#include "model/sched_state.h"

static uint64_t mask_of(const FlStateBits *bits, const char *letters)
{
	uint64_t mask = 0;

	for (size_t bit = 0; bit < sizeof(bits->letters); bit++)
		if (bits->letters[bit] && (!letters || strchr(letters, bits->letters[bit])))
			mask |= (uint64_t)1 << bit;
	return mask;
}

FlStateMasks fl_state_masks(const FlStateBits *bits)
{
	return (FlStateMasks){ .lettered = mask_of(bits, NULL) & ~bits->preempt_bit,
			       .dead = mask_of(bits, "XZx"),
			       .uninterruptible = mask_of(bits, "D"),
			       .no_load = mask_of(bits, "NI") };
}

size_t fl_state_format_letters(const FlStateBits *bits, uint64_t prev_state,
			       char text[FL_STATE_LETTERS_BYTES])
{
	size_t size = 0;

	for (uint32_t rest = (uint32_t)(prev_state & ~bits->preempt_bit); rest; rest &= rest - 1) {
		char letter = bits->letters[__builtin_ctz(rest)];
		if (letter && size)
			text[size++] = '|';
		if (letter)
			text[size++] = letter;
	}
	if (!size)
		text[size++] = 'R';
	if (prev_state & bits->preempt_bit)
		text[size++] = '+';
	text[size] = '\0';
	return size;
}
