/*
 * A slice is open until a later fact ends it. When that fact does not follow from the slice (events
 * were filtered or lost), the slice's end is not known, and it is marked unknown instead.
 */
#include "model/index/schedule.h"

#include "base/clock.h"
#include "base/error.h"
#include "model/index/activity.h"
#include "model/index/interrupts.h"
#include "model/index/lives.h"

#include <inttypes.h>

/* An exiting task still has events of its own; this much later, they are a new task's. */
#define EXIT_GRACE_NS FL_SECOND_NS
#define MANY_CPUS 16
#define SWITCH_KIND (1U << FL_FACT_SWITCH)

typedef struct {
	FlCpu *tracks;
	uint32_t index;
	bool known;    /* whether @current holds; NULL is then the idle task */
	bool presumed; /* from an event's pid rather than from a switch */
	FlLife *current;
	size_t current_slice;	/* in its task's track */
	int64_t blind_until_ns; /* the end of a gap in the CPU's switches */
	int64_t idle_ns;	/* when it last went idle */
	int32_t last_prev;	/* with @last_stream, tells a second buffer's copy of a switch */
	uint32_t last_stream;
	guint last_activity; /* 1 + index of the run that more events may extend */
	FlInterrupts hardirqs, softirqs;
} Cpu;

typedef struct {
	Cpu *cpu;
	uint32_t buffer; /* the first stream with the same buffer */
	uint32_t buffer_kinds;
} Stream;

struct FlSchedule {
	FlLives lives;
	FlFile *file;
	uint32_t first_task, cpu_count;
	bool lacks_cpus;    /* the machine has CPUs with no events, as after tracing_cpumask */
	bool may_lack_cpus; /* text need not say how many there are */
	Cpu *cpus;
	Stream *streams;
	GArray *activity;   /* FlActivity, kept until a switch turns up */
	GArray *noted_runs; /* FlActivity, from notes that name their CPU */
	bool wants_activity, has_placed_notes, saw_idle;
};

/* Profiles read tracks too, if they are made of slices or of another file's requests. */
static bool wants_activity(const FlTrace *trace, const FlSource *source)
{
	if (source->purpose != FL_FOR_PROFILES || trace->file_count > 1 || !source->profile)
		return true;
	for (guint i = 0; i < source->types->len; i++) {
		const FlEventType *type = source->types->pdata[i];
		/* The first may only stand for unknown events. */
		if (!type->is_sample && (i || type->fields->len))
			return true;
	}
	return false;
}

FlSchedule *fl_schedule_new(FlTrace *trace, uint32_t file_index)
{
	FlSchedule *schedule = g_new0(FlSchedule, 1);
	FlFile *file = schedule->file = &trace->files[file_index];
	uint32_t streams = file->source->streams->len, first_cpu = 0;

	schedule->lives = (FlLives){ trace, file_index, &file->pids,
				     .gaps = g_array_new(FALSE, FALSE, sizeof(FlGap)) };
	schedule->first_task = trace->tasks->len;
	schedule->wants_activity = wants_activity(trace, file->source);
	schedule->activity = g_array_new(FALSE, FALSE, sizeof(FlActivity));
	schedule->noted_runs = g_array_new(FALSE, FALSE, sizeof(FlActivity));
	schedule->cpus = g_new0(Cpu, streams + 1);
	for (uint32_t i = 0; i < trace->cpu_count && trace->cpus[i].file <= file_index; i++) {
		if (trace->cpus[i].file < file_index)
			first_cpu++;
		else
			schedule->cpus[schedule->cpu_count++] = (Cpu){ &trace->cpus[i], i };
	}

	schedule->lacks_cpus = schedule->cpu_count < file->source->cpus;
	schedule->may_lack_cpus = schedule->lacks_cpus || schedule->cpu_count == 1;
	schedule->streams = g_new0(Stream, streams);
	for (uint32_t i = 0; i < streams; i++) {
		const FlStream *stream = &trace->streams[file->first_stream + i];
		bool same = i && strcmp(stream->info->buffer, stream[-1].info->buffer) == 0;
		schedule->streams[i].cpu = &schedule->cpus[stream->cpu - first_cpu];
		schedule->streams[i].buffer = same ? schedule->streams[i - 1].buffer : i;
	}
	return schedule;
}

