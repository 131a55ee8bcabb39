/* The ftrace text reader, through the source interface. Events are compared as lines of text. */
#include "base/error.h"
#include "formats/ftrace_text/ftrace_text.h"

#include <inttypes.h>
#include <string.h>

#define HEAD "            bash-42      [001] d.h1.    10.500000: "
#define SWITCH_TEXT                                                                        \
	"sched_switch: prev_comm=a prev_pid=1 prev_prio=120 prev_state=S ==> next_comm=b " \
	"next_pid=2 "                                                                      \
	"next_prio=120"

/* What to print of each event, beside its name. */
enum { PLACE = 1, TIME = 2, FLAGS = 4, FIELDS = 8, TEXT = 16, ALL = PLACE | TIME | FLAGS | FIELDS };

/* An exact copy on the heap, so that the sanitizer sees any read past the end. */
static FlInput *new_input(const char *text, size_t size)
{
	g_autoptr(GBytes) bytes = g_bytes_new(text, size);

	return fl_input_new(bytes, "test");
}

static FlSource *try_open(const char *text, size_t size, GError **error)
{
	g_autoptr(FlInput) input = new_input(text, size);

	return fl_ftrace_text_open(input, NULL, error);
}

static bool recognises(const char *text, size_t size)
{
	g_autoptr(FlInput) input = new_input(text, size);

	return fl_ftrace_text_recognise(input);
}

static FlSource *open_text(const char *text)
{
	g_autoptr(GError) error = NULL;
	FlSource *source = try_open(text, strlen(text), &error);

	g_assert_no_error(error);
	g_assert_true(recognises(text, strlen(text)));
	return source;
}

static char *read_fixture(const char *name)
{
	g_autofree char *path = g_strdup_printf("%s/text/%s.txt", FL_FIXTURES, name);
	char *text;

	g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
	return text;
}

static void print_value(GString *out, const char *name, FlValue value)
{
	int size = (int)value.size;

	if (value.kind == FL_VALUE_INT)
		g_string_append_printf(out, " %s=%" PRId64, name, (int64_t)value.number);
	else if (value.kind == FL_VALUE_UINT)
		g_string_append_printf(out, " %s=%" PRIu64, name, value.number);
	else if (value.kind == FL_VALUE_POINTER)
		g_string_append_printf(out, " %s=*%" PRIx64, name, value.number);
	else if (value.kind == FL_VALUE_SYMBOL)
		g_string_append_printf(out, " %s=%.*s:%" PRIx64, name, size, value.data,
				       value.number);
	else if (value.kind == FL_VALUE_STRING)
		g_string_append_printf(out, " %s='%.*s'", name, size, value.data);
}

static void print_record(GString *out, const FlSource *source, FlRecord record, int parts)
{
	const FlEventType *type = source->types->pdata[record.type];
	g_autofree uint8_t *moved = g_memdup2(record.data, record.size);

	record.data = moved;
	if (parts & TIME)
		g_string_append_printf(out, "%" PRId64 " ", record.time_ns);
	if (parts & FLAGS)
		g_string_append_printf(out, "%x/%d ", record.flags, record.preempt_count);
	g_string_append(out, type->name);
	for (guint i = 0; parts & FIELDS && i < type->fields->len; i++) {
		const FlField *field = &g_array_index(type->fields, FlField, i);
		print_value(out, field->name, source->ops->read_field(source, &record, field));
	}
	if (parts & TEXT) {
		g_autoptr(GStringChunk) store = g_string_chunk_new(64);
		const char *text = NULL;

		source->ops->describe(source, &record, 1, store, &text);
		g_string_append_printf(out, " <%s>", text);
	}
	g_string_append_c(out, '\n');
}

static void print_chunk(GString *out, const FlSource *source, const FlStreamInfo *stream,
			const FlChunk *chunk, int parts)
{
	const FlLoss *losses = (const FlLoss *)chunk->losses->data;

	g_assert_cmpuint(chunk->damaged, ==, 0);
	for (uint32_t i = 0, loss = 0; i <= chunk->count; i++) {
		for (; loss < chunk->losses->len && losses[loss].before == i; loss++)
			g_string_append_printf(out, "%s[%u] lost %" PRId64 "\n", stream->buffer,
					       stream->cpu, losses[loss].count);
		if (i == chunk->count)
			break;
		if (parts & PLACE)
			g_string_append_printf(out, "%s[%u] %d ", stream->buffer, stream->cpu,
					       chunk->records[i].pid);
		print_record(out, source, chunk->records[i], parts);
	}
}

