/* Times and durations as text, in whole nanoseconds with no floating point on the way. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* "80.564013583" */
void fl_append_seconds(GString *out, int64_t time_ns);
/* "20.412 ms", or a bare count of ticks unless @is_ns. */
void fl_append_duration(GString *out, int64_t duration_ns, bool is_ns);
/* Three digits, for a sentence: "20.4 ms". */
void fl_append_rounded_duration(GString *out, int64_t duration_ns, bool is_ns);

/* A signed number with a unit, which only 0 may leave out. */
bool fl_parse_duration(const char *text, int64_t *duration_ns, GError **error);
/* Reads a time as docs/commands.md describes, for a trace from @first_ns to @last_ns. */
bool fl_parse_time(const char *text, int64_t first_ns, int64_t last_ns, int64_t *time_ns,
		   GError **error);