void fl_schedule_free(FlSchedule *schedule)
{
	g_array_unref(schedule->lives.gaps);
	g_array_unref(schedule->activity);
	g_array_unref(schedule->noted_runs);
	g_free(schedule->cpus);
	g_free(schedule->streams);
	g_free(schedule);
}

void fl_schedule_use_arena(FlSchedule *schedule, FlArena *arena)
{
	schedule->lives.arena = arena;
}

void fl_schedule_expect(FlSchedule *schedule, uint32_t stream, uint32_t kinds)
{
	schedule->lives.kinds |= kinds;
	schedule->streams[schedule->streams[stream].buffer].buffer_kinds |= kinds;
}

static inline bool is_running_on(const FlLife *life, const Cpu *cpu)
{
	return life->state == FL_STATE_RUNNING && life->cpu == cpu->index;
}

static inline void start_running(FlLives *lives, Cpu *cpu, FlLife *life, int64_t time_ns)
{
	cpu->known = true;
	cpu->current = life;
	fl_track_append(&cpu->tracks->tasks, lives->arena, time_ns,
			life ? fl_slice_value(FL_STATE_RUNNING, life->task.number) : FL_STATE_IDLE);
	if (!life) {
		cpu->idle_ns = time_ns;
		return;
	}
	cpu->current_slice = life->task.states.count;
	life->cpu = cpu->index;
	life->newborn = false;
	life->early_waker = 0;
	fl_life_append(lives, life, time_ns, fl_slice_value(FL_STATE_RUNNING, cpu->index));
}

/* The CPU's task left it at a time that was not recorded. */
static void void_current(Cpu *cpu)
{
	if (!cpu->known)
		return;
	*fl_track_last_value(&cpu->tracks->tasks) = FL_STATE_UNKNOWN;
	if (cpu->current) {
		*fl_track_value_at(&cpu->current->task.states, cpu->current_slice) =
			FL_STATE_UNKNOWN;
		if (is_running_on(cpu->current, cpu))
			cpu->current->state = FL_STATE_UNKNOWN;
	}
	cpu->known = false;
}

/* sched_waking can precede the switch-out that it answers; sched_wakeup can only tie with it. */
static bool was_woken_early(const FlLives *lives, const FlLife *life)
{
	return fl_state_is_sleep(life->state) &&
	       (!(lives->kinds & 1U << FL_FACT_WAKEUP) || life->early_wake_ns == life->since_ns);
}

/* A task is not still queued on a CPU that has gone idle, so it ran on one that is not recorded. */
static inline void void_if_moved_away(const FlSchedule *schedule, FlLife *life, int64_t time_ns)
{
	if (life && life->state == FL_STATE_PREEMPTED &&
	    schedule->cpus[life->cpu - schedule->cpus->index].idle_ns > life->since_ns)
		fl_life_void(&schedule->lives, life, time_ns);
}

static inline void switch_in(FlLives *lives, Cpu *cpu, const FlFact *fact)
{
	FlLife *next = fl_lives_get_alive(lives, fact->other, fact->time_ns);

	if (next) {
		fl_life_name(next, fact->time_ns, fact->other_name);
		if (G_UNLIKELY(fl_life_spans_gap(lives, next)))
			fl_life_cut_at_gaps(lives, next, fact->time_ns,
					    fl_state_is_wait(next->state) ||
						    !(lives->kinds & FL_WAKE_KINDS));
		else if (G_UNLIKELY(next->early_waker) && was_woken_early(lives, next))
			*fl_track_last_value(&next->task.states) =
				fl_slice_value(FL_STATE_RUNNABLE, next->early_waker);
	}
	start_running(lives, cpu, next, fact->time_ns);
}

