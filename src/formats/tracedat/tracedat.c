/*
 * Opening reads the metadata and finds each CPU's pages, but touches none of them: its cost does
 * not grow with the number of events.
 */
#include "formats/tracedat/tracedat.h"

#include "formats/ftrace_text/ftrace_text.h"
#include "formats/tracedat/reader.h"

static const char magic[10] = "\x17\x08\x44tracing";

bool fl_tracedat_recognise(const FlInput *input)
{
	size_t size;
	const void *data = g_bytes_get_data(input->bytes, &size);

	return size >= 3 && memcmp(data, magic, MIN(size, sizeof(magic))) == 0;
}

static void clear_stream(void *stream)
{
	g_clear_pointer(&((FlDatStream *)stream)->chunks, g_array_unref);
}

static void clear_stats(void *data)
{
	FlDatBufferStats *stats = data;

	g_free(stats->name);
	g_array_unref(stats->cpus);
}

static void clear(FlSource *source)
{
	FlDat *dat = (FlDat *)source;

	fl_dat_printer_free(dat->printer);
	fl_dat_clock_clear(&dat->clock);
	g_ptr_array_unref(dat->sections);
	g_array_unref(dat->streams);
	g_array_unref(dat->formats);
	g_array_unref(dat->stats);
	g_hash_table_unref(dat->strings);
	g_bytes_unref(dat->latency_text);
}

static const FlSourceOps ops = {
	.read_chunk = fl_dat_read_chunk,
	.read_field = fl_dat_read_string_field,
	.describe = fl_dat_describe,
	.find_symbol = fl_dat_find_symbol,
	.clear = clear,
};

static bool read_container(FlDat *dat, GError **error)
{
	FlCursor cur = dat->file;

	fl_cursor_bytes(&cur, "the signature", sizeof(magic));
	const char *version = fl_cursor_string(&cur, "the version");
	uint64_t byte_order = fl_cursor_number(&cur, "the byte order", 1);
	dat->big_endian = byte_order;
	cur.swap = dat->file.swap = dat->big_endian != (G_BYTE_ORDER == G_BIG_ENDIAN);
	dat->long_bytes = (uint8_t)fl_cursor_number(&cur, "the word size", 1);
	dat->page_bytes = (uint32_t)fl_cursor_number(&cur, "the page size", 4);
	if (!fl_cursor_check(&cur, error))
		return false;

	if (strcmp(version, "6") != 0 && strcmp(version, "7") != 0)
		return fl_fail(error, FL_ERROR_UNSUPPORTED,
			       "the version at offset 10 is \"%.8s\"; expected 6 or 7", version);
	if (byte_order > 1)
		return fl_fail(error, FL_ERROR_CORRUPT,
			       "the byte order at offset 12 is %d; expected 0 or 1",
			       (int)byte_order);
	if (dat->long_bytes != 4 && dat->long_bytes != 8)
		return fl_fail(error, FL_ERROR_CORRUPT,
			       "the word size at offset 13 is %d; expected 4 or 8",
			       dat->long_bytes);
	if (!fl_dat_check_page_size(dat->page_bytes, 14, error))
		return false;

	dat->source.version = (uint32_t)(*version - '0');
	return *version == '6' ? fl_dat_read_version6(dat, &cur, error)
			       : fl_dat_read_version7(dat, &cur, error);
}

static bool counts_nanoseconds(const char *clock)
{
	static const char *const tick_clocks[] = { "counter", "uptime", "x86-tsc", "ppc-tb", NULL };

	return !clock || !g_strv_contains(tick_clocks, clock);
}

FlSource *fl_tracedat_open(const FlInput *input, FlProgress *progress, GError **error)
{
	FlDat *dat = fl_source_new(sizeof(FlDat), &ops, "trace.dat", input->name, input->bytes);
	g_autoptr(FlSource) source = &dat->source;

	dat->file.data = g_bytes_get_data(input->bytes, &dat->file.size);
	dat->sections = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	dat->streams = g_array_new(FALSE, FALSE, sizeof(FlDatStream));
	g_array_set_clear_func(dat->streams, clear_stream);
	dat->formats = g_array_new(FALSE, FALSE, sizeof(FlDatFormat));
	dat->stats = g_array_new(FALSE, FALSE, sizeof(FlDatBufferStats));
	g_array_set_clear_func(dat->stats, clear_stats);
	dat->strings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	if (!read_container(dat, error))
		return NULL;

	if (dat->latency_text && !dat->streams->len) {
		g_autoptr(FlInput) text = fl_input_new(dat->latency_text, input->name);
		return fl_ftrace_text_open(text, progress, error);
	}
	if (dat->latency_text)
		fl_source_warn(source, "a latency tracer's text beside the events is not shown");
	fl_dat_publish_streams(dat);
	source->has_flags = true;
	source->on_host_clock = dat->clock.shifts != NULL;
	source->clock_is_ns = dat->clock.multiplier || counts_nanoseconds(source->clock);
	dat->printer = fl_dat_printer_new(dat);
	return g_steal_pointer(&source);
}
