"""Where each task's time went: against a plain calculation, and against what the workload did."""

import random
from itertools import pairwise

import pytest

import trace_cmd
from harness.tracedat import events
from harness.tracedat.layout import Machine
from harness.tracedat.trace import Trace
from made_up import START, TICK
from schedule import cpu_slices, task_slices, totals


def columns(row, *names):
    return tuple(row[f"{name}_ns"] for name in names)


@pytest.mark.parametrize(
    ("folder", "name"),
    [("fixtures", name) for name in ("sched.dat", "names.dat", "text.dat", "markers.dat")]
    + [("corpus", name) for name in ("timers.dat", "hist.dat", "host-guest/trace.dat")],
)
def test_times_agree_with_a_plain_calculation(view, request, folder, name):
    path, rng = request.getfixturevalue(folder) / name, random.Random(0)
    viewer, tasks = view(path), task_slices(path)
    assert len(tasks) >= 5
    for key, slices in tasks.items():
        whole = slices[0].start, slices[-1].end
        for start, end in (whole, sorted(rng.sample(range(*whole), 2))):
            [row] = viewer.api("tasks", task=key, start=f"{start}ns", end=f"{end}ns")["rows"]
            expected = totals(slices, start, end)
            assert {column: row[column] for column in expected} == expected, (key, start, end)


def test_whole_lives_agree_with_a_plain_calculation(flameline, fixtures):
    path = fixtures / "sched.dat"
    rows, tasks = {row["key"]: row for row in flameline.tasks(path)}, task_slices(path)
    for key in ("135.1", "136.1", "137.1", "138.1"):
        waits = [s.end - s.start for s in tasks[key] if s.state in ("runnable", "preempted")]
        expected = totals(tasks[key], 0, 2**63) | {
            "runs": sum(piece.state == "running" for piece in tasks[key]),
            "max_wait_ns": max(waits),
        }
        assert {column: rows[key][column] for column in expected} == expected, key
    running = [row["running_ns"] for row in rows.values()]
    assert running == sorted(running, reverse=True)
    assert all(row["pid"] and row["kernel"] is None for row in rows.values())


def test_cpu_keeps_the_time_spent_there(flameline, fixtures):
    path = fixtures / "sched.dat"
    for cpu, slices in cpu_slices(path).items():
        start, end = slices[0].start, slices[-1].end
        rows = flameline.tasks(path, "--cpu", cpu, "--start", f"{start}ns", "--end", f"{end}ns")
        assert {row["pid"]: row["running_ns"] for row in rows if row["running_ns"]} == {
            pid: sum(piece.end - piece.start for piece in slices if piece.pid == pid)
            for pid in {piece.pid for piece in slices} - {0}
        }


def test_a_filter_keeps_the_tasks_that_have_such_an_event(flameline, fixtures):
    path = fixtures / "sched.dat"
    writers = {event.pid for event in trace_cmd.events(path) if event.name == "sys_enter_write"}
    assert {row["pid"] for row in flameline.tasks(path, "--event", "sys_enter_write")} == writers


def test_the_victim_waits_while_the_hog_runs(flameline, fixtures):
    rows = {row["name"]: row for row in flameline.tasks(fixtures / "sched.dat")}
    assert rows["hog"]["running_ns"] >= 10 * 20_000_000
    assert rows["victim"]["runnable_ns"] >= 10 * 20_000_000
    assert rows["victim"]["max_wait_ns"] >= 20_000_000


@pytest.mark.parametrize(("name", "pid"), [("names.dat", 5000), ("text.dat", 6000)])
def test_a_reused_pid_is_a_new_task(flameline, fixtures, name, pid):
    rows = flameline.tasks(fixtures / name, "--task", pid)
    assert sorted((row["key"], row["generation"], row["name"]) for row in rows) == [
        (f"{pid}.1", 1, "reuse-first"),
        (f"{pid}.2", 2, "reuse-second"),
        (f"{pid}.3", 3, "reuse-third"),
    ]


def test_a_renamed_task_is_one_task_under_its_last_name(flameline, fixtures):
    [row] = flameline.tasks(fixtures / "names.dat", "--task", "name-two")
    assert (row["pid"], row["name"]) == (229, "sleep")
    assert row["names"] == ["demo", "name-one", "name-two", "name-three", "sleep"]


