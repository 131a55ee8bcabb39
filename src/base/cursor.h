/*
 * Bounds-checked reading of untrusted bytes. The first failure sticks: later reads give zero, so a
 * run of reads needs one check at its end, and the message still names the first thing missing.
 */
#pragma once
#include "base/error.h"

#include <stdint.h>
#include <string.h>

typedef struct {
	const char *data;
	size_t size;
} FlSpan;

typedef struct {
	const uint8_t *data;
	size_t size, pos; /* pos <= size, always */
	uint64_t origin;  /* the file offset of @data, for messages */
	bool swap;	  /* the file's byte order is not ours */
	const char *missing;
	uint64_t wanted;
} FlCursor;

/* An unsigned number of 1, 2, 4 or 8 bytes at any alignment. The caller has checked the bounds. */
static inline uint64_t fl_load(const void *at, size_t size, bool swap)
{
	if (size == 4) {
		uint32_t value;
		memcpy(&value, at, 4);
		return swap ? __builtin_bswap32(value) : value;
	}
	if (size == 8) {
		uint64_t value;
		memcpy(&value, at, 8);
		return swap ? __builtin_bswap64(value) : value;
	}
	if (size == 2) {
		uint16_t value;
		memcpy(&value, at, 2);
		return swap ? __builtin_bswap16(value) : value;
	}
	return *(const uint8_t *)at;
}

static inline int64_t fl_sign_extend(uint64_t value, size_t size)
{
	unsigned unused_bits = 64 - 8 * (unsigned)size;

	return (int64_t)(value << unused_bits) >> unused_bits;
}

static inline bool fl_span_is(FlSpan span, const char *text)
{
	return span.size == strlen(text) && memcmp(span.data, text, span.size) == 0;
}

/* Takes the first line off @rest, without its newline. False when nothing is left. */
bool fl_span_next_line(FlSpan *rest, FlSpan *line);

static inline size_t fl_cursor_left(const FlCursor *cur)
{
	return cur->missing ? 0 : cur->size - cur->pos;
}

/* @what must outlive the cursor. */
FlSpan fl_cursor_bytes(FlCursor *cur, const char *what, uint64_t size);
uint64_t fl_cursor_number(FlCursor *cur, const char *what, size_t size);
/* Bytes that follow their length, itself @length_size bytes long. */
FlSpan fl_cursor_block(FlCursor *cur, const char *what, size_t length_size);
/* A terminated string; "" on failure. */
const char *fl_cursor_string(FlCursor *cur, const char *what);
/* A cursor over the next @size bytes, which @cur skips. It inherits a failure. */
FlCursor fl_cursor_sub(FlCursor *cur, const char *what, uint64_t size);
/* A copy of @cur at @offset, failed if that is past the end. */
FlCursor fl_cursor_at(const FlCursor *cur, const char *what, uint64_t offset);
bool fl_cursor_check(const FlCursor *cur, GError **error);
