"""`record` with privilege, in a guest: the whole system, events with samples, and waits."""

import json
from bisect import bisect
from pathlib import Path

import pytest

from harness.guest import Guest, boot_once
from perf_peer import script
from recording import SOURCE, costs

SCRIPT = r"""
mkfifo input
known_costs idle 100 <input >progress &
exec 3>input
echo $! >out/idle.pid
until_true grep -q ready progress
step system flameline record -a -e sched --sample 199 --off-cpu -o out/system \
    --trigger sched_waking:hist:keys=pid -- sh -c \
    'echo >&3; until grep -q done progress; do sleep 0.2; done; known_costs naps 100'
exec 3>&-
step user as_user flameline record --off-cpu --call-graph dwarf -o out/user -- known_costs naps 100
step events flameline record -e sched_process_exec -e sched_process_exit --sample 499 \
    -o out/events -- known_costs family 30
step dense flameline record -e raw_syscalls -o out/dense -- getppids 50000
step list flameline record --list --json
chmod -R a+rX out
"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    sources = [SOURCE, Path(__file__).parents[1] / "guest/getppids.c"]
    return boot_once(tmp_path_factory, "record", Guest(SCRIPT, sources=sources, sudo=True))


def test_events_and_samples_of_the_system_share_one_clock(flameline, guest):
    guest.step("system")
    out = guest.out / "system"
    info = flameline.info(out)
    assert [file["format"] for file in info["files"]] == ["trace.dat", "perf.data", "hist"]
    assert (info["warnings"], info["lost_events"]) == ([], 0)
    assert info["samples"] == len(script(out / "perf.data", "-f"))

    switches = {}
    for event in flameline.events(out, "--filter", "sched_switch"):
        switch = int(event["time_ns"]), event["fields"]["next_pid"]
        switches.setdefault(event["cpu"], []).append(switch)
    samples = flameline.events(out, "--filter", "cpu-clock", "--task", "known_costs,odd) name")
    assert len(samples) > 10
    for sample in samples:
        run = switches[sample["cpu"]]
        at = bisect(run, (int(sample["time_ns"]),))
        # The event is written just before the switch itself.
        assert sample["pid"] in {run[at - 1][1], run[at - 2][1]}


def test_a_process_that_ran_before_and_the_kernel_have_names(flameline, guest):
    out = guest.out / "system"
    assert {"in_main", "in_thread", "do_syscall_64", "do_idle"} <= costs(flameline, out).keys()
    kallsyms = f"--kallsyms={out}/symbols/proc/kallsyms"
    assert any(";do_idle" in sample[-1] for sample in script(out / "perf.data", "-f", kallsyms))


def test_the_table_tells_kernel_threads_and_no_thread_shows_twice(flameline, guest):
    tasks = flameline.tasks(guest.out / "system")
    assert len({task["pid"] for task in tasks}) == len(tasks)
    by_name = {task["name"]: task for task in tasks}
    assert by_name["rcu_preempt"]["kernel"] is True
    assert by_name["odd) name"]["kernel"] is False
    assert by_name["grep"]["kernel"] is False
    assert "in_thread" in costs(
        flameline, guest.out / "system", "--task", by_name["odd) name"]["key"]
    )

    table = json.loads(guest.text("system/manifest.json"))["tasks"]
    thread = next(task for task in table if task["name"] == "odd) name")
    assert thread["pid"] == int(guest.text("idle.pid")) != thread["tid"]


@pytest.mark.parametrize("name", ["system", "user"])
def test_waits_are_weighed_by_their_length(flameline, guest, name):
    took_ns = map(int, guest.step(name).stdout.split())
    out = guest.out / name
    waits = costs(flameline, out, "--type", "off-cpu", "--task", "known_costs")

    assert flameline.json("top", out, "--type", "off-cpu")["unit"] == "nanoseconds"
    # Without frame pointers in the C library, the kernel's chain passes over its caller.
    if name == "user":
        assert 0 < waits["short_nap"] <= next(took_ns)
        assert 0 < waits["long_nap"] <= next(took_ns)
    else:
        assert 0 < waits["do_nanosleep"] <= sum(took_ns)
    # The states come from other records, which the kernel writes a moment apart.
    task = max(flameline.tasks(out, "--task", "known_costs"), key=lambda x: x["pid"])
    total_ns = flameline.json("top", out, "--type", "off-cpu", "--task", task["key"])["total"]
    assert total_ns == pytest.approx(task["sleeping_ns"] + task["runnable_ns"], rel=0.25)
    assert "do_nanosleep" in flameline.run("flame", out, "--type", "off-cpu", "--json").stdout
    theirs = sum(x[3] for x in script(out / "perf.data", "-f") if x[2] == "off-cpu")
    assert theirs == flameline.json("top", out, "--type", "off-cpu")["total"]


def test_switch_records_give_states_where_the_events_do_not(flameline, guest):
    guest.step("events")
    tasks = flameline.tasks(guest.out / "events", "--task", "known_costs")

    assert len(tasks) == 3
    assert all(task["running_ns"] > 20e6 and task["kernel"] is False for task in tasks)
    assert flameline.count(guest.out / "events", "--filter", "sched_process_exit") == 3


def test_a_kernel_that_wakes_the_reader_for_each_event_still_gives_full_pages(flameline, guest):
    guest.step("dense")
    folder = guest.out / "dense"
    assert flameline.count(folder, "--filter", "id == 110") == 100_000
    # With their headers, sys_enter takes 68 bytes and sys_exit 28.
    assert (folder / "trace.dat").stat().st_size < 1.3 * 50_000 * (68 + 28)


def test_the_list_has_presets_and_events(guest):
    listed = json.loads(guest.step("list").stdout)

    presets = {preset["name"]: preset["events"] for preset in listed["presets"]}
    assert {"sched", "irq", "io", "timers"} <= presets.keys()
    assert "sched/sched_switch" in presets["sched"]
    assert "sched/sched_switch" in listed["events"]
    assert listed["problem"] is None
