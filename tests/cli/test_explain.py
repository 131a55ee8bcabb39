"""`explain`, and hosts with their guests."""

import bisect
import csv
import io

import pytest

MS = 1_000_000
NAMES = {0: "<idle>", 1: "victim", 2: "hog", 3: "tick100", 4: "a", 5: "b", 6: "=c\x1b"}


def line(ms, cpu, pid, text, flags="d..2."):
    return f"{NAMES[pid]}-{pid} [{cpu:03}] {flags} {100 + ms / 1000:.6f}: {text}"


def switch(ms, cpu, prev, state, following):
    text = (
        f"sched_switch: prev_comm={NAMES[prev]} prev_pid={prev} prev_prio=120 prev_state={state}"
        f" ==> next_comm={NAMES[following]} next_pid={following} next_prio=120"
    )
    return line(ms, cpu, prev, text)


def wake(ms, cpu, waker, pid, target, flags="d..2."):
    text = f"sched_wakeup: comm={NAMES[pid]} pid={pid} prio=120 target_cpu={target:03}"
    return line(ms, cpu, waker, text, flags)


@pytest.fixture
def explain(flameline, save):
    def run(lines, *options):
        return flameline.json("explain", save("\n".join(lines).encode() + b"\n"), *options)

    return run


def texts(answer):
    return [finding["text"] for finding in answer["findings"]]


def test_a_wait_names_its_holders_and_outranks_a_longer_harmless_run(explain):
    answer = explain(
        [
            switch(0, 0, 0, "R", 4),
            switch(0, 2, 0, "R", 2),
            wake(10, 2, 2, 1, 2),
            switch(49, 2, 2, "S", 3),
            switch(153, 2, 3, "S", 1),
            switch(154, 2, 1, "S", 0),
            switch(900, 0, 4, "S", 0),
        ]
    )
    assert texts(answer) == [
        "victim waited 143 ms for CPU 2: tick100 ran 104 ms, hog 39.0 ms",
        "a ran 900 ms on CPU 0 without a break",
        "tick100 ran 104 ms on CPU 2 without a break",
    ]
    first = answer["findings"][0]
    assert (first["start_ns"], first["end_ns"]) == ("100010000000", "100153000000")
    assert [task["pid"] for task in first["tasks"]] == [1, 3, 2]


def delays(holder, start, count, length):
    for at in range(start, start + count * 50, 50):
        yield switch(at, 0, 0, "R", holder)
        yield wake(at + 1, 0, holder, 1, 0)
        yield switch(at + 1 + length, 0, holder, "S", 1)
        yield switch(at + 2 + length, 0, 1, "S", 0)


def test_repeats_are_grouped_by_holder_and_ranked_by_total(explain):
    found = explain([*delays(3, 0, 1, 40), *delays(2, 50, 5, 12)])["findings"]
    assert [(f["tasks"][1]["name"], f["count"], f["total_ns"]) for f in found] == [
        ("hog", 5, 60 * MS),
        ("tick100", 1, 40 * MS),
    ]


def test_short_waits_stand_out_only_if_they_add_up_or_are_asked_for(explain):
    assert explain(delays(2, 0, 5, 2)) == {"findings": [], "total": 0, "warnings": []}
    assert explain(delays(2, 0, 5, 2), "--min", "2ms")["total"] == 1
    assert explain(delays(2, 0, 20, 8))["findings"][0]["total_ns"] == 160 * MS


def test_a_task_pulled_to_an_idle_cpu_blames_the_queue_it_stood_in(explain):
    lines = [switch(0, 1, 4, "S", 0), switch(0, 0, 0, "R", 2), wake(5, 0, 2, 1, 0)]
    assert texts(explain([*lines, switch(35, 1, 0, "R", 1)])) == [
        "victim waited 30.0 ms for CPU 0: hog ran 30.0 ms"
    ]


def test_a_preempted_task_that_is_moved_blames_its_new_cpu(explain):
    lines = [switch(0, 1, 0, "R", 2), switch(0, 0, 1, "R", 3), switch(2, 0, 3, "S", 0)]
    assert texts(explain([*lines, switch(40, 1, 2, "S", 1)])) == [
        "victim waited 40.0 ms for CPU 1: hog ran 40.0 ms"
    ]


def test_no_wait_is_invented_for_a_task_that_left_the_recorded_cpus(explain):
    header = "# entries-in-buffer/entries-written: 3/3   #P:4"
    lines = [switch(0, 0, 1, "R", 3), switch(2, 0, 3, "S", 0), switch(90, 0, 0, "R", 1)]
    assert texts(explain([header, *lines])) == texts(explain(lines)) == []


def test_a_starved_task_is_found_from_sched_waking_alone(explain):
    waking = wake(1, 0, 2, 1, 0).replace("sched_wakeup", "sched_waking")
    lines = [switch(0, 0, 0, "R", 2), waking, line(51, 0, 2, "softirq_raise: vec=1")]
    assert texts(explain(lines)) == ["victim waited 50.0 ms for CPU 0: hog ran 50.0 ms"]


def test_a_wakeup_that_ties_with_the_switch_out_starts_a_wait(explain):
    lines = [switch(0, 1, 0, "R", 1), wake(5, 0, 3, 1, 1), switch(5, 1, 1, "S", 2)]
    assert texts(explain([*lines, switch(55, 1, 2, "S", 1)])) == [
        "victim waited 50.0 ms for CPU 1: hog ran 50.0 ms"
    ]


