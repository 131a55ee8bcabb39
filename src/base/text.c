#include "base/text.h"

#include <stdbool.h>
#include <string.h>

/* Marks that reverse the direction of text could make one line pass for another. */
static bool is_control(gunichar c)
{
	return g_unichar_iscntrl(c) || (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

void fl_append_printable(GString *out, const char *text, size_t size)
{
	for (const char *end = text + size; text < end;) {
		const char *plain = text;
		while (text < end && *text >= ' ' && *text <= '~')
			text++;
		g_string_append_len(out, plain, text - plain);
		if (text == end)
			break;

		gunichar c = g_utf8_get_char_validated(text, end - text);
		if (c <= 0x10ffff && !is_control(c)) {
			g_string_append_unichar(out, c);
			text = g_utf8_next_char(text);
		} else if (*text == '\n' || *text == '\t') {
			g_string_append(out, *text++ == '\n' ? "\\n" : "\\t");
		} else {
			g_string_append_printf(out, "\\x%02x", (uint8_t)*text++);
		}
	}
}

void fl_append_csv(GString *out, const char *text)
{
	bool quoted = strpbrk(text, ",;\"\n\t") != NULL;
	char lead = text[strspn(text, " \t\n")];

	if (quoted)
		g_string_append_c(out, '"');
	if (lead && strchr("=+-@", lead))
		g_string_append_c(out, '\'');
	while (*text) {
		size_t size = strcspn(text, "\"\n\t");
		fl_append_printable(out, text, size);
		text += size;
		if (*text == '"')
			g_string_append_c(out, '"');
		if (*text)
			g_string_append_c(out, *text++);
	}
	if (quoted)
		g_string_append_c(out, '"');
}

void fl_append_uint(GString *out, uint64_t value)
{
	char digits[20];
	size_t start = sizeof(digits);

	do {
		digits[--start] = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	g_string_append_len(out, digits + start, (gssize)(sizeof(digits) - start));
}

void fl_append_int(GString *out, int64_t value)
{
	if (value < 0)
		g_string_append_c(out, '-');
	fl_append_uint(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}