/* Every stream in turn. */
static char *list(const FlSource *source, int parts)
{
	GString *out = g_string_new(NULL);
	g_auto(FlChunk) chunk;

	fl_chunk_init(&chunk);
	for (guint i = 0; i < source->streams->len; i++) {
		const FlStreamInfo *stream = &g_array_index(source->streams, FlStreamInfo, i);

		for (uint32_t index = 0; index < stream->chunks; index++) {
			fl_source_read_chunk(source, i, index, &chunk);
			print_chunk(out, source, stream, &chunk, parts);
		}
	}
	return g_string_free(out, FALSE);
}

static char *list_text(const char *text, int parts)
{
	g_autoptr(FlSource) source = open_text(text);

	return list(source, parts);
}

static char *list_fixture(const char *name, int parts)
{
	g_autofree char *text = read_fixture(name);

	return list_text(text, parts);
}

static char *join_warnings(const FlSource *source)
{
	GString *out = g_string_new(NULL);

	for (guint i = 0; i < source->warnings->len; i++)
		g_string_append_printf(out, "%s\n", (char *)source->warnings->pdata[i]);
	return g_string_free(out, FALSE);
}

static void check_with_warnings(const char *text, int parts, const char *events,
				const char *warnings)
{
	g_autoptr(FlSource) source = open_text(text);
	g_autofree char *found = list(source, parts), *warned = join_warnings(source);

	g_assert_cmpstr(found, ==, events);
	g_assert_cmpstr(warned, ==, warnings);
}

static void check(const char *text, int parts, const char *events)
{
	check_with_warnings(text, parts, events, "");
}

static void check_body(const char *body, const char *event)
{
	g_autofree char *text = g_strconcat(HEAD, body, "\n", NULL);
	g_autofree char *expected = g_strconcat(event, "\n", NULL);

	check(text, FIELDS, expected);
}

static void check_fixture_has(const char *name, int parts, const char *part)
{
	g_autofree char *events = list_fixture(name, parts);

	if (!strstr(events, part))
		g_error("%s lacks %s", name, part);
}

static void check_error(const char *text, FlError code, const char *part)
{
	g_autoptr(GError) error = NULL;

	g_assert_null(try_open(text, strlen(text), &error));
	g_assert_error(error, FL_ERROR, (int)code);
	g_assert_nonnull(strstr(error->message, part));
}

static char *replace(const char *text, const char *from, const char *to)
{
	GString *out = g_string_new(text);

	g_string_replace(out, from, to, 0);
	return g_string_free(out, FALSE);
}

static size_t count_lines(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += *text == '\n';
	return count;
}