def test_an_empty_selection_is_no_all_clear(explain):
    assert "no events" in explain(delays(2, 0, 5, 20), "--cpu", "9")["warnings"][0]


def test_no_wait_is_reported_across_lost_events(explain):
    lines = [switch(0, 0, 0, "R", 2), wake(1, 0, 2, 1, 0), "CPU:0 [LOST 7 EVENTS]"]
    (found,) = explain([*lines, switch(60, 0, 2, "S", 1)])["findings"]
    assert found["text"].startswith("CPU 0 lost 7 events in 1 gap, hiding 59.0 ms")


CHAIN = [
    switch(0, 0, 4, "S", 0),
    switch(10, 1, 5, "S", 6),
    wake(290, 1, 6, 5, 0),
    switch(291, 0, 0, "R", 5),
    wake(300, 0, 5, 4, 0),
]


def test_the_wakers_behind_a_long_sleep(explain):
    assert texts(explain(CHAIN, "--task", "a")) == [
        "a slept 300 ms until b woke it; b slept 280 ms of that until =c\x1b woke it;"
        " meanwhile =c\x1b ran 280 ms"
    ]


def test_a_sleep_that_a_timer_ends_is_healthy(flameline, save):
    lines = [switch(0, 0, 4, "S", 0), wake(900, 0, 0, 4, 0, "d.h2."), switch(900.1, 0, 0, "R", 4)]
    done = flameline.run("explain", save("\n".join(lines).encode() + b"\n"))
    assert done.stdout == "Nothing stands out.\n"


def test_blocked_sleeps_and_interrupts(explain):
    lines = [
        switch(0, 0, 4, "D", 2),
        line(60, 0, 2, "irq_handler_entry: irq=9 name=disk", "d.h2."),
        wake(80, 0, 2, 4, 0, "d.h2."),
        line(81, 0, 2, "irq_handler_exit: irq=9 ret=handled", "d.h2."),
    ]
    assert texts(explain(lines)) == [
        "a was blocked in an uninterruptible sleep for 80.0 ms until an interrupt on CPU 0 woke it",
        "The hard interrupt disk held CPU 0 for 21.0 ms while hog was on it",
    ]


def test_names_stay_text(flameline, save):
    path = save("\n".join(CHAIN).encode() + b"\n")
    assert "=c\\x1b ran" in flameline.run("explain", path).stdout
    rows = csv.DictReader(io.StringIO(flameline.run("explain", path, "--csv").stdout))
    assert "'=c\\x1b ran 290 ms on CPU 1 without a break" in [row["text"] for row in rows]


def test_hog_is_blamed_for_victims_waits(flameline, fixtures):
    path = fixtures / "sched.dat"
    top = flameline.json("explain", path)["findings"][:3]
    (found,) = [f for f in top if [t["name"] for t in f["tasks"][:2]] == ["victim", "hog"]]
    (victim,) = flameline.tasks(path, "--task", "victim")
    assert found["count"] >= 10
    assert 200 * MS <= found["total_ns"] <= victim["runnable_ns"]
    assert flameline.json("explain", path, "--cpu", "0", "--task", "hog")["total"] == 0


@pytest.mark.parametrize("value", ["10", "0", "-1ms", "soon"])
def test_a_threshold_needs_a_unit_and_a_size(flameline, fixtures, value):
    flameline.run("explain", fixtures / "sched.dat", f"--min={value}", status=2)


def pair(corpus, name):
    return corpus / name / "trace.dat", corpus / name / "trace-guest.dat"


def test_guest_events_lie_within_their_vcpus_runs(flameline, corpus, view):
    files = pair(corpus, "host-guest")
    layout = view(*files).api("layout")
    threads = {c["cpu"]: c["host_thread"]["pid"] for c in layout["cpus"] if "host_thread" in c}
    assert threads == {0: 124, 1: 125}

    guest = flameline.events(*files, "--cpu", "0-1@1")
    assert len(guest) == 864
    for cpu, pid in threads.items():
        turns = flameline.events(files[0], "--event", "kvm_entry,kvm_exit", "--task", pid)
        times = [int(turn["time_ns"]) for turn in turns]
        for event in (event for event in guest if event["cpu"] == cpu):
            at = bisect.bisect(times, int(event["time_ns"]))
            assert (turns[at - 1]["name"], turns[at]["name"]) == ("kvm/kvm_entry", "kvm/kvm_exit")


def test_a_guests_slices_end_with_its_trace(corpus, answers, view):
    viewer = view(*reversed(pair(corpus, "host-guest")))
    last = answers["host-guest"]["guest_last_ns_on_host_clock"]
    inside = viewer.api("at", track="cpu:0", start=f"{last - 1}ns", end=f"{last}ns")
    assert int(inside["slice"]["end_ns"]) == last
    assert viewer.api("at", track="cpu:0", start=f"{last + 1}ns")["slice"] is None


def test_hog_is_blamed_for_stolen_time(flameline, corpus):
    found = flameline.json("explain", *pair(corpus, "host-guest-stolen"))["findings"]
    stolen = [f["text"] for f in found if f["kind"] == "stolen" and ": hog ran" in f["text"]]
    assert stolen[0].startswith("vCPU 1 of guest 3 waited 21.2 ms for host CPU 1: hog ran 21.2 ms")
