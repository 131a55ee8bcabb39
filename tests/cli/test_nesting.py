"""Nested slices, counters and kernel stacks, through the HTTP API."""

import re
from base64 import b64decode
from collections import Counter, defaultdict

import pytest

import trace_cmd
from harness.tracedat import events
from harness.tracedat.trace import Trace

US = 1000
WHOLE, NO_START, NO_END = (False, False), (True, False), (False, True)


def between(start, end):
    return {"start": f"{start}ns", "end": f"{end}ns"}


def nested(viewer, track, **where):
    frame = viewer.api("frame", **{"width": 100, "track": track, "nested": track, **where})
    return frame["tracks"][0]["nested"]


def found_in(viewer, track):
    """Every slice: `at` gives the longest in a range, which leaves a range on either side."""
    for row in range(len(nested(viewer, track)["rows"])):
        ranges = [(0, 2**60)]
        while ranges:
            low, high = ranges.pop()
            # With no event selected, none is looked for and printed.
            where = {"track": track, "filter": "pid == 99999", **between(low, high)}
            found = viewer.api("at", nested_row=row, **where)["nested"]
            if found:
                start, end = int(found["start_ns"]), int(found["end_ns"])
                sides = (low, start), (max(end, start + 1), high)
                ranges += [(a, b) for a, b in sides if a < b]
                yield found


def slices(viewer, track, unit=1):
    """Each as (start, end, depth, name, cuts), in order."""
    return sorted(
        (
            int(s["start_ns"]) // unit,
            int(s["end_ns"]) // unit,
            s["depth"],
            s["name"],
            (s["cut_start"], s["cut_end"]),
        )
        for s in found_in(viewer, track)
    )


def whole(found):
    return [piece[:4] for piece in found if piece[4] == WHOLE]


def paired(path, pid, read):
    """Pairs trace-cmd's events on a stack. `read` gives (begins, name, depth or None), or None."""
    stack, pairs = [], []
    for event in trace_cmd.events(path):
        if event.lost_before != 0:
            stack.clear()
        if event.pid != pid or not (step := read(event)):
            continue
        begins, name, depth = step
        if begins:
            stack = stack[:depth] if depth == 0 else stack
            stack.append((event.time_ns, len(stack) if depth is None else depth, name))
        elif stack and name in (None, stack[-1][2]):
            start, depth, name = stack.pop()
            pairs.append((start, event.time_ns, depth, name))
    return sorted(pairs)


def read_call(event):
    return event.name == "funcgraph_entry", event.printed["func"], event.number("depth")


def read_syscall(event):
    if parts := re.fullmatch(r"sys_(enter|exit)(?:_(\w+))?", event.name):
        return parts[1] == "enter", parts[2] or f"syscall {event.number('id')}", 0
    return None


def read_marker(event):
    text = event.string("buf") if event.name == "print" else ""
    if text.startswith("B|"):
        return True, text.split("|")[2], None
    return (False, None, None) if text.startswith("E|") else None


@pytest.fixture
def view_text(view, save):
    """Opens lines of (microseconds, CPU, pid, body) as ftrace text. A string is a line as it is."""

    def line(time, cpu, pid, body):
        return f"  app-{pid} [{cpu:03}] ..... {time / 1e6:.6f}: {body}"

    def start(*lines, ending="\n"):
        texts = [each if isinstance(each, str) else line(*each) for each in lines]
        return view(save(ending.join(["# tracer: nop", "#", *texts, ""]).encode()))

    return start


def marks(*texts):
    return [(10 * (n + 1), 0, 7, f"tracing_mark_write: {text}") for n, text in enumerate(texts)]


@pytest.mark.parametrize(("name", "pid"), [("graph", 105), ("graph-wrapped", 104)])
def test_function_calls_are_those_of_trace_cmd_in_both_formats(view, corpus, answers, name, pid):
    path, track = corpus / f"{name}.dat", f"task:{pid}.1"
    found = slices(view(path), track)
    assert whole(found) == paired(path, pid, read_call)
    answer = answers[path.name]
    entered = Counter(piece[3] for piece in found if not piece[4][0])
    assert entered.items() >= answer["function_calls"].items()
    assert entered.total() == answer["per_event"]["ftrace/funcgraph_entry"]
    assert sum(not piece[4][1] for piece in found) == answer["per_event"]["ftrace/funcgraph_exit"]
    assert max(piece[2] for piece in found) == answer["max_depth"]

    from_text = slices(view(path.with_suffix(".txt")), track)
    assert Counter(piece[2:] for piece in from_text) == Counter(piece[2:] for piece in found)


