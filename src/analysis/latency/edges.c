#include "analysis/latency/edges.h"

#include "model/field.h"
#include "model/sched_state.h"

#define MAX_LABEL_BYTES 256
#define MINOR_BITS 20

typedef struct {
	FlEdgeReader *reader;
	const FlFilePlan *bound;
	const FlStream *stream;
	const FlRecord *record;
	int64_t time_ns;
} Event;

FlEdgeReader *fl_edge_reader_new(const FlLatencyPlan *plan, const FlFilter *selection,
				 FlStrings *labels, uint64_t seed)
{
	FlEdgeReader *reader = g_new(FlEdgeReader, 1);

	*reader = (FlEdgeReader){ plan, selection, labels, seed, .text = g_string_new(NULL) };
	fl_chunk_init(&reader->chunk);
	return reader;
}

void fl_edge_reader_free(FlEdgeReader *reader)
{
	if (!reader)
		return;
	fl_chunk_clear(&reader->chunk);
	g_string_free(reader->text, TRUE);
	g_free(reader);
}

static inline uint64_t mix(uint64_t hash, uint64_t number)
{
	hash = (hash ^ number) * 0x9e3779b97f4a7c15;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
	return hash ^ hash >> 32;
}

static inline uint64_t mix_value(uint64_t hash, FlValue value)
{
	if (fl_value_has_number(value))
		return mix(hash, value.number);
	for (uint32_t i = 0; i < value.size; i++)
		hash = mix(hash, (uint8_t)value.data[i]);
	return mix(hash, value.size);
}

static inline const FlTask *find_task(const Event *event, int32_t pid)
{
	struct FlCachedTask *cached = &event->reader->tasks[(uint32_t)pid % FL_TASK_CACHE_SLOTS];
	uint32_t file = event->stream->file;

	if (G_LIKELY(cached->pid == pid && cached->file == file &&
		     event->time_ns >= cached->from_ns && event->time_ns < cached->until_ns))
		return cached->task;

	const FlTask *task =
		fl_trace_find_task(event->reader->plan->trace, file, pid, event->time_ns);
	const FlTask *heir = task && task->users && task->generation < task->users->len
				     ? task->users->pdata[task->generation]
				     : NULL;
	*cached = (struct FlCachedTask){ task ? task->born_ns : INT64_MIN,
					 heir ? heir->born_ns : INT64_MAX, task, pid, file };
	return task;
}

static FlValue as_string(const char *text)
{
	return (FlValue){ FL_VALUE_STRING, (uint32_t)strlen(text), text };
}

G_ALWAYS_INLINE static inline FlValue read_operand(const Event *event, const FlRole *role,
						   FlOperand operand)
{
	const FlRecord *record = event->record;

	if (G_LIKELY(operand.field))
		return fl_field_read(event->stream->source, operand.field, record);
	switch (operand.kind) {
	case FL_OPERAND_PID:
		return (FlValue){ FL_VALUE_INT, .number = (uint64_t)record->pid };
	case FL_OPERAND_CPU:
		return (FlValue){ FL_VALUE_UINT, .number = event->stream->info->cpu };
	case FL_OPERAND_TASK:
		return as_string(fl_trace_get_task_name_at(
			event->reader->plan->trace, find_task(event, record->pid), event->time_ns));
	case FL_OPERAND_FLAGS:
		return (FlValue){ FL_VALUE_UINT, .number = record->flags };
	case FL_OPERAND_PREEMPT_COUNT:
		return (FlValue){ FL_VALUE_UINT, .number = record->preempt_count };
	default:
		return as_string(role->type->bare_name);
	}
}

/* Early in boot, ftrace text shows every pointer as the same word. */
static bool is_readable(FlValue value)
{
	return value.kind == FL_VALUE_STRING
		       ? !memmem(value.data, value.size, "ptrval", 6) || value.data[0] != '('
		       : value.kind != FL_VALUE_NONE;
}

/* Each user of a pid has a key of its own. */
static inline uint64_t mix_task(uint64_t hash, int32_t pid, const FlTask *task)
{
	return mix(hash, (uint64_t)(task ? task->generation : 0) << 32 | (uint32_t)pid);
}

G_ALWAYS_INLINE static inline void read_key(const Event *event, const FlRole *role, FlEdge *edge)
{
	const FlTask *owner = NULL;
	bool has_owner = false;

	edge->key = event->reader->seed;
	for (uint32_t i = 0; i < event->bound->key_count; i++) {
		FlValue value = read_operand(event, role, role->keys[i]);
		if (!event->bound->is_pid[i] || !fl_value_has_number(value)) {
			edge->keyless |= !is_readable(value);
			edge->key = mix_value(edge->key, value);
			continue;
		}

		const FlTask *task = find_task(event, (int32_t)value.number);
		edge->key = mix_task(edge->key, (int32_t)value.number, task);
		/* Every CPU has an idle task, and all have pid 0. */
		if (!value.number)
			edge->key = mix(edge->key, event->stream->cpu);
		owner = has_owner ? owner : task;
		has_owner = true;
	}
	owner = has_owner ? owner : find_task(event, event->record->pid);
	edge->task = owner ? owner->number : 0;
}

