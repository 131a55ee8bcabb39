#include "base/cursor.h"

#include <inttypes.h>

bool fl_span_next_line(FlSpan *rest, FlSpan *line)
{
	if (!rest->size)
		return false;

	const char *end = memchr(rest->data, '\n', rest->size);
	*line = (FlSpan){ rest->data, end ? (size_t)(end - rest->data) : rest->size };
	rest->data += line->size + (end != NULL);
	rest->size -= line->size + (end != NULL);
	return true;
}

FlSpan fl_cursor_bytes(FlCursor *cur, const char *what, uint64_t size)
{
	/* Compare with what is left: pos + size can wrap when a file supplies the size. */
	if (!cur->missing && size > cur->size - cur->pos) {
		cur->missing = what;
		cur->wanted = size;
	}
	if (cur->missing || !size)
		return (FlSpan){ "", 0 };
	cur->pos += size;
	return (FlSpan){ (const char *)cur->data + cur->pos - size, size };
}

uint64_t fl_cursor_number(FlCursor *cur, const char *what, size_t size)
{
	FlSpan bytes = fl_cursor_bytes(cur, what, size);

	return bytes.size ? fl_load(bytes.data, size, cur->swap) : 0;
}

FlSpan fl_cursor_block(FlCursor *cur, const char *what, size_t length_size)
{
	return fl_cursor_bytes(cur, what, fl_cursor_number(cur, what, length_size));
}

const char *fl_cursor_string(FlCursor *cur, const char *what)
{
	size_t left = fl_cursor_left(cur);
	size_t length = left ? strnlen((const char *)cur->data + cur->pos, left) : 0;

	return fl_cursor_bytes(cur, what, length + 1).data;
}

FlCursor fl_cursor_sub(FlCursor *cur, const char *what, uint64_t size)
{
	uint64_t origin = cur->origin + cur->pos;
	FlSpan bytes = fl_cursor_bytes(cur, what, size);

	if (cur->missing)
		return *cur;
	return (FlCursor){ .data = (const uint8_t *)bytes.data,
			   .size = bytes.size,
			   .origin = origin,
			   .swap = cur->swap };
}

FlCursor fl_cursor_at(const FlCursor *cur, const char *what, uint64_t offset)
{
	if (offset > cur->size)
		return (FlCursor){ .origin = offset, .missing = what, .wanted = 1 };
	return (FlCursor){ cur->data, cur->size, offset, cur->origin, cur->swap };
}

bool fl_cursor_check(const FlCursor *cur, GError **error)
{
	if (!cur->missing)
		return true;
	return fl_fail(error, FL_ERROR_TRUNCATED,
		       "%s at offset %" PRIu64 " needs %" PRIu64 " bytes, found %zu", cur->missing,
		       cur->origin + cur->pos, cur->wanted, cur->size - cur->pos);
}