static inline void replay_switch(FlLives *lives, Cpu *cpu, uint32_t stream, const FlFact *fact)
{
	FlLife *prev = fl_lives_get(lives, fact->pid, fact->time_ns);
	bool follows = cpu->known && cpu->current == prev;

	if (G_UNLIKELY(!follows)) {
		if (cpu->known && !cpu->presumed && stream != cpu->last_stream &&
		    fact->pid == cpu->last_prev &&
		    fact->other == (cpu->current ? cpu->current->task.pid : 0))
			return;
		void_current(cpu);
		if (prev)
			fl_life_void(lives, prev, fact->time_ns);
	}
	/* CPU clocks can disagree by enough for another CPU to have switched it in already. */
	if (prev && (!follows || is_running_on(prev, cpu))) {
		fl_life_name(prev, fact->time_ns, fact->name);
		prev->cpu = cpu->index;
		prev->self_named = true;
		prev->newborn = false;
		prev->dead = fact->state == FL_STATE_IDLE;
		fl_life_append(lives, prev, fact->time_ns, fact->state);
	}
	switch_in(lives, cpu, fact);
	cpu->presumed = false;
	cpu->last_prev = fact->pid;
	cpu->last_stream = stream;
	cpu->hardirqs.depth = cpu->softirqs.depth = 0;
}

static inline void replay_wake(FlLives *lives, FlLife *life, uint32_t stream, const FlFact *fact)
{
	if (!life)
		return;
	fl_life_name(life, fact->time_ns, fact->name);
	if (G_UNLIKELY(fl_life_spans_gap(lives, life)))
		fl_life_cut_at_gaps(lives, life, fact->time_ns, fl_state_is_sleep(life->state));

	if (life->state == FL_STATE_RUNNING) {
		life->early_waker = stream + 1;
		life->early_wake_ns = fact->time_ns;
	} else if (!fl_state_is_wait(life->state)) {
		life->only_waking = fact->kind == FL_FACT_WAKING;
		fl_life_append(lives, life, fact->time_ns,
			       fl_slice_value(FL_STATE_RUNNABLE, stream + 1));
	} else if (life->state == FL_STATE_RUNNABLE && life->only_waking &&
		   fact->kind == FL_FACT_WAKEUP) {
		life->only_waking = false;
		life->since_ns = *fl_track_last_start(&life->task.states) = fact->time_ns;
	}
}

static void note_activity(FlSchedule *schedule, Cpu *cpu, FlLife *life, const FlFact *fact)
{
	FlActivity run = { fact->time_ns, MAX(fact->until_ns, fact->time_ns),
			   life ? life->task.number : 0, cpu->index };
	FlActivity *last = cpu->last_activity ? &g_array_index(schedule->activity, FlActivity,
							       cpu->last_activity - 1)
					      : NULL;

	schedule->saw_idle |= !life;
	if (life && !life->first_seen_ns) {
		life->first_seen_ns = fact->time_ns;
		life->first_cpu = cpu->index;
	}
	if (!schedule->wants_activity)
		return;
	if (last && last->task == run.task) {
		last->end_ns = MAX(last->end_ns, run.end_ns);
		return;
	}
	g_array_append_val(schedule->activity, run);
	cpu->last_activity = schedule->activity->len;
}

static void replay_seen(FlSchedule *schedule, Cpu *cpu, const FlFact *fact)
{
	FlLives *lives = &schedule->lives;
	FlLife *life = fl_lives_get(lives, fact->pid, fact->time_ns);
	bool has_switches = lives->kinds & SWITCH_KIND;

	if (life && (has_switches ? life->dead : life->exit_ns) &&
	    fact->time_ns - (has_switches ? life->since_ns : life->exit_ns) > EXIT_GRACE_NS)
		life = fl_lives_start(lives, fact->pid, fact->time_ns);
	if (life)
		life->newborn = false;
	if (!has_switches) {
		/* Slices say when a thread was busy; a run of its events would not. */
		if (!schedule->file->source->threads)
			note_activity(schedule, cpu, life, fact);
		return;
	}

	/* Events just after a switch still carry the old pid, so they never overrule one. */
	if ((cpu->known && (!cpu->presumed || cpu->current == life)) ||
	    fact->time_ns < cpu->blind_until_ns || (life && life->dead))
		return;
	void_current(cpu);
	if (life)
		fl_life_void(lives, life, fact->time_ns);
	start_running(lives, cpu, life, fact->time_ns);
	cpu->presumed = true;
}

