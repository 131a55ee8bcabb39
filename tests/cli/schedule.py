"""Task states worked out from trace-cmd's report in the plainest way, for a trace with no gaps.

Only spans with a recorded beginning and end are given, so nothing here guesses at a trace's edges.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

import trace_cmd

EXITED, UNINTERRUPTIBLE, PREEMPT_BIT = 0x30, 0x02, 0x100
ASLEEP = ("sleeping", "blocked")


@dataclass(frozen=True)
class Slice:
    start: int
    end: int
    pid: int
    state: str
    cpu: int

    def overlap(self, start, end):
        return max(0, min(self.end, end) - max(self.start, start))


def cpu_slices(path):
    switches = defaultdict(list)
    for event in trace_cmd.events(path):
        if event.name == "sched_switch":
            switches[event.cpu].append(event)
    return {
        cpu: [
            Slice(a.time_ns, b.time_ns, a.number("next_pid"), "running", cpu)
            for a, b in pairwise(events)
        ]
        for cpu, events in switches.items()
    }


def state_after(prev_state):
    if prev_state in (0, PREEMPT_BIT):
        return "preempted"
    if prev_state & EXITED:
        return "dead"
    return "blocked" if prev_state & UNINTERRUPTIBLE else "sleeping"


def task_slices(path):
    """Each task's slices by its key, from its first switch or its birth to its last change."""
    slices, current, deaths = defaultdict(list), {}, Counter()

    def change(pid, state, event):
        if pid in current:
            old, since = current[pid]
            key = f"{pid}.{deaths[pid] + 1}"
            slices[key].append(Slice(since.time_ns, event.time_ns, pid, old, since.cpu))
        if state == "dead":
            deaths[pid] += 1
            current.pop(pid, None)
        elif pid:
            current[pid] = state, event

    for event in trace_cmd.events(path):
        if event.name == "sched_switch":
            change(event.number("prev_pid"), state_after(event.number("prev_state")), event)
            change(event.number("next_pid"), "running", event)
        elif event.name == "sched_wakeup_new":
            change(event.number("pid"), "runnable", event)
        elif event.name == "sched_wakeup":
            pid = event.number("pid")
            if pid in current and current[pid][0] in ASLEEP:
                change(pid, "runnable", event)
    return slices


def totals(slices, start, end):
    """The time columns of `flameline tasks`."""
    spent = Counter()
    for piece in slices:
        spent[piece.state] += piece.overlap(start, end)
    return {
        "running_ns": spent["running"],
        "runnable_ns": spent["runnable"] + spent["preempted"],
        "preempted_ns": spent["preempted"],
        "sleeping_ns": spent["sleeping"] + spent["blocked"],
        "blocked_ns": spent["blocked"],
        "unknown_ns": 0,
    }