def test_awkward_names(flameline, fixtures):
    names = {row["pid"]: row["name"] for row in flameline.tasks(fixtures / "names.dat")}
    assert [names[pid] for pid in range(219, 228)] == [
        *["two words", "a:b:c", "[brackets]", "x-12 [003] y", "<b>x</b>", "café 日本"],
        *["q\"uo'te\\,;", "a ==> b pid=1", "<idle>"],
    ]


def test_an_idle_sleep_is_a_sleep(flameline, fixtures):
    """rcu_preempt only ever sleeps in state I."""
    [row] = flameline.tasks(fixtures / "sched.dat", "--task", "rcu_preempt")
    assert row["sleeping_ns"] > 2 * 10**9 > 10 * row["runnable_ns"]
    assert row["blocked_ns"] == 0


KERNELS = {
    "6.1": (events.SWITCH, 0x100, 0x80),
    "4.9": (events.sched_switch("SDTtZXxKWPNn", 0x1000), 0x1000, 0x402),
    "4.4": (events.sched_switch("SDTtZXxKWPN", 0x800), 0x800, 0x402),
    "3.10": (events.sched_switch("SDTtZXxKWP", 0x400), 0x400, 0x01),
}


@pytest.mark.parametrize("machine", [Machine(), Machine("big", 4, 4)], ids=["le64", "be32"])
@pytest.mark.parametrize("kernel", KERNELS)
def test_state_bits_come_from_the_files_format(flameline, save, kernel, machine):
    trace = Trace(machine)
    trace.switch_type, preempted, idle = KERNELS[kernel]
    trace.names = {10: "worker"}
    killable = 0x02 if kernel == "6.1" else 0x82
    time = START
    for state, away in [(preempted, 1), (0, 10), (1, 100), (idle, 1000), (killable, 10_000)]:
        trace.switch(time, 0, 0, events.RUNNABLE, 10)
        trace.switch(time + 7, 0, 10, state, 0)
        time += 7 + away
        if state not in (0, preempted):
            trace.wake(time, 0, 0, 10, 0)
    trace.switch(time, 0, 0, events.RUNNABLE, 10)
    [row] = flameline.tasks(save(trace))
    assert columns(row, "running", "preempted", "sleeping", "blocked") == (35, 11, 11_100, 10_000)


def test_a_wakeup_of_a_running_task_starts_no_wait(flameline, save):
    trace = Trace()
    trace.names = {10: "worker"}
    trace.switch(START, 0, 0, events.RUNNABLE, 10)
    trace.wake(START + 10, 1, 0, 10, 0)
    trace.switch(START + 100, 0, 10, events.SLEEPING, 0)
    trace.emit(START + 300, 0, 0, TICK)
    [row] = flameline.tasks(save(trace))
    assert columns(row, "running", "runnable", "sleeping") == (100, 0, 200)


def test_time_inside_a_gap_is_unknown(flameline, save):
    trace = Trace()
    trace.names = {10: "worker"}
    trace.switch(START, 0, 0, events.RUNNABLE, 10)
    trace.emit(START + 100, 0, 10, TICK)
    trace.ring(0).lose(None)
    trace.emit(START + 5100, 0, 10, TICK)
    trace.switch(START + 5130, 0, 10, events.SLEEPING, 0)
    [row] = flameline.tasks(save(trace))
    assert columns(row, "running", "unknown", "sleeping") == (130, 5000, 0)


def test_nothing_runs_in_a_recorded_gap(view, fixtures):
    path = fixtures / "lost.dat"
    viewer, on_cpu = view(path), [event for event in trace_cmd.events(path) if event.cpu == 1]
    gaps = [(a.time_ns, b.time_ns) for a, b in pairwise(on_cpu) if b.lost_before]
    assert len(gaps) >= 39
    for start, end in gaps:
        rows = viewer.api("tasks", cpu=1, start=f"{start}ns", end=f"{end}ns")["rows"]
        assert not any(row["running_ns"] for row in rows), (start, end)