/* A thread that calls exec takes over the pid of its group's leader. */
static void replay_exec(FlLives *lives, Cpu *cpu, const FlFact *fact)
{
	FlLife *thread = fl_lives_get(lives, fact->other, fact->time_ns);

	if (fact->pid == fact->other || !thread)
		return;
	if (!is_running_on(thread, cpu))
		fl_life_void(lives, thread, fact->time_ns);
	if (thread->state != FL_STATE_IDLE)
		fl_life_append(lives, thread, fact->time_ns, FL_STATE_IDLE);
	thread->dead = true;

	FlLife *heir = fl_lives_start(lives, fact->pid, fact->time_ns);
	if (lives->kinds & SWITCH_KIND)
		start_running(lives, cpu, heir, fact->time_ns);
}

/* For its CPU's track. A thread that no note has started has run since its first event. */
static void end_noted_run(FlSchedule *schedule, FlLife *life, int64_t end_ns)
{
	FlActivity run = { life->since_ns, end_ns, life->task.number, life->cpu };

	if (!life->task.states.count && life->first_seen_ns)
		run = (FlActivity){ life->first_seen_ns, end_ns, life->task.number,
				    life->first_cpu };
	else if (life->state != FL_STATE_RUNNING || !life->is_placed)
		return;
	g_array_append_val(schedule->noted_runs, run);
}

static int compare_place(const void *note, const void *cpu)
{
	return ((const FlTaskNote *)note)->place - 1 - (int)((const Cpu *)cpu)->tracks->number;
}

void fl_schedule_replay_note(FlSchedule *schedule, const FlTaskNote *note, int64_t time_ns)
{
	FlLives *lives = &schedule->lives;

	if (!schedule->cpu_count && note->kind >= FL_NOTE_RUNS)
		return;

	const Cpu *cpu =
		bsearch(note, schedule->cpus, schedule->cpu_count, sizeof(Cpu), compare_place);
	FlLife *life = fl_life_of(fl_pid_map_latest(lives->pids, note->pid));
	if (life && (note->kind == FL_NOTE_EXITED || note->kind > FL_NOTE_RUNS))
		end_noted_run(schedule, life, time_ns);
	fl_lives_replay_note(lives, note, time_ns, (cpu ? cpu : schedule->cpus)->index);

	life = fl_life_of(fl_pid_map_latest(lives->pids, note->pid));
	if (life && note->kind == FL_NOTE_RUNS)
		life->is_placed = cpu;
	schedule->has_placed_notes |= cpu != NULL;
}

static void replay_loss(FlSchedule *schedule, uint32_t stream, const FlFact *fact)
{
	FlLives *lives = &schedule->lives;
	const GArray *gaps = lives->trace->streams[schedule->file->first_stream + stream].gaps;
	const FlGap *gap = &g_array_index(gaps, FlGap, fact->other);
	uint32_t kinds = schedule->streams[schedule->streams[stream].buffer].buffer_kinds;
	Cpu *cpu = schedule->streams[stream].cpu;

	cpu->hardirqs.depth = cpu->softirqs.depth = 0;
	cpu->last_activity = 0;
	if (kinds & (SWITCH_KIND | FL_WAKE_KINDS))
		fl_lives_add_gap(lives, gap);
	if (!(kinds & SWITCH_KIND))
		return;
	cpu->blind_until_ns = gap->end_ns;
	if (!cpu->known)
		return;
	cpu->known = false;
	fl_track_append(&cpu->tracks->tasks, lives->arena, fact->time_ns, FL_STATE_UNKNOWN);
	if (cpu->current && is_running_on(cpu->current, cpu))
		fl_life_append(lives, cpu->current, fact->time_ns, FL_STATE_UNKNOWN);
}

