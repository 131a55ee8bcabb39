"""`frame` and `at`: what the tracks show."""

import base64
import random
import struct
from itertools import pairwise

import pytest

from harness.tracedat import events
from harness.tracedat.trace import Trace
from made_up import START, TICK
from schedule import cpu_slices

UNKNOWN, IDLE, RUNNABLE, PREEMPTED, SLEEPING, BLOCKED = 0, 1, 3, 4, 5, 6
FILTERED_OUT, BEGINS = 0x40, 0x80
US = 1000


def u8(column):
    return list(base64.b64decode(column))


def u32(column):
    return [value for (value,) in struct.iter_unpack("<I", base64.b64decode(column))]


def states(lane):
    return [value & 7 for value in u8(lane["state"])]


def between(start, end):
    return {"start": f"{start}ns", "end": f"{end}ns"}


def at_us(microseconds):
    return START + microseconds * US


def frame(viewer, *tracks, **parameters):
    """The story's 1000 microseconds, at 10 a pixel."""
    view = between(at_us(0), at_us(1000))
    return viewer.api("frame", track=tracks, width=100, **view, **parameters)["tracks"]


def at(viewer, track, microseconds, **parameters):
    view = between(at_us(microseconds), at_us(microseconds + 1))
    return viewer.api("at", track=track, **view, **parameters)


def extent_us(thing):
    return [(int(thing[key]) - START) / US for key in ("start_ns", "end_ns")]


@pytest.fixture
def story(view, save):
    """`worker` goes through every state on CPU 0, while `other` runs on CPU 1."""
    trace = Trace()
    trace.names = {10: "worker", 20: "rival", 30: "other"}
    trace.switch(at_us(0), 0, 0, events.RUNNABLE, 10)
    trace.emit(at_us(100), 0, 10, events.IRQ_ENTRY, events.HARDIRQ, irq=11, name="eth0")
    trace.emit(at_us(120), 0, 10, events.IRQ_EXIT, events.HARDIRQ, irq=11, ret=1)
    trace.emit(at_us(130), 0, 10, events.SOFTIRQ_ENTRY, events.SOFTIRQ, vec=3)
    trace.emit(at_us(135), 0, 10, events.SOFTIRQ_EXIT, events.SOFTIRQ, vec=3)
    trace.switch(at_us(300), 0, 10, events.PREEMPTED, 20)
    trace.switch(at_us(400), 0, 20, events.SLEEPING, 10)
    trace.switch(at_us(500), 0, 10, events.BLOCKED, 0)
    trace.wake(at_us(600), 0, 0, 10, 0, events.HARDIRQ)
    trace.switch(at_us(700), 0, 0, events.RUNNABLE, 10)
    trace.switch(at_us(810), 0, 10, events.SLEEPING, 0)
    trace.emit(at_us(1000), 0, 0, TICK)

    trace.switch(at_us(0), 1, 0, events.RUNNABLE, 30)
    trace.switch(at_us(900), 1, 30, events.SLEEPING, 0)
    return view(save(trace))


@pytest.fixture
def lossy(view, save):
    """CPU 1 loses events while `other` runs there and `worker` sleeps."""
    trace = Trace()
    trace.names = {10: "worker", 30: "other"}
    trace.switch(at_us(0), 0, 10, events.SLEEPING, 0)
    trace.emit(at_us(1000), 0, 0, TICK)
    trace.switch(at_us(0), 1, 0, events.RUNNABLE, 30)
    trace.emit(at_us(200), 1, 30, TICK)
    trace.ring(1).lose(55)
    trace.emit(at_us(600), 1, 30, TICK)
    trace.switch(at_us(900), 1, 30, events.SLEEPING, 0)
    return view(save(trace))


