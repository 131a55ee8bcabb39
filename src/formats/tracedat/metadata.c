/* The headers, formats, names and options that versions 6 and 7 store alike. */
#include "formats/tracedat/reader.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAX_OPTION_TEXT 4096
#define MAX_WARNINGS 100

static bool expect_label(FlCursor *cur, const char *label, GError **error)
{
	uint64_t offset = cur->origin + cur->pos;
	FlSpan found = fl_cursor_bytes(cur, label, strlen(label) + 1);

	if (!fl_cursor_check(cur, error))
		return false;
	if (memcmp(found.data, label, found.size) != 0)
		return fl_fail(error, FL_ERROR_CORRUPT, "expected \"%s\" at offset %" PRIu64, label,
			       offset);
	return true;
}

/* The file header's word size is user space's. The kernel's is that of a page's "commit". */
static bool read_header_info(FlDat *dat, FlCursor *cur, GError **error)
{
	if (!expect_label(cur, "header_page", error))
		return false;

	FlSpan block = fl_cursor_block(cur, "the page header's format", 8);
	g_autofree char *text = g_strndup(block.data, MIN(block.size, MAX_OPTION_TEXT));
	const char *commit = strstr(text, "commit;");
	const char *size = commit ? strstr(commit, "size:") : NULL;
	if (size && (size[5] == '4' || size[5] == '8'))
		dat->long_bytes = (uint8_t)(size[5] - '0');

	if (!expect_label(cur, "header_event", error))
		return false;
	fl_cursor_block(cur, "the event header's format", 8);
	fl_dat_add_unknown_type(dat);
	return true;
}

static bool read_formats(FlDat *dat, const char *system, FlCursor *cur, GError **error)
{
	uint64_t count = fl_cursor_number(cur, "a count of event formats", 4);

	for (uint64_t i = 0; i < count; i++) {
		uint64_t offset = cur->origin + cur->pos;
		FlSpan text = fl_cursor_block(cur, "an event format", 8);
		if (cur->missing)
			break;
		if (dat->formats->len == FL_MAX_TYPES)
			return fl_fail(error, FL_ERROR_LIMIT,
				       "more than %d event formats at offset %" PRIu64,
				       FL_MAX_TYPES, offset);
		if (!fl_dat_add_format(dat, system, text) &&
		    dat->source.warnings->len < MAX_WARNINGS)
			fl_source_warn(&dat->source,
				       "the event format at offset %" PRIu64 " has no name or id",
				       offset);
	}
	return true;
}

static bool read_systems(FlDat *dat, FlCursor *cur, GError **error)
{
	uint64_t count = fl_cursor_number(cur, "the count of event systems", 4);

	for (uint64_t i = 0; i < count && !cur->missing; i++) {
		uint64_t offset = cur->origin + cur->pos;
		const char *system = fl_cursor_string(cur, "an event system's name");
		if (strlen(system) > NAME_MAX)
			return fl_fail(error, FL_ERROR_CORRUPT,
				       "the system name at offset %" PRIu64 " is over %d bytes",
				       offset, NAME_MAX);
		if (!read_formats(dat, system, cur, error))
			return false;
	}
	return true;
}

/* Lines of "PID NAME". */
static void read_names(FlDat *dat, FlSpan text)
{
	for (FlSpan line; fl_span_next_line(&text, &line);) {
		size_t digits = 0;
		int32_t pid = 0;
		for (; digits < MIN(line.size, 9) && g_ascii_isdigit(line.data[digits]); digits++)
			pid = pid * 10 + (line.data[digits] - '0');
		if (!pid || digits == line.size || line.data[digits] != ' ')
			continue;

		FlSpan name = { line.data + digits + 1, line.size - digits - 1 };
		if (!fl_span_is(name, "<...>"))
			fl_source_set_name(&dat->source, pid, name.data, MIN(name.size, NAME_MAX));
	}
}

/* Lines of `0xADDRESS : "text"`. libtraceevent's own reader overruns on any other line. */
static void read_strings(FlDat *dat, FlSpan text)
{
	for (FlSpan span; fl_span_next_line(&text, &span);) {
		g_autofree char *line = g_strndup(span.data, span.size);
		char *rest;
		uint64_t address = strtoull(line, &rest, 16);
		size_t size = strlen(rest), start = strlen(" : \"");
		if (g_str_has_prefix(rest, " : \"") && size > start + 1 && rest[size - 1] == '"')
			g_hash_table_insert(dat->strings, GSIZE_TO_POINTER(address),
					    g_strndup(rest + start, size - start - 1));
	}
}

FlValue fl_dat_read_string_field(const FlSource *source, const FlRecord *record,
				 const FlField *field)
{
	if (field->offset + field->size > record->size)
		return (FlValue){ FL_VALUE_NONE };

	uint64_t address = fl_load(record->data + field->offset, field->size, field->swap);
	const char *text =
		g_hash_table_lookup(((const FlDat *)source)->strings, GSIZE_TO_POINTER(address));
	if (!text)
		return (FlValue){ FL_VALUE_POINTER, .number = address };
	return (FlValue){ FL_VALUE_SYMBOL, (uint32_t)strlen(text), text, address };
}

