"""Filters, ranges and search select the events that plain Python does from trace-cmd's report."""

import csv
import io
import re
from fnmatch import fnmatchcase

import pytest

import trace_cmd
from agreement import assert_same_list, place, reference_place
from harness.tracedat.trace import Trace
from made_up import MIXED, START

FIRST_NS = 80_564_013_583


@pytest.fixture
def path(fixtures):
    return fixtures / "sched.dat"


@pytest.fixture
def check(flameline, path):
    def compare(arguments, keep, mode="-R"):
        everything = trace_cmd.events(path, mode)
        expected = [reference_place(event) for event in everything if keep(event)]
        assert 0 < len(expected) < len(everything), "the case selects nothing or everything"
        assert_same_list([place(e) for e in flameline.events(path, *arguments)], expected)
        assert flameline.count(path, *arguments) == len(expected)

    return compare


SWITCH_FILTERS = {
    "next_prio < 100": lambda e: e.number("next_prio") < 100,
    "next_prio <= 19": lambda e: e.number("next_prio") <= 19,
    "next_pid > 136": lambda e: e.number("next_pid") > 136,
    "next_pid>=0x88": lambda e: e.number("next_pid") >= 136,
    "next_pid != 0": lambda e: e.number("next_pid") != 0,
    "prev_state & 0x82": lambda e: e.number("prev_state") & 0x82,
    'next_comm == "hog"': lambda e: e.string("next_comm") == "hog",
    "next_comm != 'ping'": lambda e: e.string("next_comm") != "ping",
    'prev_comm ~ "p?ng"': lambda e: e.string("prev_comm") in ("ping", "pong"),
    'prev_comm ~ "*/[12]"': lambda e: fnmatchcase(e.string("prev_comm"), "*/[12]"),
    'next_prio < 121 && prev_comm ~ "kworker*"': lambda e: (
        e.number("next_prio") < 121 and e.string("prev_comm").startswith("kworker")
    ),
    "next_pid == 135 || next_pid == 136 && prev_pid != 0": lambda e: (
        e.number("next_pid") == 135 or (e.number("next_pid") == 136 and e.number("prev_pid") != 0)
    ),
    "(next_pid == 135 || next_pid == 136) && !(prev_pid == 0)": lambda e: (
        e.number("next_pid") in (135, 136) and e.number("prev_pid") != 0
    ),
    "common_pid == 138": lambda e: e.pid == 138,
    'prev_state == "I"': lambda e: e.number("prev_state") == 0x80,
    "prev_state & 3 == 2": lambda e: e.number("prev_state") & 3 == 2,
    "next_prio < prev_prio": lambda e: e.number("next_prio") < e.number("prev_prio"),
    "NEXT_COMM = hog or not cpu != 3": lambda e: e.string("next_comm") == "hog" or e.cpu == 3,
    'next_comm !~ "swapper*"': lambda e: e.number("next_pid") != 0,
    'next_comm =~ "^p.ng$|vict"': lambda e: e.string("next_comm") in ("ping", "pong", "victim"),
}


@pytest.mark.parametrize("expression", SWITCH_FILTERS)
def test_field_expressions(check, expression):
    keep = SWITCH_FILTERS[expression]
    check(
        ["--filter", f"sched_switch: {expression}"], lambda e: e.name == "sched_switch" and keep(e)
    )


FILTERS = {
    "sched_switch: next_pid == 135; sched_waking, sched_wakeup: pid == 138": lambda e: (
        (e.name == "sched_switch" and e.number("next_pid") == 135)
        or (e.name in ("sched_waking", "sched_wakeup") and e.number("pid") == 138)
    ),
    "sys_exit_*: ret < 0": lambda e: e.name.startswith("sys_exit_") and e.number("ret") >= 2**63,
    'hrtimer_start: function == "tick_sched_timer"': lambda e: (
        e.name == "hrtimer_start" and e.printed["function"] == "tick_sched_timer"
    ),
    "vec != 1": lambda e: "vec" in e.printed and e.number("vec") != 1,
    'task == "victim" && !(event ~ "sys_*")': lambda e: (
        e.pid == 138 and not e.name.startswith("sys_")
    ),
}


@pytest.mark.parametrize("expression", FILTERS)
def test_filters_over_several_event_types(check, expression):
    check(["--filter", expression], FILTERS[expression])


@pytest.mark.parametrize(
    ("expression", "rows"),
    [
        ("whole < 0", [0]),
        ("wide == -4611686018427387905", [0]),
        ("big > 9223372036854775807", [1]),
        ("big == 0xffffffffffffffff", [1]),
        ("big > -1", [0, 1, 2]),
        (r'path == "a \"b\" \\c"', [2]),
        ('path == ""', [0, 1]),
        ("list[1] == 5", [2]),
    ],
)
def test_signs_64_bit_values_and_escapes(flameline, save, expression, rows):
    trace = Trace()
    trace.emit(START, 0, 7, MIXED, whole=-1, wide=-(2**62) - 1, path="")
    trace.emit(START + 1, 0, 7, MIXED, wide=-(2**62), big=2**64 - 1, path="")
    trace.emit(START + 2, 0, 7, MIXED, big=2**63 - 1, list=[4, 5], path='a "b" \\c')
    found = flameline.events(save(trace), "--filter", f"test/mixed: {expression}")
    assert [int(event["time_ns"]) - START for event in found] == rows