static inline void replay_fact(FlSchedule *schedule, Cpu *cpu, uint32_t stream, const FlFact *fact)
{
	FlLives *lives = &schedule->lives;
	uint32_t trace_stream = schedule->file->first_stream + stream;

	switch ((FlFactKind)fact->kind) {
	case FL_FACT_SWITCH:
		if (G_UNLIKELY(schedule->may_lack_cpus))
			void_if_moved_away(schedule,
					   fl_lives_get(lives, fact->other, fact->time_ns),
					   fact->time_ns);
		replay_switch(lives, cpu, stream, fact);
		break;
	case FL_FACT_WAKING:
	case FL_FACT_WAKEUP:
		replay_wake(lives, fl_lives_get_alive(lives, fact->pid, fact->time_ns),
			    trace_stream, fact);
		break;
	case FL_FACT_WAKEUP_NEW:
		replay_wake(lives, fl_lives_get_newborn(lives, fact), trace_stream, fact);
		break;
	case FL_FACT_HARDIRQ:
	case FL_FACT_SOFTIRQ:
		fl_interrupts_append(fact->kind == FL_FACT_HARDIRQ ? &cpu->tracks->hardirqs
								   : &cpu->tracks->softirqs,
				     lives->arena, fact->time_ns, fact->time_ns + fact->other,
				     fact->name);
		break;
	case FL_FACT_HARDIRQ_ENTRY:
		fl_interrupts_enter(&cpu->hardirqs, &cpu->tracks->hardirqs, fact);
		break;
	case FL_FACT_HARDIRQ_EXIT:
		fl_interrupts_exit(&cpu->hardirqs, &cpu->tracks->hardirqs, lives->arena, fact);
		break;
	case FL_FACT_SOFTIRQ_ENTRY:
		fl_interrupts_enter(&cpu->softirqs, &cpu->tracks->softirqs, fact);
		break;
	case FL_FACT_SOFTIRQ_EXIT:
		fl_interrupts_exit(&cpu->softirqs, &cpu->tracks->softirqs, lives->arena, fact);
		break;
	case FL_FACT_FORK:
		fl_lives_get_newborn(lives, fact);
		break;
	case FL_FACT_EXEC:
		replay_exec(lives, cpu, fact);
		break;
	case FL_FACT_EXIT:
	case FL_FACT_RENAME:
		fl_lives_replay_naming(lives, fact);
		break;
	case FL_FACT_SEEN:
		replay_seen(schedule, cpu, fact);
		break;
	case FL_FACT_LOST:
		replay_loss(schedule, stream, fact);
		break;
	case FL_FACT_NONE:
		break;
	}
}

const FlFact *fl_schedule_replay(FlSchedule *schedule, uint32_t stream, const FlFact *next,
				 const FlFact *end, int64_t limit_ns, bool alone)
{
	Cpu *cpu = schedule->streams[stream].cpu;
	unsigned first_ordered_kind = alone ? FL_FACT_SWITCH : FL_FACT_NONE;

	do {
		__builtin_prefetch(next + 8);
		replay_fact(schedule, cpu, stream, next);
	} while (++next != end && ((next->time_ns < limit_ns) | (next->kind < first_ordered_kind)));

	/* With many CPUs, hundreds of other facts come before this one: time to fetch its tasks. */
	if (next != end && schedule->cpu_count > MANY_CPUS) {
		__builtin_prefetch(fl_life_of(fl_pid_map_latest(schedule->lives.pids, next->pid)));
		if (next->kind == FL_FACT_SWITCH)
			__builtin_prefetch(
				fl_life_of(fl_pid_map_latest(schedule->lives.pids, next->other)));
	}
	return next;
}