def test_a_cpu_track(story):
    cpu, worker, rival = frame(story, "cpu:0", "task:10.1", "task:20.1")
    lane, w, r = cpu["slices"], worker["colour"], rival["colour"]
    assert (cpu["track"], cpu["label"], worker["label"]) == ("cpu:0", "CPU 0", "worker 10")
    assert u8(lane["fill"]) == [255] * 50 + [0] * 20 + [255] * 11 + [0] * 19
    assert w != r
    assert u32(lane["value"])[:50] == [w] * 30 + [r] * 10 + [w] * 10
    assert states(lane)[50:70] == [IDLE] * 20
    assert {x for x, state in enumerate(u8(lane["state"])) if state & BEGINS} >= {30, 40, 70}
    [label] = lane["labels"]
    assert (label["x0"], label["x1"], label["state"]) == (0, 30, 2)
    assert "worker" in label["text"]


def test_interrupt_lanes_and_marks(story):
    cpu, quiet = frame(story, "cpu:0", "cpu:1")
    assert u8(cpu["hardirq"]["fill"]) == [0] * 10 + [255] * 2 + [0] * 88
    assert [fill > 0 for fill in u8(cpu["softirq"]["fill"])] == [x == 13 for x in range(100)]
    assert u32(cpu["hardirq"]["value"])[10] == u32(cpu["hardirq"]["value"])[11]
    assert not {"hardirq", "softirq"} & set(quiet)
    marks = {x: mark for x, mark in enumerate(u8(cpu["marks"])) if mark}
    assert marks == dict.fromkeys([0, 10, 12, 30, 40, 50, 60, 70, 81], 1) | {13: 2}
    [cpu] = frame(story, "cpu:0", event="sched_wakeup")
    assert u8(cpu["marks"]) == [x == 60 for x in range(100)]


def test_a_task_track(story):
    lane = frame(story, "task:10.1")[0]["slices"]
    assert [fill > 0 for fill in u8(lane["fill"])] == [
        x < 30 or 40 <= x < 50 or 70 <= x <= 80 for x in range(100)
    ]
    assert states(lane)[30:40] == [PREEMPTED] * 10
    assert states(lane)[50:70] == [BLOCKED] * 10 + [RUNNABLE] * 10
    assert states(lane)[81:] == [SLEEPING] * 19
    waits = u8(lane["wait"])
    assert [x for x in range(100) if waits[x]] == [*range(30, 40), *range(60, 70)]
    assert waits[30] == pytest.approx(4 * 16.6, abs=1)  # 100 µs is 2^16.6 ns


def test_a_hidden_task_is_flagged_on_its_cpu(story):
    lane = frame(story, "cpu:0", hide_task="rival")[0]["slices"]
    assert [x for x, s in enumerate(u8(lane["state"])) if s & FILTERED_OUT] == [*range(30, 40)]


def test_no_slice_is_drawn_across_lost_events(lossy):
    cpu, task, sleeper = frame(lossy, "cpu:1", "task:30.1", "task:10.1")
    assert states(sleeper["slices"])[:60] == [SLEEPING] * 20 + [UNKNOWN] * 40
    assert u8(cpu["lost"]) == [20 <= x < 60 for x in range(100)]
    for lane in (cpu["slices"], task["slices"]):
        assert u8(lane["fill"]) == [255] * 20 + [0] * 40 + [255] * 30 + [0] * 10
        assert states(lane)[20:60] == [UNKNOWN] * 40
    gap = at(lossy, "cpu:1", 400)["gap"]
    assert (extent_us(gap), gap["lost"]) == ([200, 600], 55)
    overview = lossy.api("overview", width=10, **between(at_us(0), at_us(1000)))
    assert overview["lost"] == [2, 3, 4, 5]


def test_at_gives_each_state_with_its_extent(story):
    found = [at(story, "task:10.1", us)["slice"] for us in (50, 350, 550, 650, 750)]
    assert [(piece["state"], *extent_us(piece)) for piece in found] == [
        ("running", 0, 300),
        ("preempted", 300, 400),
        ("blocked", 500, 600),
        ("runnable", 600, 700),
        ("running", 700, 810),
    ]
    assert extent_us(at(story, "task:10.1", 650)["wait"]) == [600, 700]
    assert at(story, "cpu:0", 350)["slice"]["task"] == {"key": "20.1", "pid": 20, "name": "rival"}
    assert at(story, "cpu:0", 550)["slice"]["state"] == "idle"


