/* What the parts of the trace.dat reader share. */
#pragma once
#include "base/cursor.h"
#include "formats/tracedat/clock.h"
#include "model/source.h"
#include "symbols/kallsyms.h"

#define FL_DAT_MAX_PAGE_BYTES (8U << 20)
#define FL_DAT_MAX_CHUNK_BYTES (10 * FL_DAT_MAX_PAGE_BYTES)
/* The type of records whose id has no format in the file. */
#define FL_DAT_UNKNOWN_TYPE 0

/* Option ids. A version 7 section has the id of the option that points to it. */
enum {
	FL_DAT_OPTIONS = 0,
	FL_DAT_DATE = 1,
	FL_DAT_CPUSTAT = 2,
	FL_DAT_BUFFER = 3,
	FL_DAT_TRACECLOCK = 4,
	FL_DAT_UNAME = 5,
	FL_DAT_OFFSET = 7,
	FL_DAT_CPUCOUNT = 8,
	FL_DAT_TRACEID = 11,
	FL_DAT_TIME_SHIFT = 12,
	FL_DAT_GUEST = 13,
	FL_DAT_TSC2NSEC = 14,
	FL_DAT_STRINGS = 15,
	FL_DAT_HEADER_INFO = 16,
	FL_DAT_FTRACE_EVENTS = 17,
	FL_DAT_EVENT_FORMATS = 18,
	FL_DAT_KALLSYMS = 19,
	FL_DAT_PRINTK = 20,
	FL_DAT_CMDLINES = 21,
	FL_DAT_BUFFER_TEXT = 22,
};

typedef enum { FL_DAT_PLAIN, FL_DAT_ZSTD, FL_DAT_ZLIB } FlDatPacking;

typedef struct {
	uint64_t offset;
	uint32_t packed_bytes, bytes;
} FlDatChunk;

/* One CPU's pages in one buffer. */
typedef struct {
	const char *buffer;
	uint32_t buffer_number, cpu, page_bytes;
	uint64_t offset, size; /* as far as the file holds them */
	GArray *chunks;	       /* FlDatChunk, if compressed */
	bool cut_off;
} FlDatStream;

typedef struct {
	FlSpan text;
	const char *system;
} FlDatFormat;

/* From the CPUSTAT options, which name the buffers and CPUs of a file that has lost its end. */
typedef struct {
	char *name;
	GArray *cpus; /* uint32_t: those that had events */
} FlDatBufferStats;

typedef struct FlDatPrinter FlDatPrinter;

typedef struct {
	FlSource source;
	FlCursor file;
	bool big_endian;
	uint8_t long_bytes; /* the kernel's */
	uint32_t page_bytes;
	FlDatPacking packing;
	GPtrArray *sections; /* GBytes: unpacked metadata that spans point into */
	uint64_t section_bytes, data_bytes, unpacked_bytes;
	uint32_t buffers;
	GArray *streams; /* FlDatStream, parallel to source.streams once open */
	GArray *formats; /* FlDatFormat, parallel to source.types */
	GArray *stats;	 /* FlDatBufferStats */
	uint16_t type_of_id[1 << 16];
	FlDatClock clock;
	FlSpan kallsyms_text;
	GHashTable *strings;  /* from the printk section: an address to its text, without quotes */
	GBytes *latency_text; /* in place of pages, from the latency tracers */
	FlDatPrinter *printer;
} FlDat;

/* version6.c and version7.c: @cur is just past the page size. */
bool fl_dat_read_version6(FlDat *dat, FlCursor *cur, GError **error);
bool fl_dat_read_version7(FlDat *dat, FlCursor *cur, GError **error);

/* metadata.c: what both versions store alike. @id is FL_DAT_HEADER_INFO to FL_DAT_CMDLINES. */
bool fl_dat_read_metadata(FlDat *dat, unsigned id, FlCursor *cur, GError **error);
void fl_dat_read_option(FlDat *dat, unsigned id, FlCursor option);
void fl_dat_note_clock(FlDat *dat, FlSpan name);

FlValue fl_dat_read_string_field(const FlSource *source, const FlRecord *record,
				 const FlField *field);

/* event_format.c */
void fl_dat_add_unknown_type(FlDat *dat);
/* False if @text is no format. */
bool fl_dat_add_format(FlDat *dat, const char *system, FlSpan text);

/* streams.c. Trims @stream to the file, and lists its chunks if @packed. */
bool fl_dat_add_stream(FlDat *dat, FlDatStream *stream, bool packed, GError **error);
bool fl_dat_check_page_size(uint64_t page_bytes, uint64_t offset, GError **error);
/* Orders the streams and hands them to the model. */
void fl_dat_publish_streams(FlDat *dat);
/* Finds the streams of the buffer section from @start to @end without its table of CPUs. */
bool fl_dat_recover_buffer(FlDat *dat, uint64_t start, uint64_t end, bool packed, GError **error);

/* unpack.c. False unless @packed unpacks to exactly @size bytes. */
bool fl_dat_unpack(FlDatPacking packing, FlSpan packed, uint8_t *out, size_t size);

/* pages.c */
uint32_t fl_dat_count_chunks(const FlDatStream *stream);
void fl_dat_read_chunk(const FlSource *source, uint32_t stream, uint32_t index, FlChunk *chunk);

/* print.c */
FlDatPrinter *fl_dat_printer_new(const FlDat *dat);
void fl_dat_printer_free(FlDatPrinter *printer);
void fl_dat_describe(const FlSource *source, const FlRecord *records, size_t count,
		     GStringChunk *store, const char **texts);
FlValue fl_dat_find_symbol(const FlSource *source, uint64_t address);