static void seal(void *context, size_t index, unsigned worker)
{
	const FlSchedule *schedule = context;
	FlTrace *trace = schedule->lives.trace;
	FlArena *arena = &trace->arenas[worker];
	int64_t end_ns = schedule->file->last_ns;

	if (index < 3 * (size_t)schedule->cpu_count) {
		FlCpu *cpu = schedule->cpus[index / 3].tracks;
		FlTrack *tracks[] = { &cpu->tasks, &cpu->hardirqs, &cpu->softirqs };
		fl_track_seal(tracks[index % 3], arena, end_ns);
	} else {
		FlTask *task = trace->tasks->pdata[schedule->first_task + index -
						   3 * (size_t)schedule->cpu_count];
		fl_track_seal(&task->states, arena, end_ns);
	}
}

/*
 * A capture of one process holds another task's switches and wakeups only where the two meet. What
 * that task did off the CPUs is not known, nor who had a CPU after the process last left it.
 */
static void void_outsiders(FlSchedule *schedule)
{
	const FlFile *file = schedule->file;
	const GArray *table = file->source->known_tasks;
	bool has_outsiders = false;

	for (guint i = 0; table && i < table->len; i++) {
		const FlKnownTask *known = &g_array_index(table, FlKnownTask, i);
		if (!known->is_outsider)
			continue;
		has_outsiders = true;

		FlTask *task = (FlTask *)fl_pid_map_find(
			&file->pids, known->pid,
			fl_source_place_time(file->source, known->seen_ns));
		if (!task)
			continue;
		for (size_t at = 0; at < task->states.count; at++) {
			uint32_t *value = fl_track_value_at(&task->states, at);
			if (fl_slice_state(*value) > FL_STATE_RUNNING)
				*value = FL_STATE_UNKNOWN;
		}
		fl_life_void(&schedule->lives, fl_life_of(task), file->last_ns);
	}
	for (uint32_t i = 0; has_outsiders && i < schedule->cpu_count; i++)
		if (!schedule->cpus[i].current)
			void_current(&schedule->cpus[i]);
}

bool fl_schedule_finish(FlSchedule *schedule, GError **error)
{
	FlLives *lives = &schedule->lives;
	FlFile *file = schedule->file;
	const GPtrArray *tasks = lives->trace->tasks;

	if (lives->too_many)
		return fl_fail(error, FL_ERROR_LIMIT, "more than %u tasks", FL_MAX_TASKS);
	file->has_switches = lives->kinds & SWITCH_KIND;
	file->has_states = file->has_switches || lives->has_noted_states;
	file->has_wakes = lives->kinds & FL_WAKE_KINDS;

	if (file->has_switches)
		void_outsiders(schedule);
	for (Cpu *cpu = schedule->cpus; cpu != schedule->cpus + schedule->cpu_count; cpu++)
		if (cpu->current && !is_running_on(cpu->current, cpu))
			void_current(cpu);
	for (guint i = schedule->first_task; i < tasks->len; i++) {
		FlTask *task = tasks->pdata[i];
		if (schedule->lacks_cpus && fl_life_of(task)->state == FL_STATE_RUNNABLE)
			fl_life_void(lives, fl_life_of(task), file->last_ns);
		if (schedule->may_lack_cpus && file->has_switches)
			void_if_moved_away(schedule, fl_life_of(task), file->last_ns);
		if (schedule->has_placed_notes)
			end_noted_run(schedule, fl_life_of(task), file->last_ns);
		fl_life_finish(lives, fl_life_of(task), file->last_ns);
		/* Without switches nothing ends a wait. */
		if (!file->has_states)
			fl_track_truncate(&task->states, 0);
	}
	/* Notes say nothing of the idle task, so a recording of whole CPUs is drawn from its
	 * events. */
	bool by_notes = schedule->has_placed_notes && !schedule->saw_idle;
	if (!file->has_switches)
		fl_activity_fill_tracks(lives->trace,
					by_notes ? schedule->noted_runs : schedule->activity,
					!file->has_states, lives->arena);

	if (file->source->purpose != FL_FOR_EVENTS)
		fl_parallel_for(3 * (size_t)schedule->cpu_count + tasks->len - schedule->first_task,
				seal, schedule);
	return true;
}