static void test_heads_of_every_layout(void)
{
	static const char *const cases[][2] = {
		{ "            bash-42    [001]    10.5: ", "[1] 42 10500000000 0/0" },
		{ "            bash-42    [001] dNs3 10.000001: ", "[1] 42 10000001000 35/3" },
		{ "            bash-42      [127] DnZf2 10.000000001: ",
		  "[127] 42 10000000001 cd/15" },
		{ "            bash-42    [001] d..h2.. 10.5: ", "[1] 42 10500000000 9/2" },
		{ "           <...>-42    (-----) [001] ...1 10.5: ", "[1] 42 10500000000 0/1" },
		{ "   Binder:980_13-3951  (  980) [002] ...1 10.5: ", "[2] 3951 10500000000 0/1" },
		{ "bash-42 [001] .... 10.5: ", "[1] 42 10500000000 0/0" },
		{ "a.long.name.from.a-converter-7 (7) [000] .... 1.0: ", "[0] 7 1000000000 0/0" },
		{ "    bash-42      3d.s4.  123us+: ", "[3] 42 123000 11/4" },
		{ "    bash-42     13d..1    0us : ", "[13] 42 0 1/1" },
		{ "            bash-42    [003]609821764660: ", "[3] 42 609821764660 0/0" },
		{ "            bash-42    [003]  1.5: (+12)  ", "[3] 42 1500000000 0/0" },
		{ " sys:             bash-42    [003]  1.5: ", "sys[3] 42 1500000000 0/0" },
		{ "    tmux: server-42    [003]  1.5: ", "[3] 42 1500000000 0/0" },
		{ " x-1 [000] 1.0: -42    [003]  1.5: ", "[3] 42 1500000000 0/0" },
		{ "      1 | 0) /* -42    [003]  1.5: ", "[3] 42 1500000000 0/0" },
		{ "            bash-42 [000] 99999999999.0: ", "[0] 42 4611686018427387903 0/0" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *text = g_strconcat(cases[i][0], "cpu_idle: state=1\n", NULL);
		g_autofree char *event =
			g_strconcat(cases[i][1], " power/cpu_idle state=1\n", NULL);

		check(text, ALL, event);
	}
}

static void test_one_buffer_reads_alike_in_every_layout(void)
{
	static const struct {
		const char *name;
		int parts;
	} layouts[] = {
		{ "tgid", ALL | TEXT },
		{ "noflags", PLACE | TIME | FIELDS | TEXT },
		{ "latency", PLACE | FLAGS | FIELDS | TEXT },
		{ "report-raw", PLACE | FIELDS },
		{ "report", PLACE | TIME },
		{ "report-latency", PLACE | TIME | FLAGS },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
		g_autofree char *expected = list_fixture("events", layouts[i].parts);
		g_autofree char *text = read_fixture(layouts[i].name);

		g_assert_cmpuint(count_lines(expected), >=, 229);
		check(text, layouts[i].parts, expected);
	}
}

static void test_odd_task_names_stay_whole(void)
{
	g_autofree char *text = read_fixture("events");
	g_autoptr(FlSource) source = open_text(text);
	GHashTable *names = source->saved_names;

	g_assert_cmpstr(g_hash_table_lookup(names, GINT_TO_POINTER(103)), ==, "x-12 [003] y");
	g_assert_cmpstr(g_hash_table_lookup(names, GINT_TO_POINTER(107)), ==, "<idle>");
	g_assert_false(g_hash_table_contains(names, GINT_TO_POINTER(0)));
	check_fixture_has("events", FIELDS, "parent_comm='a ==> b pid=1' parent_pid=105 ");
	check_fixture_has("events", FIELDS, "next_comm=' next_pid=7' next_pid=111 ");
	check_fixture_has("report", FIELDS, "prev_comm='a:1 [2] S ==> b' prev_pid=109 ");
	check_fixture_has("report", FIELDS, "next_comm='a:1 [2] S ==> b' next_pid=109 ");

	g_autoptr(FlSource) unnamed = open_text("           <...>-7 [000] 1.0: a: b=1\n");
	g_assert_cmpuint(g_hash_table_size(unnamed->saved_names), ==, 0);
}

static void test_states_take_the_modern_coding(void)
{
	static const char *const cases[][2] = {
		{ "R", "R:0" },	    { "R+", "R+:100" },	     { "S", "S:1" },	  { "D", "D:2" },
		{ "T", "T:4" },	    { "t", "t:8" },	     { "X", "X:10" },	  { "x", "x:10" },
		{ "Z", "Z:20" },    { "P", "P:40" },	     { "I", "I:80" },	  { "W", "W:80" },
		{ "D|K", "D|K:2" }, { "D|K|N", "D|K|N:80" }, { "D|W", "D|W:2" },  { "0", "R:0" },
		{ "1", "S:1" },	    { "128", "I:80" },	     { "256", "R+:100" }, { "130", "D:2" },
		{ "1026", "I:80" }, { "4096", "R+:100" },    { "0x20", "Z:20" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *body = g_strdup_printf(
			"sched_switch:   k/2:1:39 [120] %s ==> b:0 [-1]", cases[i][0]);
		g_autofree char *event = g_strdup_printf(
			"sched/sched_switch prev_comm='k/2:1' prev_pid=39 prev_prio=120 "
			"prev_state=%s next_comm='b' next_pid=0 next_prio=-1",
			cases[i][1]);

		check_body(body, event);
	}
}

static void test_fields_have_their_binary_names(void)
{
	static const char *const cases[][2] = {
		{ "sched_wakeup: comm=a pid=1 pid=5 prio=120 success=1 target_cpu=010",
		  "sched/sched_wakeup comm='a pid=1' pid=5 prio=120 success=1 target_cpu=10" },
		{ "sched_wakeup:      k/0:1:5 [120] CPU:009",
		  "sched/sched_wakeup comm='k/0:1' pid=5 prio=120 target_cpu=9" },
		{ "sched_wakeup: 12:5 [1]<CANT FIND FIELD success> CPU:000",
		  "sched/sched_wakeup comm='12' pid=5 prio=1 target_cpu=0" },
		{ "sched_waking: [FAILED TO PARSE] comm=a b=c pid=5 prio=1",
		  "sched/sched_waking comm='a b=c' pid=5 prio=1" },
		{ "sched_process_exec: filename=/a pid=1 old_pid=2 b pid=3 old_pid=4",
		  "sched/sched_process_exec filename='/a pid=1 old_pid=2 b' pid=3 old_pid=4" },
		{ "sched_process_exit: comm=a pid=5 prio=120 group_dead=true",
		  "sched/sched_process_exit comm='a' pid=5 prio=120 group_dead='true'" },
		{ "sched_stat_runtime: comm=a pid=5 runtime=7 [ns] vruntime=9 [ns]",
		  "sched/sched_stat_runtime comm='a' pid=5 runtime=7 vruntime=9" },
		{ "task_newtask: pid=5 comm=a clone_flags=100 oom_score_adj=-1000",
		  "task/task_newtask pid=5 comm='a' clone_flags=256 oom_score_adj=-1000" },
		{ "irq_handler_entry: irq=24 name=PCIe PME x=1",
		  "irq/irq_handler_entry irq=24 name='PCIe PME x=1'" },
		{ "softirq_entry: vec=9 [action=RCU]", "irq/softirq_entry vec=9" },
		{ "local_timer_entry: vector=236", "irq_vectors/local_timer_entry vector=236" },
		{ "workqueue_execute_start: work struct 00000000123456ab: function vmstat_update",
		  "workqueue/workqueue_execute_start work=*123456ab function='vmstat_update'" },
		{ "block_rq_issue: 8,0 WS 4096 () 2048 + 8 [a] b]",
		  "block/block_rq_issue dev='8,0' rwbs='WS' bytes=4096 cmd='' sector=2048 "
		  "nr_sector=8 comm='a] b'" },
		{ "f2fs_iget: dev = (8,0), ino = 3", "f2fs/f2fs_iget dev='(8,0)' ino=3" },
		{ "sys_read(fd: 3, buf: 7f00, count: 0x10)",
		  "syscalls/sys_enter_read fd=3 buf=32512 count=16" },
		{ "sys_getpid()", "syscalls/sys_enter_getpid" },
		{ "sys_read -> 0xfffffffffffffff5", "syscalls/sys_exit_read ret=-11" },
		{ "sys_enter_close:   fd: 0x0000000a", "syscalls/sys_enter_close fd=10" },
		{ "sys_exit_close:    0x0", "syscalls/sys_exit_close ret=0" },
		{ "sys_exit: NR 0 = -11", "raw_syscalls/sys_exit id=0 ret=-11" },
		{ "tracing_mark_write: B|1|a=b: c",
		  "ftrace/print ip='tracing_mark_write' buf='B|1|a=b: c'" },
		{ "tracing_mark_write:", "ftrace/print ip='tracing_mark_write' buf=''" },
		{ "0: B|1|old", "ftrace/print ip='0' buf='B|1|old'" },
		{ "probe.isra.0 [mod]: hello", "ftrace/print ip='probe.isra.0' buf='hello'" },
		{ "my_function: hello", "my_function buf='hello'" },
		{ "my_probe: (do_open+0x0/0x20) path=\"a b=c\" n=18446744073709551615, h=0x1f "
		  "[t=-3]",
		  "my_probe path='a b=c' n=18446744073709551615 h=31 t=-3" },
		{ "mine: big=18446744073709551616 ns=1234567890123456 p=ffff8d837e5235c0 s=two "
		  "words",
		  "mine big='18446744073709551616' ns=1234567890123456 p=*ffff8d837e5235c0 "
		  "s='two words'" },
		{ "_raw_spin_lock <-try_to_wake_up",
		  "ftrace/function ip='_raw_spin_lock' parent_ip='try_to_wake_up'" },
		{ "function:    f <-- g", "ftrace/function ip='f' parent_ip='g'" },
		{ "     0:120:R   + [003]   312:  5:S k/3:1H",
		  "ftrace/wakeup prev_pid=0 prev_prio=120 prev_state=R:0 next_cpu=3 next_pid=312 "
		  "next_prio=5 next_state=S:1 next_comm='k/3:1H'" },
		{ "     7: 98:R ==> [003]   312:100:R k",
		  "ftrace/context_switch prev_pid=7 prev_prio=98 prev_state=R:0 next_cpu=3 "
		  "next_pid=312 next_prio=100 next_state=R:0 next_comm='k'" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		check_body(cases[i][0], cases[i][1]);
	check(HEAD "e: a=1\n" HEAD "e: b=2\n", FIELDS, "e a=1\ne b=2\n");
}

static void test_tracers_and_clocks(void)
{
	const char *call = "ftrace/function ip='vfs_fstatat' parent_ip='__do_sys_newfstatat'\n";
	g_autofree char *text = read_fixture("tsc");
	g_autoptr(FlSource) ticks = open_text(text);

	g_assert_false(ticks->clock_is_ns);
	g_assert_true(ticks->has_flags);
	g_assert_cmpuint(ticks->cpus, ==, 2);
	check_fixture_has("tsc", TIME, "41786205535 sched/sched_switch\n");
	check_fixture_has("function", FIELDS, call);
	check_fixture_has("function-offsets", FIELDS, call);
	check_fixture_has("syscalls", FIELDS, "syscalls/sys_enter_dup2 oldfd=11 newfd=1\n");
	check_fixture_has("stacks", FIELDS,
			  "ftrace/kernel_stack caller=' => trace_event_raw_event_sched_switch\n"
			  " => __traceiter_sched_switch\n");
	check("# tracer: irqsoff\n"
	      "# latency: 16 us, #3/3, CPU#0 | (M:preempt VP:0, KP:0, SP:0 HP:0 #P:4)\n"
	      "#  => started at: f\n"
	      "  <idle>-0       0d.s2    0us+: _raw_spin_lock_irq <-f\n"
	      "  <idle>-0       0dNs3   17us : g\n"
	      "  <idle>-0       0dNs3   25us : <stack trace>\n => g\n => f\n",
	      TIME | TEXT,
	      "0 ftrace/function <_raw_spin_lock_irq <-f>\n17000 ftrace/function <g>\n"
	      "25000 ftrace/kernel_stack <<stack trace>\n => g\n => f>\n");
}

static void test_graph_reads_alike_in_every_layout(void)
{
	g_autofree char *expected = list_fixture("graph", PLACE | TIME | FIELDS);
	g_autofree char *bare = read_fixture("graph-bare"),
			*latency = read_fixture("graph-latency");
	g_autofree char *report = list_fixture("graph-report", FIELDS);
	g_autofree char *untimed = read_fixture("graph-untimed");

	g_assert_cmpuint(count_lines(expected), ==, 84);
	check(bare, PLACE | TIME | FIELDS, expected);
	check(latency, PLACE | TIME | FIELDS, expected);
	/* trace-cmd pairs one idle task's call with another CPU's return, so only the sum agrees.
	 */
	g_assert_cmpuint(count_lines(report), ==, 84);
	g_assert_nonnull(
		strstr(report, "funcgraph_exit func='vfs_write' depth=1 duration_ns=76865"));
	check_fixture_has("graph", FIELDS, "ftrace/print buf='hello'\n");
	check_error(untimed, FL_ERROR_UNSUPPORTED, "options/funcgraph-abstime");
}

static void test_leaf_is_a_call_and_a_return_in_time_order(void)
{
	check("    1.000000 |   0)  a-5  |               |  f() {\n"
	      "    1.000001 |   0)  a-5  |   0.250 us    |    g();\n"
	      "    1.000002 |   0)  a-5  |   ==========> |\n"
	      "    1.000002 |   0)  a-5  | + 10.900 us   |    h [mod](); /* = 0x0 */\n"
	      "    1.000012 |   0)  a-5  | + 12.000 us   |  }\n"
	      "    1.000013 |   0)  a-5  |   1.000 us    |  }\n",
	      TIME | FIELDS,
	      "1000000000 ftrace/funcgraph_entry func='f' depth=0\n"
	      "1000001000 ftrace/funcgraph_entry func='g' depth=1 duration_ns=250\n"
	      "1000001250 ftrace/funcgraph_exit func='g' depth=1 duration_ns=250\n"
	      "1000002000 ftrace/funcgraph_entry func='h' depth=1 duration_ns=10900\n"
	      "1000012000 ftrace/funcgraph_exit func='h' depth=1 duration_ns=10900\n"
	      "1000012000 ftrace/funcgraph_exit func='f' depth=0 duration_ns=12000\n"
	      "1000013000 ftrace/funcgraph_exit depth=0 duration_ns=1000\n");
}

static void test_return_finds_its_call_and_task_many_chunks_back(void)
{
	g_autoptr(GString) text = g_string_new(" 0)  a-1  =>  b-2\n 1.0 |  0)  |  outer() {\n");

	for (int i = 0; i < 30000; i++)
		g_string_append(text, " 2.0 |  0)   0.100 us |    inner();\n");
	g_string_append(text, " 3.0 |  0) $ 2000000 us |  }\n");

	g_autofree char *events = list_text(text->str, PLACE | FIELDS);
	g_assert_true(g_str_has_suffix(
		events,
		"[0] 2 ftrace/funcgraph_exit func='outer' depth=0 duration_ns=2000000000\n"));
}

static void test_losses(void)
{
	g_autofree char *text = read_fixture("wrapped");
	g_autoptr(FlSource) wrapped = open_text(text);

	g_assert_cmpuint(wrapped->lost_elsewhere, ==, 1177);
	check_fixture_has("wrapped", PLACE, "\n[1] lost -1\n[1] 133");
	check_fixture_has("pipe", PLACE, "\n[1] lost 1177\n[1] 133");
	check("CPU:1 [LOST EVENTS]\n" HEAD "a: b=1\nCPU:1 [3 EVENTS DROPPED]\n"
	      "CPU:0 [EVENTS DROPPED]\n",
	      PLACE, "[0] lost -1\n[1] lost -1\n[1] 42 a\n[1] lost 3\n");
	check("cpus=2\nsys: CPU:1 [3 EVENTS DROPPED]\n" HEAD "a: b=1\n     " HEAD "c: d=1\n", PLACE,
	      "[1] 42 c\nsys[1] lost 3\nsys[1] 42 a\n");
	check_with_warnings("# tracer: nop\n# entries-in-buffer/entries-written: 1/9   #P:4\n" HEAD
			    "a: b=1\n",
			    PLACE, "[1] lost -1\n[1] 42 a\n",
			    "the buffer wrapped: 8 of 9 events were overwritten\n");
}

static void test_marker_goes_on_over_lines(void)
{
	check(HEAD "tracing_mark_write: one\n\n# two\nthree: 3\n\n" HEAD "a: b=1\n", FIELDS,
	      "ftrace/print ip='tracing_mark_write' buf='one\n\n# two\nthree: 3'\na b=1\n");
	check(HEAD "tracing_mark_write: one\ntwo", TEXT,
	      "ftrace/print <tracing_mark_write: one\ntwo>\n");
}

static void test_files_as_people_save_them(void)
{
	static const char *const names[] = { "events", "report", "graph" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *text = read_fixture(names[i]),
				*expected = list_text(text, ALL | TEXT);
		char *variants[] = {
			replace(text, "\n", "\r\n"),
			replace(text, "\n", "  \n"),
			replace(text, "\n  ", "\n\n  "),
			g_strndup(text, strlen(text) - 1),
			g_strconcat("\xef\xbb\xbf", text, NULL),
			g_strconcat("My trace\n\n$ cat trace\n", text, "\n\n", NULL),
			g_strconcat("capturing trace... done\nTRACE:\n", text, NULL),
		};

		for (size_t v = 0; v < G_N_ELEMENTS(variants); v++) {
			check(variants[v], ALL | TEXT, expected);
			g_free(variants[v]);
		}
	}
	check_error("# tracer: nop\r" HEAD "a: b=1\r", FL_ERROR_UNSUPPORTED, "carriage return");
	check("<!DOCTYPE html>\n<script>'# tracer: '</script>\n<script class=\"trace-data\">\n"
	      "# tracer: nop\n" HEAD "tracing_mark_write: </script>\n  </script>\n</html>",
	      TEXT, "ftrace/print <tracing_mark_write: </script>>\n");
}

static void test_header_alone_is_an_empty_trace(void)
{
	check("# tracer: nop\n#\n# entries-in-buffer/entries-written: 0/0   #P:4\n#\n", ALL, "");
	check("cpus=4\n", ALL, "");
	check_error("# tracer: nop\n1 2 3\n", FL_ERROR_CORRUPT, "line 2 (offset 14)");
}

static void test_unreadable_lines_are_counted(void)
{
	check_with_warnings(
		HEAD "a: b=1\nnoise\n" HEAD "a: b=2\n" HEAD "sched_swi\n" HEAD "a: b=3\n", FIELDS,
		"a b=1\na b=2\na b=3\n", "skipped 2 unreadable lines, the first at line 2\n");
	check_with_warnings(HEAD "tracing_mark_write: x\n            bash-42      [0\n", TEXT,
			    "ftrace/print <tracing_mark_write: x>\n",
			    "skipped 1 unreadable line, at line 2\n");
	check_with_warnings(HEAD "a: b=1\n            bash-42 [8192] 1.0: a: b=2\n", 0, "a\n",
			    "skipped 1 unreadable line, at line 2\n");
}

static void test_cut_line_is_left_out(void)
{
	const char *warning = "the file is cut off inside line 2, which was skipped\n";

	check_with_warnings(HEAD SWITCH_TEXT "\n" HEAD "sched_switch: prev_comm=b prev_pid=2", 0,
			    "sched/sched_switch\n", warning);
	check_with_warnings(HEAD "tracing_mark_write: x\n         ba", TEXT,
			    "ftrace/print <tracing_mark_write: x>\n", warning);
}

/* With a header to go by, no cut may change an event that is still shown. */
static void test_every_truncation_keeps_only_true_events(void)
{
	g_autofree char *text = read_fixture("events"), *whole = list_text(text, ALL | TEXT);
	size_t start = (size_t)(strstr(text, "<idle>") - text);

	for (size_t size = 0; size < start + 2500; size++) {
		g_autoptr(GError) error = NULL;
		g_autoptr(FlSource) source = try_open(text, size, &error);

		g_assert_no_error(error);
		g_assert_true(size < start || source->warnings->len > 0);

		g_autofree char *events = list(source, ALL | TEXT);
		g_auto(GStrv) lines = g_strsplit(events, "\n", -1);
		for (char **line = lines; *line; line++)
			g_assert_nonnull(strstr(whole, *line));
	}
}

static void corrupt(GRand *random, char *text, size_t size)
{
	static const char telling[] = "\n\n -:=[]()|#0919.{}/*<>\"\r\xff";

	for (int left = g_rand_int_range(random, 1, 60); left > 0; left--) {
		int at = g_rand_int_range(random, 0, (int)size);
		int from = g_rand_int_range(random, 0, (int)size);

		if (left % 4)
			text[at] = telling[g_rand_int_range(random, 0, sizeof(telling))];
		else
			memmove(text + at, text + from, MIN(size - (size_t)MAX(at, from), 40));
	}
}

static void test_corrupt_text_opens_or_says_why(void)
{
	static const char *const names[] = { "events",	      "latency",      "report",
					     "report-raw",    "syscalls",     "stacks",
					     "pipe",	      "graph-report", "graph-bare",
					     "graph-latency", "tgid",	      "function-offsets" };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (size_t round = 0; round < (g_test_thorough() ? 200000 : 2400); round++) {
		g_autofree char *text = read_fixture(names[round % G_N_ELEMENTS(names)]);
		size_t size = (size_t)g_rand_int_range(random, 1, (int)MIN(strlen(text), 6000));
		g_autoptr(GError) error = NULL;

		corrupt(random, text, size);
		recognises(text, size);

		g_autoptr(FlSource) source = try_open(text, size, &error);
		g_assert_true(!source != !error);
		if (source)
			g_free(list(source, ALL | TEXT));
	}
}

static void test_large_text_is_read_whole_and_in_order(void)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GString) expected = g_string_new(NULL);
	const int count = 150000;

	for (int i = 0; i < count; i++)
		g_string_append_printf(text, "%16s-1 [%03d] 1.%06d: tracing_mark_write: %d\nmore\n",
				       "a", i % 3, i, i);
	for (int cpu = 0; cpu < 3; cpu++) {
		for (int i = cpu; i < count; i += 3)
			g_string_append_printf(expected,
					       "ftrace/print <tracing_mark_write: %d\nmore>\n", i);
	}

	g_autoptr(FlInput) input = new_input(text->str, text->len);
	FlProgress progress = { .to = 1 };
	g_autoptr(FlSource) source = fl_ftrace_text_open(input, &progress, NULL);
	g_autofree char *events = list(source, TEXT);

	g_assert_true(strcmp(events, expected->str) == 0);
	g_assert_cmpuint(source->warnings->len, ==, 0);
	g_assert_cmpfloat(progress.share, ==, 1);
}

static void test_limits(void)
{
	g_autoptr(GString) types = g_string_new(NULL);
	g_autoptr(GString) streams = g_string_new(NULL);
	g_autoptr(GString) fields = g_string_new(HEAD "e:");
	g_autofree char *long_text = g_strnfill(70000, 'x');
	g_autofree char *long_line =
		g_strconcat(HEAD "a: b=1\n" HEAD "a: b=", long_text, "\n", NULL);

	for (int i = 0; i <= FL_MAX_STREAMS; i++) {
		g_string_append_printf(types, HEAD "e%d: a=1\n", i);
		g_string_append_printf(streams, "b%d: " HEAD "e: a=1\n", i);
	}
	for (int i = 0; i <= FL_MAX_FIELDS; i++)
		g_string_append_printf(fields, " f%d=1", i);
	check_error(types->str, FL_ERROR_LIMIT, "65535 kinds of event");
	check_error(streams->str, FL_ERROR_LIMIT, "65536 CPU buffers");
	check_with_warnings(
		fields->str, 0, "e\n",
		"fields past 512 for one kind of event, or 1000000 in all, show only as "
		"text\n");
	check_with_warnings(long_line, 0, "a\n", "skipped 1 unreadable line, at line 2\n");
}

static void test_foreign_files_are_not_claimed(void)
{
	static const char *const files[] = {
		"",
		"\n\n# a comment\n",
		"Dear all,\nthis is slow:\n" HEAD SWITCH_TEXT "\nAny idea why?\nThanks,\nme\n",
		"Title\n# tracer: nop\nis the first line\nof a trace.\n",
		"{\"line\": \"a-1 [000] 1.0: e: a=1\"}\n",
		"[{\"systemTraceEvents\": \"# tracer: nop\\n a-1 [000] 1.0: e: a=1\"}]\n",
		"main;work-1;read 12\nmain;idle 3\n",
		"          pool-1  1234 [000]    12.345678: sched:sched_wakeup: comm=a pid=1\n",
		"             :-1    -1 [001]    12.345678: sched:sched_switch: prev_comm=a\n",
		"# event histogram\n#\n{ pid:  15 } hitcount:  3\n\nTotals:\n    Hits: 3\n",
		"cpus=4\nmemory=1024\n",
		"<!DOCTYPE html>\n<pre>\n# tracer: nop\n</pre>\n",
	};
	static const char binary[] = "\x17\x08\x44tracing6\0\0\n" HEAD "a: b=1\n";

	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		if (recognises(files[i], strlen(files[i])))
			g_error("claimed %s", files[i]);
	}
	g_assert_false(recognises(binary, sizeof(binary) - 1));
}

#define ADD(name) g_test_add_func("/ftrace-text/" #name, test_##name)

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	ADD(heads_of_every_layout);
	ADD(one_buffer_reads_alike_in_every_layout);
	ADD(odd_task_names_stay_whole);
	ADD(states_take_the_modern_coding);
	ADD(fields_have_their_binary_names);
	ADD(tracers_and_clocks);
	ADD(graph_reads_alike_in_every_layout);
	ADD(leaf_is_a_call_and_a_return_in_time_order);
	ADD(return_finds_its_call_and_task_many_chunks_back);
	ADD(losses);
	ADD(marker_goes_on_over_lines);
	ADD(files_as_people_save_them);
	ADD(header_alone_is_an_empty_trace);
	ADD(unreadable_lines_are_counted);
	ADD(cut_line_is_left_out);
	ADD(every_truncation_keeps_only_true_events);
	ADD(corrupt_text_opens_or_says_why);
	ADD(large_text_is_read_whole_and_in_order);
	ADD(limits);
	ADD(foreign_files_are_not_claimed);
	return g_test_run();
}
