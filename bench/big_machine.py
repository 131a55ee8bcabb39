"""Simulates the scheduler of a large, busy machine, and records it as a trace.

Tasks wake from device interrupts or by one another, queue for a CPU, make system calls, and are
preempted, sleep or block. A few are far busier than the rest. The trace starts and ends with every
task asleep and every CPU idle, so that it stays consistent when repeated.
"""

import heapq
import random
from collections import deque
from collections.abc import Iterator
from itertools import accumulate

from harness.tracedat import events
from harness.tracedat.trace import Trace

FIRST_PID = 1000
START_NS = 100 * 10**9
PROGRAMS = ["postgres", "nginx", "java", "redis-io", "kworker/u512", "envoy", "python3"]
SLEEPS = [events.SLEEPING] * 7 + [events.BLOCKED, events.IDLE_SLEEP]
NET_RX = 3

# A step of a CPU's work yields the nanoseconds until it goes on.
Work = Iterator[int]


class Simulation:
    def __init__(self, cpus: int, tasks: int, duration_ns: int) -> None:
        self.rng = random.Random(1)
        self.trace = Trace(cpus=cpus)
        self.pids = range(FIRST_PID, FIRST_PID + tasks)
        self.trace.names = {pid: f"{PROGRAMS[pid % len(PROGRAMS)]}:{pid % 97}" for pid in self.pids}
        self.popularity = list(accumulate(1 / rank for rank in range(10, tasks + 10)))
        self.never_woken = list(self.pids)
        self.awake: set[int] = set()
        self.queues: list[deque[int]] = [deque() for _ in range(cpus)]
        self.now, self.end = START_NS, START_NS + duration_ns

    def about(self, mean_ns: int) -> int:
        return 100 + int(self.rng.expovariate(1 / mean_ns))

    def wake(self, cpu: int, waker: int, flags: int = 0) -> Work:
        if self.never_woken and self.rng.random() < 0.3:
            pid = self.never_woken.pop()
        else:
            [pid] = self.rng.choices(self.pids, cum_weights=self.popularity)
        if pid in self.awake or self.now > self.end:
            return
        self.awake.add(pid)
        target = pid % len(self.queues) if self.rng.random() < 0.5 else cpu
        comm = self.trace.names[pid]
        self.trace.emit(self.now, cpu, waker, events.WAKING, flags, comm=comm, pid=pid, prio=120)
        yield self.about(1500)
        self.trace.wake(self.now, cpu, waker, pid, target, flags)
        self.queues[target].append(pid)
        yield self.about(800)

    def interrupt(self, cpu: int, pid: int) -> Work:
        emit, irq = self.trace.emit, 64 + cpu
        emit(self.now, cpu, pid, events.IRQ_ENTRY, events.HARDIRQ, irq=irq, name=f"eth0-rx-{cpu}")
        yield self.about(1500)
        emit(self.now, cpu, pid, events.IRQ_EXIT, events.HARDIRQ, irq=irq, ret=1)
        yield self.about(300)
        emit(self.now, cpu, pid, events.SOFTIRQ_ENTRY, events.SOFTIRQ, vec=NET_RX)
        yield self.about(6000)
        yield from self.wake(cpu, pid, events.SOFTIRQ)
        emit(self.now, cpu, pid, events.SOFTIRQ_EXIT, events.SOFTIRQ, vec=NET_RX)
        yield self.about(1000)

    def system_call(self, cpu: int, pid: int) -> Work:
        number = self.rng.choice([0, 1, 202, 232])
        self.trace.emit(self.now, cpu, pid, events.SYS_ENTER, id=number, args=[5, pid, 4096])
        yield self.about(3000)
        if self.rng.random() < 0.4:
            yield from self.wake(cpu, pid)
        self.trace.emit(self.now, cpu, pid, events.SYS_EXIT, id=number, ret=self.rng.randint(-1, 9))

    def run_cpu(self, cpu: int) -> Work:
        queue, pid = self.queues[cpu], 0
        while pid or self.now <= self.end or self.awake:
            yield self.about(40_000 if pid else 60_000 if not queue else 2000)
            if pid:
                yield from (self.interrupt if self.rng.random() < 0.2 else self.system_call)(
                    cpu, pid
                )
                yield self.about(10_000)
            elif not queue and self.now <= self.end and self.rng.random() < 0.6:
                yield from self.interrupt(cpu, pid)
            preempted = bool(pid and queue and self.rng.random() < 0.15)
            if not pid and not queue:
                continue
            state = events.PREEMPTED if preempted else self.rng.choice(SLEEPS) if pid else 0
            to = queue.popleft() if queue else 0
            self.trace.switch(self.now, cpu, pid, state, to, 49 if to % 50 == 1 else 120)
            if preempted:
                queue.append(pid)
            else:
                self.awake.discard(pid)
            pid = to

    def run(self) -> Trace:
        works = [self.run_cpu(cpu) for cpu in range(len(self.queues))]
        due = [(self.now, cpu) for cpu in range(len(works))]
        while due:
            self.now, cpu = heapq.heappop(due)
            if delay_ns := next(works[cpu], 0):
                heapq.heappush(due, (self.now + delay_ns, cpu))
        return self.trace