@pytest.mark.parametrize("name", ["graph.txt", "graph-report.txt", "graph-latency.txt"])
def test_each_printed_call_is_a_slice(view, fixtures, name):
    path = fixtures / "text" / name
    viewer = view(path)
    tracks = [f"task:{task['key']}" for task in viewer.api("tasks")["rows"]]
    tracks += [f"cpu:{cpu['key']}" for cpu in viewer.api("layout")["cpus"]]
    found = [s for track in tracks for s in found_in(viewer, track) if s["kind"] == "function"]
    printed = re.findall(r"\| +([\w.]+)\(\)(?:;| \{)", path.read_text())
    assert printed
    assert Counter(s["name"] for s in found if not s["cut_start"]) == Counter(printed)


def test_an_interrupt_stands_inside_the_call_that_it_interrupted(view, corpus):
    where = between(72_592_800_000, 72_592_800_001)
    found = view(corpus / "graph.dat").api("at", track="task:105.1", nested_row=3, **where)
    assert found["nested"]["name"] == "scheduler_tick"
    parents = ["hrtimer_interrupt", "__sysvec_apic_timer_interrupt", "getname"]
    assert found["nested"]["parents"] == parents


@pytest.mark.parametrize("name", ["sched.dat", "instances-v7.dat", "lost.dat"])
def test_system_calls_are_those_of_trace_cmd(view, fixtures, name):
    path = fixtures / name
    calls = Counter(event.pid for event in trace_cmd.events(path) if read_syscall(event))
    pid = 136 if name == "sched.dat" else calls.most_common(1)[0][0]
    expected = paired(path, pid, read_syscall)
    assert len(expected) > 50
    assert whole(slices(view(path), f"task:{pid}.1")) == expected


def test_a_system_call_comes_with_its_arguments_and_result(view, fixtures):
    where = between(80_570_000_000, 80_570_000_001)
    found = view(fixtures / "sched.dat").api("at", track="task:133.1", nested_row=0, **where)
    assert found["nested"]["entry"]["name"] == "syscalls/sys_enter_execve"
    assert found["nested"]["exit"]["fields"]["ret"] == "-2"


def test_markers_make_spans_and_counters(view, fixtures):
    path = fixtures / "markers.dat"
    viewer = view(path)
    spans = [piece for piece in slices(viewer, "task:150.1") if piece[3] != "queue"]
    assert len(spans) == 100
    assert whole(spans) == paired(path, 150, read_marker)
    values = [s for s in found_in(viewer, "task:150.1") if s["kind"] == "counter"]
    values.sort(key=lambda s: int(s["start_ns"]))
    assert [s["value"] for s in values] == [str(n % 7) for n in range(50)]
    assert viewer.api("layout")["nested_kinds"] == ["span", "counter"]
    assert "nested" not in viewer.api("frame", width=10, track="task:150.1")["tracks"][0]


def test_a_frame_keeps_a_counters_spike_and_labels_wide_slices(view_text):
    readings = [f"C|7|load|{900 if n == 500 else 0}" for n in range(1000)]
    viewer = view_text(*marks("B|7|a|b <i>", *readings, "C|7|load|nan", "C|7|x", "E"))
    span, counter = nested(viewer, "task:7.1")["rows"]
    assert span["labels"] == [{"x0": 0, "x1": 100, "text": "a|b <i>"}]
    assert (counter["name"], counter["least"], counter["most"]) == ("load", "0", "900")
    assert Counter(b64decode(counter["level"])).keys() == {1, 255}
    assert b64decode(counter["level"]).index(255) in (49, 50)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_span_that_began_or_ends_outside_the_trace_is_cut(view_text, ending):
    lines = marks("Begin", "B|7|inner", "E|7|inner", "E", "B|7|last", "Ended", "B|x")
    assert slices(view_text(*lines, ending=ending), "task:7.1", US) == [
        (10, 40, 0, "(unknown)", NO_START),
        (20, 30, 1, "inner", WHOLE),
        (50, 70, 0, "last", NO_END),
    ]


def test_nothing_is_paired_across_lost_events(view_text):
    viewer = view_text(
        (10, 0, 7, "sys_read(fd: 3)"),
        (20, 0, 7, "tick: n=1"),
        "CPU:0 [LOST 2 EVENTS]",
        (30, 0, 7, "tick: n=2"),
        (40, 0, 7, "sys_read -> 0x1"),
    )
    assert slices(viewer, "task:7.1", US) == [
        (10, 20, 0, "read", NO_END),
        (30, 40, 0, "read", NO_START),
    ]