static void append_label(GString *text, const FlSource *source, const FlField *field, FlValue value)
{
	const char *name = field && fl_value_has_number(value) ? field->name : "";
	char letters[FL_STATE_LETTERS_BYTES];

	if (value.kind == FL_VALUE_POINTER && source->ops->find_symbol) {
		FlValue symbol = source->ops->find_symbol(source, value.number);
		/* Any address has a symbol before it; only that of code is named by it. */
		if (symbol.kind &&
		    (strstr(name, "func") || strstr(name, "ip") || strstr(name, "call")))
			value = symbol;
	}
	if (value.kind == FL_VALUE_STRING || value.kind == FL_VALUE_SYMBOL)
		g_string_append_len(text, value.data, MIN(value.size, MAX_LABEL_BYTES));
	else if (strcmp(name, "dev") == 0)
		g_string_append_printf(text, "%u,%u", (uint32_t)value.number >> MINOR_BITS,
				       (uint32_t)value.number & ((1U << MINOR_BITS) - 1));
	else if (strcmp(name, "prev_state") == 0)
		g_string_append_len(text, letters,
				    (gssize)fl_state_format_letters(&source->state_bits,
								    value.number, letters));
	else
		fl_value_append(text, field, value);
}

static uint32_t read_label(const Event *event, const FlRole *role)
{
	FlEdgeReader *reader = event->reader;
	FlValue value = read_operand(event, role, role->group);
	uint64_t hash = mix(reader->seed, (uintptr_t)role);

	hash = role->group.kind == FL_OPERAND_EVENT ? hash : mix_value(hash, value);
	struct FlCachedLabel *cached = &reader->cache[hash >> (64 - FL_LABEL_CACHE_BITS)];
	if (cached->hash != hash && !reader->too_many_groups) {
		GString *text = g_string_truncate(reader->text, 0);
		append_label(text, event->stream->source, role->group.field, value);
		*cached = (struct FlCachedLabel){ hash, fl_strings_add(reader->labels, text->str,
								       text->len) };
		reader->too_many_groups = cached->label > FL_MAX_GROUPS;
	}
	return cached->label;
}

static inline bool passes(const FlFilter *filter, const Event *event)
{
	return !filter || fl_filter_test(filter, event->stream, event->record);
}

/* Fills @edge unless the event is left out, and returns the next free place. */
G_ALWAYS_INLINE static inline FlEdge *read_edge(const Event *event, FlSide side, FlEdge *edge)
{
	const FlLatencyPlan *plan = event->reader->plan;
	const FlRole *role = event->bound->roles[side][event->record->type];
	bool wanted = passes(plan->filters[side], event);

	/* In a preset, a filter picks among the true pairs, and must not make new ones. */
	if (!wanted && !plan->preset)
		return edge;
	*edge = (FlEdge){ event->time_ns, .kind = wanted ? side : FL_EDGE_CANCEL,
			  .selected = passes(event->reader->selection, event) };
	read_key(event, role, edge);
	if (plan->rule == FL_RULE_WAKEUP && !edge->task)
		return edge;
	if (plan->rule == FL_RULE_DEADLINE) {
		FlValue clock = role->clock ? fl_field_read(event->stream->source, role->clock,
							    event->record)
					    : (FlValue){ FL_VALUE_NONE };
		edge->keyless |= !fl_value_has_number(clock);
		edge->clock_ns = CLAMP((int64_t)clock.number, 0, FL_MAX_TIME_NS);
	}
	if (wanted && role->group.kind && side == event->bound->group_side)
		edge->label = read_label(event, role);
	return edge + 1;
}

/*
 * A task that is preempted with a wakeup still open was woken while it ran. One that goes to sleep
 * keeps it: sched_waking can come before the switch that it answers.
 */
static inline FlEdge *read_preemption(const Event *event, const FlStateMasks *masks, FlEdge *edge)
{
	const FlRole *role = event->bound->roles[FL_SIDE_END][event->record->type];
	const FlSource *source = event->stream->source;

	if (!role->prev_pid || !role->prev_state)
		return edge;

	int32_t pid = (int32_t)fl_field_read(source, role->prev_pid, event->record).number;
	uint64_t state = fl_field_read(source, role->prev_state, event->record).number;
	if (!pid || fl_state_after_switch(masks, state) != FL_STATE_PREEMPTED)
		return edge;
	*edge = (FlEdge){ event->time_ns, mix_task(event->reader->seed, pid, find_task(event, pid)),
			  .kind = FL_EDGE_CANCEL };
	return edge + 1;
}

FlEdge *fl_edges_read(FlEdgeReader *reader, const FlStream *stream, const FlBlock *block,
		      uint32_t *count)
{
	Event event = { reader, &reader->plan->files[stream->file], stream };
	const uint8_t *sides = event.bound->sides;
	g_autofree uint32_t *rows = g_new0(uint32_t, block->count);
	size_t found = 0;

	for (uint32_t i = 0; i < block->count; i++) {
		rows[found] = i;
		found += sides[block->types[i]] != 0;
	}
	*count = 0;
	if (!found)
		return NULL;

	FlStateMasks masks = fl_state_masks(&stream->source->state_bits);
	FlEdge *edges = g_new(FlEdge, 3 * found), *out = edges;
	for (size_t at = 0; at < block->count * sizeof(uint32_t); at += 64)
		__builtin_prefetch((const char *)block->times + at);
	fl_block_decode(stream, block, &reader->chunk);
	for (size_t i = 0; i < found; i++) {
		event.record = &reader->chunk.records[rows[i]];
		event.time_ns = fl_block_time(block, rows[i]);
		/* An event that is on both sides ends one pair, then starts the next. */
		if (sides[event.record->type] & 1U << FL_SIDE_END)
			out = read_edge(&event, FL_SIDE_END, read_preemption(&event, &masks, out));
		if (sides[event.record->type] & 1U << FL_SIDE_START)
			out = read_edge(&event, FL_SIDE_START, out);
	}
	*count = (uint32_t)(out - edges);
	return g_renew(FlEdge, edges, *count);
}