def test_at_gives_the_interrupt_the_nearest_event_and_the_wakeup(story):
    irq = at(story, "cpu:0", 110)["irq"]
    assert ("eth0" in irq["name"], irq["hard"], extent_us(irq)) == (True, True, [100, 120])
    assert at(story, "cpu:0", 290, reach=5 * US)["event"] is None
    assert at(story, "cpu:0", 290, reach=20 * US)["event"]["time_ns"] == str(at_us(300))
    for track, us in (("cpu:0", 750), ("task:10.1", 750), ("task:10.1", 550)):
        wakeup = at(story, track, us)["wakeup"]
        assert (wakeup["time_ns"], wakeup["run_ns"]) == (str(at_us(600)), str(at_us(700)))
        assert (wakeup["wakee"]["pid"], wakeup["in_interrupt"]) == (10, True)


def test_a_long_wait_shows_though_narrower_than_a_pixel(view, save):
    trace, time = Trace(), START
    trace.names = {10: "worker"}
    for n in range(20_000):
        trace.wake(time, 0, 0, 10, 0)
        time += 2**20 if n == 12_345 else 2**10
        trace.switch(time, 0, 0, events.RUNNABLE, 10)
        trace.switch(time + 5000, 0, 10, events.SLEEPING, 0)
        time += 10**6
    viewer, whole = view(save(trace)), between(START, time)
    [track] = viewer.api("frame", track="task:10.1", width=100, **whole)["tracks"]
    assert u8(track["slices"]["wait"]) == [80 if x == 61 else 40 for x in range(100)]
    wait = viewer.api("at", track="task:10.1", **whole)["wait"]
    assert int(wait["end_ns"]) - int(wait["start_ns"]) == 2**20


@pytest.mark.parametrize("step_ns", [1, 1000, 50_000, 2_000_000, 15_000_000])
def test_fill_follows_the_switches_to_within_a_pixel(view, fixtures, step_ns):
    path, width, rng = fixtures / "sched.dat", 100, random.Random(step_ns)
    viewer = view(path)
    for cpu, slices in cpu_slices(path).items():
        start = rng.choice(slices).start - 30 * step_ns
        start = max(min(start, slices[-1].end - width * step_ns), slices[0].start)
        in_view = between(start, start + width * step_ns)
        [track] = viewer.api("frame", track=f"cpu:{cpu}", width=width, **in_view)["tracks"]
        fill, edges = u8(track["slices"]["fill"]), range(start, slices[-1].end + 1, step_ns)
        busy = [
            sum(piece.overlap(left, right) for piece in slices if piece.pid)
            for left, right in pairwise(edges[: width + 1])
        ]
        for x in range(1, len(busy) - 1):
            assert not busy[x] or any(fill[x - 1 : x + 2]), (cpu, x)
            assert not fill[x] or any(busy[x - 1 : x + 2]), (cpu, x)
            assert fill[x] == 255 or sum(busy[x - 1 : x + 2]) < 3 * step_ns, (cpu, x)


def test_fill_is_the_share_of_a_pixel_spent_running(view, save):
    trace = Trace()
    trace.names = {10: "worker"}
    for time in range(START, at_us(1000), 100):
        trace.switch(time, 0, 0, events.RUNNABLE, 10)
        trace.switch(time + (20 if time < at_us(500) else 80), 0, 10, events.SLEEPING, 0)
    for track in frame(view(save(trace)), "cpu:0", "task:10.1"):
        fill = u8(track["slices"]["fill"])
        assert fill[:49] + fill[51:] == pytest.approx([51] * 49 + [204] * 49, abs=2)
