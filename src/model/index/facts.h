/*
 * What events say about tasks and interrupts, free of any format. Facts are drawn from records
 * while those are still in the cache, on any thread, and are replayed in time order afterwards.
 */
#pragma once
#include "base/intern.h"
#include "model/sched_state.h"

typedef enum {
	FL_FACT_NONE,
	/* These concern one CPU only, and need no order among the facts of others. */
	FL_FACT_HARDIRQ_ENTRY, /* @other pairs an entry with its exit */
	FL_FACT_HARDIRQ_EXIT,
	FL_FACT_HARDIRQ, /* an entry and its exit with no fact between; @other is its duration */
	FL_FACT_SOFTIRQ_ENTRY,
	FL_FACT_SOFTIRQ_EXIT,
	FL_FACT_SOFTIRQ,

	FL_FACT_SWITCH, /* from @pid, left in @state, to @other */
	FL_FACT_WAKING,
	FL_FACT_WAKEUP,
	FL_FACT_WAKEUP_NEW,
	FL_FACT_FORK, /* @pid is the child */
	FL_FACT_EXEC, /* @other is the pid that the thread had before */
	FL_FACT_EXIT,
	FL_FACT_RENAME,
	FL_FACT_SEEN, /* a run of @pid's events begins that no switch announced */
	FL_FACT_LOST, /* @other is the index of the stream's gap */
} FlFactKind;

typedef struct {
	int64_t time_ns;
	int32_t pid, other;
	union {
		struct {
			uint32_t name, other_name;
		};
		int64_t until_ns; /* FL_FACT_SEEN: the last event of the run */
	};
	uint8_t kind, state;
} FlFact;

typedef struct {
	FlFact *items;
	size_t count, capacity;
	uint32_t kinds; /* a bit for each kind present */
} FlFacts;

/* How to read facts from one source, and one thread's cache of names. */
typedef struct FlFactReader FlFactReader;

FlFactReader *fl_fact_reader_new(const FlSource *source, FlStrings *names);
void fl_fact_reader_free(FlFactReader *reader);

/* Appends the facts of @count records that have no loss among them. */
void fl_facts_read(FlFacts *facts, FlFactReader *reader, const FlRecord *records, size_t count);
void fl_facts_add_loss(FlFacts *facts, int64_t time_ns);