bool fl_dat_read_metadata(FlDat *dat, unsigned id, FlCursor *cur, GError **error)
{
	bool ok = true;

	if (id == FL_DAT_HEADER_INFO)
		ok = read_header_info(dat, cur, error);
	else if (id == FL_DAT_FTRACE_EVENTS)
		ok = read_formats(dat, "ftrace", cur, error);
	else if (id == FL_DAT_EVENT_FORMATS)
		ok = read_systems(dat, cur, error);
	else if (id == FL_DAT_KALLSYMS)
		dat->kallsyms_text = fl_cursor_block(cur, "the kernel's symbols", 4);
	else if (id == FL_DAT_PRINTK)
		read_strings(dat, fl_cursor_block(cur, "the printk formats", 4));
	else
		read_names(dat, fl_cursor_block(cur, "the task names", 8));
	return ok && fl_cursor_check(cur, error);
}

/* @name is a bare name, or trace_clock's list with the chosen one in brackets. The last one wins.
 */
void fl_dat_note_clock(FlDat *dat, FlSpan name)
{
	g_autofree char *text = g_strndup(name.data, MIN(name.size, MAX_OPTION_TEXT));
	const char *start = strchr(text, '[') ? strchr(text, '[') + 1 : text;
	size_t size = strcspn(start, "] \n");

	if (size) {
		g_free(dat->source.clock);
		dat->source.clock = g_strndup(start, size);
	}
}

/* One option for each CPU, and before an instance's CPUs one that only names it. */
static void read_cpu_stats(FlDat *dat, const char *text)
{
	const char *buffer = strstr(text, "Buffer: ");
	const char *events = strstr(text, "read events: ");

	if ((buffer || !dat->stats->len) && dat->stats->len < FL_MAX_STREAMS) {
		const char *name = buffer ? buffer + strlen("Buffer: ") : "";
		FlDatBufferStats stats = { g_strndup(name, strcspn(name, "\n")),
					   g_array_new(FALSE, FALSE, sizeof(uint32_t)) };
		g_array_append_val(dat->stats, stats);
	}
	if (g_str_has_prefix(text, "CPU: ") && events && events[strlen("read events: ")] != '0') {
		uint32_t cpu = (uint32_t)strtoul(text + strlen("CPU: "), NULL, 10);
		g_array_append_val(
			g_array_index(dat->stats, FlDatBufferStats, dat->stats->len - 1).cpus, cpu);
	}
}

static void read_guest(FlDat *dat, FlCursor option)
{
	const char *name = fl_cursor_string(&option, "a guest's name");
	FlGuestCpu cpu = { fl_cursor_number(&option, "a guest's trace id", 8) };
	uint64_t count = fl_cursor_number(&option, "a guest's CPU count", 4);

	for (; count && dat->source.guest_cpus->len < FL_MAX_CPUS; count--) {
		cpu.cpu = (uint32_t)fl_cursor_number(&option, "a virtual CPU", 4);
		cpu.host_pid = (int32_t)fl_cursor_number(&option, "its thread", 4);
		if (option.missing)
			break;
		cpu.guest_name = g_strndup(name, MIN(strlen(name), NAME_MAX));
		g_array_append_val(dat->source.guest_cpus, cpu);
	}
}

void fl_dat_read_option(FlDat *dat, unsigned id, FlCursor option)
{
	g_autofree char *text =
		g_strndup((const char *)option.data, MIN(option.size, MAX_OPTION_TEXT));
	bool ok = true;

	switch (id) {
	case FL_DAT_DATE:
		ok = fl_dat_clock_add_offset(&dat->clock, text, 1000);
		break;
	case FL_DAT_OFFSET:
		ok = fl_dat_clock_add_offset(&dat->clock, text, 1);
		break;
	case FL_DAT_TIME_SHIFT:
		ok = fl_dat_clock_read_shift(&dat->clock, option);
		break;
	case FL_DAT_TSC2NSEC:
		ok = fl_dat_clock_read_tsc(&dat->clock, option);
		break;
	case FL_DAT_TRACEID:
		dat->source.trace_id = fl_cursor_number(&option, "the trace id", 8);
		break;
	case FL_DAT_GUEST:
		read_guest(dat, option);
		break;
	case FL_DAT_TRACECLOCK:
		fl_dat_note_clock(dat, (FlSpan){ text, strlen(text) });
		break;
	case FL_DAT_CPUSTAT:
		read_cpu_stats(dat, text);
		break;
	case FL_DAT_UNAME:
		g_free(dat->source.uname);
		dat->source.uname = g_steal_pointer(&text);
		break;
	case FL_DAT_CPUCOUNT:
		/* gpuvis keeps a table of its own under this id. */
		if (option.size == 4)
			dat->source.cpus = (uint32_t)fl_load(option.data, 4, option.swap);
		break;
	default:
		break;
	}
	if (!ok && dat->source.warnings->len < MAX_WARNINGS)
		fl_source_warn(&dat->source,
			       "the time option %u at offset %" PRIu64
			       " is malformed and not applied",
			       id, option.origin);
}
