"""Made-up traces that several test files use."""

import random

from harness.tracedat import events
from harness.tracedat.layout import EventType
from harness.tracedat.trace import Trace

START = 5_000_000_000
TICK = EventType("test/tick", "int n", '"n=%d", REC->n')
MIXED = EventType(
    "test/mixed",
    "s8 tiny; u16 half; int whole; s64 wide; u64 big; long word; u32 list[3];"
    "__data_loc char[] path",
    '"half=%u whole=%d wide=%lld big=%llu path=%s", '
    "REC->half, REC->whole, REC->wide, REC->big, __get_str(path)",
)


def ticks(times, trace=None, cpus=(0,)):
    """A trace with one numbered event of pid 7 at each time, on each CPU."""
    trace = trace or Trace()
    trace.names[7] = "ticker"
    for cpu in cpus:
        for n, time in enumerate(times):
            trace.emit(time, cpu, 7, TICK, n=n)
    return trace


def times_of(found):
    return [int(event["time_ns"]) for event in found]


def varied(trace, count=600, cpus=(0, 1, 3), buffers=("", "second")):
    """Fills `trace` with every kind of field, record and loss. Returns what was written."""
    rng, time, written = random.Random(1), START, []
    trace.names |= {7: "ticker", 8: "other"}
    for n in range(count):
        time += rng.choice([1, 900, 70_000, 2**27 - 1, 2**27, 2**33 + 5])
        cpu, buffer, pid = rng.choice(cpus), rng.choice(buffers), rng.choice([7, 8])
        event, fields = TICK, {"n": n}
        if n % 3 == 1:
            event = MIXED
            fields = {
                "tiny": -n % 100 - 100,
                "half": 65535 - n,
                "whole": -n,
                "wide": -(2**62) - n,
                "big": 2**64 - 1 - n,
                "word": -70_000 * n,
                "list": [1, 2**31 + n, 3],
                "path": "/" + "p" * rng.choice([0, 50, 59, 60, 61, 200, 1500]),
            }
        elif n % 3 == 2 and not buffer:
            event = events.SWITCH
            fields = {
                "prev_comm": trace.names[pid],
                "prev_pid": pid,
                "prev_prio": 120,
                "prev_state": rng.choice([0, 1, 2, 0x80, 0x100]),
                "next_comm": trace.names[15 - pid],
                "next_pid": 15 - pid,
                "next_prio": -1,
            }
        ring, lost = trace.ring(cpu, buffer), 0
        if n % 150 == 149:
            lost = None if n == 299 else n
            ring.lose(lost)
        # trace-cmd overlooks a loss when the page opens with an absolute stamp.
        absolute = n % 17 == 0 and lost == 0
        ring.add(time, trace.layout(event).payload(pid, fields), absolute)
        written.append((time, cpu, pid, event.name, buffer, lost, fields))
    return written


def as_written(found):
    """flameline's events, in the form that `varied` returns."""
    keys = ("cpu", "pid", "name", "buffer")
    return [
        (int(e["time_ns"]), *(e[key] for key in keys), e.get("lost_before", 0), e["fields"])
        for e in found
    ]
