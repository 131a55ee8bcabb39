/*
 * What a reader gives the model: event types, and streams of records cut into chunks.
 *
 * A stream is one CPU of one buffer, in the order recorded. A chunk is a run of about a thousand
 * records that decodes on its own. The model reads every chunk once to build its columns, and
 * again whenever it needs fields or text, so a reader keeps nothing per event that it can find
 * again. After opening, a source does not change and every operation may run on many threads.
 */
#pragma once
#include "base/input.h"
#include "model/history.h"
#include "model/profile.h"
#include "model/spans.h"

#define FL_MAX_CPUS 8192
#define FL_MAX_STREAMS 65536
#define FL_MAX_TYPES 65535
#define FL_MAX_FIELDS 512
/* Times are clamped to 0 to this (146 years), so that the sum of two cannot overflow. */
#define FL_MAX_TIME_NS (INT64_MAX / 2)
#define FL_LOST_UNKNOWN (-1)

typedef enum {
	FL_FIELD_INT,
	FL_FIELD_UINT,
	FL_FIELD_POINTER,
	FL_FIELD_STRING,
	FL_FIELD_ARRAY,
	FL_FIELD_CUSTOM, /* has no fixed place: FlSourceOps.read_field finds it */
} FlFieldKind;

typedef enum {
	FL_PLACE_FIXED,
	FL_PLACE_TAIL,	   /* runs from its offset to the record's end */
	FL_PLACE_DATA_LOC, /* a u32 of length << 16 | offset from the record's start */
	FL_PLACE_REL_LOC,  /* the same, with the offset from the end of that u32 */
} FlFieldPlace;

typedef struct {
	char *name;
	FlFieldKind kind;
	FlFieldPlace place;
	uint32_t offset, size;
	uint8_t element_size; /* of an array */
	bool element_signed;
	bool swap; /* stored in the other byte order */
} FlField;

typedef struct {
	char *name;	       /* "system/name", or the bare name if the system is not known */
	const char *bare_name; /* points into @name */
	GArray *fields;	       /* FlField */
	bool is_sample;	       /* a tick of a profiler, not something that happened */
} FlEventType;

/* The kernel's common_flags. */
enum {
	FL_FLAG_IRQS_OFF = 0x01,
	FL_FLAG_NEED_RESCHED = 0x04,
	FL_FLAG_HARDIRQ = 0x08,
	FL_FLAG_SOFTIRQ = 0x10,
	FL_FLAG_PREEMPT_RESCHED = 0x20,
	FL_FLAG_NMI = 0x40,
	FL_FLAG_BH_OFF = 0x80,
};

/* Fields and text come from these members alone: the model copies @data and may move it. */
typedef struct {
	int64_t time_ns;
	const uint8_t *data;
	uint32_t size;
	int32_t pid;
	uint16_t type; /* index in FlSource.types */
	uint8_t flags;
	uint8_t preempt_count;
} FlRecord;

typedef enum {
	FL_VALUE_NONE, /* the record lacks the field */
	FL_VALUE_INT,
	FL_VALUE_UINT,
	FL_VALUE_POINTER,
	FL_VALUE_STRING,
	FL_VALUE_SYMBOL, /* a word in @data that stands for @number, as "S" for state 1 */
	FL_VALUE_REAL,	 /* a finite number, as JSON writes it, in @data */
	FL_VALUE_ARRAY,
} FlValueKind;

typedef struct {
	FlValueKind kind;
	uint32_t size;	  /* bytes at @data */
	const char *data; /* not terminated, and not always valid UTF-8 */
	uint64_t number;  /* sign-extended for FL_VALUE_INT */
} FlValue;

typedef struct {
	uint32_t before; /* the record that follows the loss; the chunk's count if none does */
	int64_t count;	 /* or FL_LOST_UNKNOWN */
} FlLoss;

/* A decoded chunk, and one thread's scratch space for decoding. Valid until the next read. */
typedef struct {
	FlRecord *records;
	uint32_t count, capacity;
	GArray *losses;	  /* FlLoss, in order */
	uint32_t damaged; /* places where data was skipped */
	char *damage;	  /* the first of them: offset and cause */
	GByteArray *buffer;
} FlChunk;

void fl_chunk_init(FlChunk *chunk);
void fl_chunk_clear(FlChunk *chunk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FlChunk, fl_chunk_clear)
/* Makes room for @more records after @chunk->count. */
void fl_chunk_reserve(FlChunk *chunk, uint32_t more);
/* Events were lost just before the next record to be added. */
void fl_chunk_add_loss(FlChunk *chunk, int64_t count);
/* Notes unreadable data, which also counts as a loss of unknown size. */
void fl_chunk_add_damage(FlChunk *chunk, const char *format, ...) G_GNUC_PRINTF(2, 3);