@pytest.mark.parametrize("sleeps", [False, True])
def test_a_gap_on_another_cpu_cuts_only_a_task_that_could_have_been_there(view, save, sleeps):
    trace = Trace()
    trace.names |= {7: "app", 8: "other"}
    trace.switch(100, 0, 0, events.RUNNABLE, 7)
    trace.emit(200, 0, 7, events.SYS_ENTER, id=0, args=[0] * 6)
    if sleeps:
        trace.switch(250, 0, 7, events.SLEEPING, 0)
        trace.switch(450, 0, 0, events.RUNNABLE, 7)
    trace.emit(500, 0, 7, events.SYS_EXIT, id=0, ret=0)
    trace.switch(300, 1, 0, events.RUNNABLE, 8)
    trace.ring(1).lose(5)
    trace.switch(400, 1, 8, events.SLEEPING, 0)
    cut = [(200, 300, 0, "syscall 0", NO_END), (400, 500, 0, "syscall 0", NO_START)]
    expected = cut if sleeps else [(200, 500, 0, "syscall 0", WHOLE)]
    assert slices(view(save(trace)), "task:7.1") == expected


def test_a_call_recorded_by_number_and_by_name_is_one(view_text):
    viewer = view_text(
        (10, 0, 7, "sys_enter: NR 0 (3, 0, 0, 0, 0, 0)"),
        (11, 0, 7, "sys_read(fd: 3)"),
        (20, 0, 7, "sys_exit: NR 0 = 1"),
        (21, 0, 7, "sys_read -> 0x1"),
    )
    assert slices(viewer, "task:7.1", US) == [(10, 20, 0, "read", WHOLE)]


def test_each_cpu_has_its_own_idle_task(view, save):
    lines = [(10, 0, "one() {"), (20, 1, "two() {"), (30, 0, "}"), (40, 1, "}")]
    text = "# tracer: function_graph\n#\n" + "".join(
        f"  0.{time:06} |   {cpu})   <idle>-0    |               |  {call}\n"
        for time, cpu, call in lines
    )
    viewer = view(save(text.encode()))
    assert slices(viewer, "cpu:0", US) == [(10, 30, 0, "one", WHOLE)]
    assert slices(viewer, "cpu:1", US) == [(20, 40, 0, "two", WHOLE)]


def test_a_reused_pid_does_not_end_the_calls_of_its_last_user(view_text):
    switch = (
        "sched_switch: prev_comm=app prev_pid=7 prev_prio=120 prev_state=X ==> "
        "next_comm=app next_pid=8 next_prio=120"
    )
    viewer = view_text(
        (10, 0, 7, "sys_read(fd: 3)"),
        (20, 0, 7, switch),
        (30, 0, 8, "sched_process_fork: comm=app pid=8 child_comm=app child_pid=7"),
        (40, 1, 7, "sys_read -> 0x0"),
    )
    assert slices(viewer, "task:7.1", US) == [(10, 20, 0, "read", NO_END)]
    assert [piece[1:] for piece in slices(viewer, "task:7.2", US)] == [(40, 0, "read", NO_START)]


def test_what_is_past_the_limits_is_counted(view_text):
    counters = [f"C|7|c{n}|1" for n in range(35)]
    viewer = view_text(*marks(*["B|7|deep"] * 70, *["E"] * 70, *counters))
    found = nested(viewer, "task:7.1")
    assert Counter(row["kind"] for row in found["rows"]) == {"span": 64, "counter": 32}
    assert found["omitted"] == 6 + 3
    assert viewer.api("at", track="task:7.1", nested_row=96)["nested"] is None
    assert viewer.get("at", track="task:7.1", nested_row=-1).status == 400


def test_each_event_has_the_stack_that_trace_cmd_prints_after_it(view, corpus):
    path = corpus / "stacks.dat"
    expected = defaultdict(list)
    for event in trace_cmd.events(path, "-t"):
        if event.name == "kernel_stack":
            expected[event.cpu].append(re.findall(r"^=> (\S+)", event.text, re.MULTILINE))
    viewer, found = view(path), defaultdict(list)
    for event in viewer.api("rows", limit=1000, hide_event="kernel_stack")["rows"]:
        found[event["cpu"]].append(viewer.api("event", id=event["id"])["stack"])
    assert sum(map(len, found.values())) == 626
    for cpu, stacks in found.items():
        assert [stack[:7] for stack in stacks] == [stack[:7] for stack in expected[cpu]]


def test_a_stack_is_found_past_an_interrupt_and_not_given_to_another_event(view_text):
    viewer = view_text(
        (5, 0, 7, "tick: n=0"),
        (10, 0, 7, "tick: n=1"),
        "  app-7 [000] d.h1. 0.000011: tick: n=2",
        "  app-7 [000] d.h1. 0.000012: <stack trace>",
        " => handler",
        (13, 0, 7, "<stack trace>"),
        " => inner",
        " => outer",
    )
    stacks = [viewer.api("event", id=row["id"])["stack"] for row in viewer.api("rows")["rows"]]
    assert stacks == [None, ["inner", "outer"], ["handler"], None, None]
