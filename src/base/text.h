/* Text from a file is bytes: these keep it plain text wherever it is shown. */
#pragma once
#include <glib.h>
#include <stdint.h>

/* For a terminal: control characters and bytes that are not UTF-8 become escapes like \n, \x1b. */
void fl_append_printable(GString *out, const char *text, size_t size);
/* One CSV cell. Text that a spreadsheet would run as a formula gets a leading apostrophe. */
void fl_append_csv(GString *out, const char *text);
/* Several times quicker than printf, for columns of millions of numbers. */
void fl_append_uint(GString *out, uint64_t value);
void fl_append_int(GString *out, int64_t value);