typedef struct {
	char *buffer; /* the instance; "" for the top one */
	uint32_t cpu;
	uint32_t chunks;
	bool cut_off; /* the file ends before this stream does */
} FlStreamInfo;

/* How to read sched_switch's prev_state, whose bits differ between kernels. */
typedef struct {
	char letters[32]; /* of each bit; 0 if it has none */
	uint64_t preempt_bit;
} FlStateBits;

/* Kernel 4.14 and later: "SDTtXZPI", and 0x100 for preempted. */
extern const FlStateBits fl_modern_state_bits;

/* From a host's file: which of its threads runs a virtual CPU of a guest traced with it. */
typedef struct {
	uint64_t guest_trace_id;
	uint32_t cpu;
	int32_t host_pid;
	char *guest_name;
} FlGuestCpu;

typedef enum {
	FL_NOTE_BORN,
	FL_NOTE_NAMED,
	FL_NOTE_EXITED,
	/* One thread's context switches, for a file that has no sched_switch. */
	FL_NOTE_RUNS,
	FL_NOTE_PREEMPTED,
	FL_NOTE_SLEEPS,
} FlNoteKind;

/* What a file says about a task other than by an event. It comes before events of its time. */
typedef struct {
	int64_t time_ns;
	const char *name; /* lasts as long as the source; NULL leaves the name as it is */
	int32_t pid;
	uint16_t kind;	/* FlNoteKind */
	uint16_t place; /* of a switch: 1 + the number of its CPU, or 0 if the file does not say */
} FlTaskNote;

/*
 * Some formats record what a thread did as slices, and not as events from which the model would
 * work them out. Such a source has one stream, lists its threads, and gives the following on
 * request. Their times are the reader's, without fl_source_get_offset().
 */
#define FL_NO_EVENT UINT32_MAX

typedef enum {
	FL_GIVEN_SPAN,
	FL_GIVEN_ASYNC,	  /* begins on this thread, but does not occupy it */
	FL_GIVEN_COUNTER, /* a value from @start_ns on; these come in time order */
} FlGivenKind;

/* The slice's own beginning or end was not recorded: it reaches at least this far. */
enum { FL_CUT_START = 1, FL_CUT_END = 2, FL_CUT_BITS = 2 };

/* The rows of the stream that begin and end a slice. Either may be FL_NO_EVENT. */
typedef struct {
	uint32_t entry, exit;
} FlSliceEvents;

typedef struct {
	FlGivenKind kind;
	unsigned cuts;
	FlSpan name; /* valid during the call */
	int64_t start_ns, end_ns;
	FlSliceEvents events;
	uint32_t group; /* slices nest only in those of their own group */
	/* For a counter: its row reaches @scale at least, and with @stops it is blank from @end_ns.
	 */
	double value, scale;
	bool stops;
} FlGivenSlice;

/* One end of an arrow from a cause to its effect. */
typedef struct {
	int64_t time_ns, other_ns;
	const char *name; /* lasts as long as the source */
	int32_t other_pid;
	bool leaves; /* this end is the cause */
} FlFlowEnd;

typedef void (*FlGivenVisitor)(void *context, const FlGivenSlice *slice);

/* Texts last as long as the source. The ids are the file's, and need not be numbers or unique. */
typedef struct {
	int32_t pid; /* of its records */
	const char *id, *process_id;
	const char *name, *process_name; /* may be NULL */
} FlThread;

typedef struct {
	char phase[2];
	uint64_t events;
} FlPhaseCount;

typedef struct FlSource FlSource;

typedef struct {
	/* Appends to the emptied @chunk. Gives the same records each time. */
	void (*read_chunk)(const FlSource *source, uint32_t stream, uint32_t index, FlChunk *chunk);
	/*
	 * For FL_FIELD_CUSTOM. The value may point into @record->data, or into memory that lasts
	 * until this thread reads a field of another record.
	 */
	FlValue (*read_field)(const FlSource *source, const FlRecord *record, const FlField *field);
	/* Sets @texts[i] to a string kept in @store, or leaves it NULL to show the raw fields. */
	void (*describe)(const FlSource *source, const FlRecord *records, size_t count,
			 GStringChunk *store, const char **texts);
	/* Optional: the kernel function around @address, lent and not terminated. */
	FlValue (*find_symbol)(const FlSource *source, uint64_t address);
	/* Optional: frees what the reader added. Also runs on a source that failed to open. */
	void (*clear)(FlSource *source);
	/* Both or neither, for a source with threads. The second appends FlFlowEnd in any order. */
	void (*visit_slices)(const FlSource *source, int32_t pid, FlGivenVisitor visit,
			     void *context);
	void (*list_flows)(const FlSource *source, int32_t pid, GArray *ends);
} FlSourceOps;