def test_a_mistyped_field_lists_the_real_ones(flameline, path):
    error = flameline.run("events", path, "--filter", "sched_switch: nxt_prio < 9", status=2).stderr
    assert all(name in error for name in ("nxt_prio", "next_prio", "prev_comm", "prev_state"))


@pytest.mark.parametrize(
    "expression",
    [
        "sched_swatch: next_pid == 1",
        "sched_switch: (next_pid == 1",
        "sched_switch: next_pid == 1)",
        'sched_switch: next_comm == "hog',
        "sched_switch: next_pid == 1 &&",
        "sched_switch: next_pid == 99999999999999999999999",
        "sched_switch: " + "(" * 5000 + "next_pid == 1" + ")" * 5000,
        "sched_switch: " + "!" * 10_000 + "(next_pid == 1)",
    ],
    ids=lambda expression: expression[:50],
)
def test_a_bad_filter_is_wrong_usage(flameline, path, expression):
    done = flameline.run("events", path, "--filter", expression, status=2)
    assert (done.stdout, bool(done.stderr)) == ("", True)


SELECTIONS = {
    "--event sched_wakeup": lambda e: e.name == "sched_wakeup",
    "--event sched/sched_waking --event softirq_raise": lambda e: (
        e.name in ("sched_waking", "softirq_raise")
    ),
    "--hide-event sched_switch": lambda e: e.name != "sched_switch",
    "--event sched:sched_wakeup,softirq_*": lambda e: (
        e.name.startswith(("sched_wakeup", "softirq_")) and e.name != "sched_wakeup_new"
    ),
    "--event workqueue": lambda e: e.name.startswith("workqueue_"),
    "--task p?ng": lambda e: e.pid in (136, 137),
    "--cpu 2": lambda e: e.cpu == 2,
    "--cpu 0,2-3": lambda e: e.cpu != 1,
    "--hide-cpu 0 --hide-cpu 1": lambda e: e.cpu > 1,
    "--task 136": lambda e: e.pid == 136,
    "--event sys_enter_write --task pong --task hog": lambda e: (
        e.name == "sys_enter_write" and e.pid in (135, 137)
    ),
    "--event sys_enter_write --hide-task ping": lambda e: (
        e.name == "sys_enter_write" and e.pid != 136
    ),
    "--start 81.5 --end 82": lambda e: 81.5e9 <= e.time_ns < 82e9,
    "--start 81500ms": lambda e: e.time_ns >= 81.5e9,
    "--end 81000000us": lambda e: e.time_ns < 81e9,
    "--end 81000000000": lambda e: e.time_ns < 81e9,
    "--start +1s --end +1.25s": lambda e: 10**9 <= e.time_ns - FIRST_NS < 1.25e9,
    "--start 80.564013583 --end 80564013584ns": lambda e: e.time_ns == FIRST_NS,
    "--start 81 --cpu 1 --event sched_switch": lambda e: (
        e.time_ns >= 81e9 and e.cpu == 1 and e.name == "sched_switch"
    ),
}


@pytest.mark.parametrize("arguments", SELECTIONS)
def test_selection_options(check, arguments):
    check(arguments.split(), SELECTIONS[arguments])


def test_the_end_of_a_range_is_left_out(flameline, path):
    assert flameline.count(path, "--end", "80.564013583") == 0


def test_a_task_matches_by_any_name_it_had(flameline, fixtures):
    path = fixtures / "names.dat"
    assert flameline.events(path, "--task", "name-two") == flameline.events(path, "--task", 229)
    exits = flameline.events(path, "--task", "reuse-second", "--event", "sched_process_exit")
    assert [(e["task_key"], e["fields"]["comm"]) for e in exits] == [("5000.2", "reuse-second")]


def test_grep_in_any_letter_case(check):
    check(["--grep", "ACTION=timer]"], lambda e: "action=TIMER]" in e.text, "-N")
    check(["--grep", "Sched_Wakeup_New"], lambda e: e.name == "sched_wakeup_new")
    check(["--grep", "victim"], lambda e: e.pid == 138 or "victim" in e.text, "-N")


def test_grep_with_a_pattern(check):
    pattern = r"prev_state=R\+? ==> next_comm=(hog|p[io]ng)\b"
    check(["--grep", pattern, "--regex"], lambda e: re.search(pattern, e.text), "-N")


def test_grep_folds_case_beyond_ascii(flameline, fixtures):
    [found] = flameline.events(fixtures / "markers.dat", "--grep", "CAFÉ 日本")
    assert found["fields"]["buf"].startswith("<b>x</b> & café 日本")


def test_text_and_csv_list_the_same_events(flameline, path):
    arguments = [path, "--event", "sched_switch", "-n", 25]
    events = flameline.events(*arguments)
    lines = flameline.run("events", *arguments).stdout.splitlines()
    rows = list(csv.DictReader(io.StringIO(flameline.run("events", *arguments, "--csv").stdout)))
    assert len(events) == 25
    for event, line, row in zip(events, lines, rows, strict=True):
        assert f"{event['time_ns'][:-9]}.{event['time_ns'][-9:]}" in line
        assert line.endswith(event["text"])
        assert all(row[key] == str(event[key]) for key in ("time_ns", "cpu", "pid", "name", "text"))