/* A reader's own struct starts with this one. */
struct FlSource {
	const FlSourceOps *ops;
	const char *format;
	char *name;
	GBytes *bytes;
	GPtrArray *types; /* FlEventType */
	GArray *streams;  /* FlStreamInfo, by buffer and then CPU: the order that breaks ties */
	GHashTable *saved_names; /* pid to name, for tasks that no scheduler event names */
	GArray *task_notes;	 /* FlTaskNote, in time order */
	GHashTable *processes;	 /* a thread's pid to its process's, where the file says */
	FlSpanTable *spans;	 /* owned; NULL in most formats */
	FlHistory *history;	 /* owned; NULL except in a watchdog's log */
	GPtrArray *warnings;
	FlStateBits state_bits;
	bool has_flags; /* records carry flags and preempt_count */
	bool clock_is_ns;
	bool lacks_cpus; /* it has one stream, whose events may be of any CPU */
	FlPurpose purpose;
	FlProfile *profile;	 /* owned; NULL if the format has no stacks */
	uint64_t lost_elsewhere; /* events known to be lost that no FlLoss counts */
	int64_t shift_ns;	 /* the user's, added to every time that the reader gives */
	uint64_t trace_id;	 /* 0 if it has none */
	GArray *guest_cpus;	 /* FlGuestCpu */
	bool on_host_clock;	 /* a guest's times have been converted */
	GPtrArray *histograms;	 /* FlHist, owned by the reader; NULL in most formats */
	/* Where the file says: its machine, and what to add to its times to get the wall clock's.
	 */
	char *host;
	int64_t wall_offset_ns;
	bool has_wall_offset;
	/* Set by model/clocks.h: an offset like @shift_ns, or that none can be known. */
	bool is_adrift;
	int64_t align_ns;
	/* With FlSourceOps.visit_slices; otherwise zero. The reader owns the arrays. */
	GArray *threads; /* FlThread, a process's together, in the order in which to show them */
	GArray *phases;	 /* FlPhaseCount: the file's own classes of events */
	unsigned given_kinds; /* a bit for each FlGivenKind that it has */
	int64_t end_ns;	      /* of its last event or slice */
	uint32_t input; /* the position of its input; a capture's folder gives several sources */
	char *capture;	/* the name of that folder, or NULL */
	GArray *known_tasks; /* FlKnownTask, owned; NULL except in a capture */
	/* For `info`; zero or NULL where the file does not say. */
	uint32_t cpus, version;
	char *clock, *compression, *uname, *arch;
};

/* Allocates a zeroed reader struct of @size bytes. Takes a reference to @bytes. */
void *fl_source_new(size_t size, const FlSourceOps *ops, const char *format, const char *name,
		    GBytes *bytes);
void fl_source_free(FlSource *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FlSource, fl_source_free)

/* Appends a type with no fields yet; @system may be NULL. The caller keeps to FL_MAX_TYPES. */
FlEventType *fl_source_add_type(FlSource *source, const char *system, const char *name);
void fl_source_add_stream(FlSource *source, const char *buffer, uint32_t cpu, uint32_t chunks,
			  bool cut_off);
/* Replaces any earlier name of @pid. */
void fl_source_set_name(FlSource *source, int32_t pid, const char *name, size_t size);
void fl_source_warn(FlSource *source, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* What is added to each of the reader's times. It wraps rather than overflows. */
static inline int64_t fl_source_get_offset(const FlSource *source)
{
	return (int64_t)((uint64_t)source->shift_ns + (uint64_t)source->align_ns);
}

/* One of the reader's times, on the trace's axis. */
static inline int64_t fl_source_place_time(const FlSource *source, int64_t time_ns)
{
	int64_t moved_ns = (int64_t)((uint64_t)time_ns + (uint64_t)fl_source_get_offset(source));

	return CLAMP(moved_ns, 0, FL_MAX_TIME_NS);
}

/* Empties @chunk and fills it through the reader. */
void fl_source_read_chunk(const FlSource *source, uint32_t stream, uint32_t index, FlChunk *chunk);

/* NULL if @type has no such field. */
const FlField *fl_event_type_find_field(const FlEventType *type, const char *name);
