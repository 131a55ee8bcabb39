"""ftrace text against the trace.dat of the same buffer, through the command line."""

import gzip
import subprocess
from collections import Counter, defaultdict

import pytest

from agreement import assert_same_list

STATES = {"R": 0, "S": 1, "D": 2, "X": 16, "Z": 32, "I": 128, "R+": 256}
# The text shows a function's name, or hides the address.
ADDRESSES = {"ip", "function", "hrtimer"}
DURATIONS = ["running_ns", "runnable_ns", "preempted_ns", "sleeping_ns", "blocked_ns", "unknown_ns"]


@pytest.fixture
def text(fixtures):
    return gzip.decompress((fixtures / "text/text.txt.gz").read_bytes())


@pytest.fixture
def report(save):
    def run(path, *options):
        command = ["trace-cmd", "report", "-t", *options, path]
        return save(subprocess.run(command, capture_output=True, check=True).stdout)

    return run


def by_stream(events):
    """Rounding makes ties between CPUs, so only each CPU's own order can be compared."""
    return sorted(events, key=lambda event: (event["buffer"], event["cpu"]))


def place(event):
    lost = event.get("lost_before", 0)
    return event["buffer"], event["cpu"], event["pid"], event["name"], lost


def values(event):
    fields = {name: value for name, value in event["fields"].items() if name not in ADDRESSES}
    if "prev_state" in fields:
        fields["prev_state"] = STATES.get(fields["prev_state"], fields["prev_state"])
    if "buf" in fields:
        fields["buf"] = fields["buf"].rstrip()
    return fields


def test_every_event_is_the_binary_one_rounded(flameline, fixtures, text, save):
    found = by_stream(flameline.events(save(text)))
    expected = by_stream(flameline.events(fixtures / "text.dat"))
    assert len(found) == 6519
    assert_same_list(
        [(place(e), int(e["time_ns"]), e["flags"], e["task_key"], values(e)) for e in found],
        [
            (
                place(e),
                (int(e["time_ns"]) + 500) // 1000 * 1000,
                e["flags"],
                e["task_key"],
                values(e),
            )
            for e in expected
        ],
    )


def test_tasks_are_the_binary_ones_but_for_rounding(flameline, fixtures, text, save):
    found = {row["key"]: row for row in flameline.tasks(save(text))}
    expected = {row["key"]: row for row in flameline.tasks(fixtures / "text.dat")}
    assert found.keys() == expected.keys()
    assert {"x-12 [003] y", "a ==> b pid=1", "<idle>"} <= {row["name"] for row in found.values()}
    for key, row in expected.items():
        assert (found[key]["names"], found[key]["runs"]) == (row["names"], row["runs"])
        for column in DURATIONS:
            assert abs(found[key][column] - row[column]) <= 1000 * (row["runs"] + 1), (key, column)


@pytest.mark.parametrize("options", [[], ["-N"], ["-R"], ["-l"]], ids=" ".join)
@pytest.mark.parametrize("name", ["sched", "lost", "markers", "instances-v7", "text"])
def test_a_report_has_the_events_of_its_recording(flameline, fixtures, report, name, options):
    path = fixtures / f"{name}.dat"
    printed = report(path, *options)
    assert len(flameline.info(printed)["warnings"]) == len(flameline.info(path)["warnings"])
    assert_same_list(
        [(place(e), e["time_ns"]) for e in flameline.events(printed)],
        [(place(e), e["time_ns"]) for e in flameline.events(path)],
    )


@pytest.mark.parametrize("options", [[], ["-N"], ["-R"]], ids=" ".join)
def test_a_report_has_the_task_times_of_its_recording(flameline, fixtures, report, options):
    path = fixtures / "sched.dat"
    assert flameline.tasks(report(path, *options)) == flameline.tasks(path)


@pytest.mark.parametrize(
    "expression",
    [
        'sched_switch: next_prio == 120 && prev_comm ~ "kworker*"',
        "sched_switch: prev_state == 1",
        "sched_waking: target_cpu == 3",
        'sched_process_fork: parent_comm == "demo"',
        "softirq_entry: vec == 9",
    ],
)
def test_a_filter_keeps_the_same_events(flameline, fixtures, text, save, expression):
    expected = flameline.count(fixtures / "text.dat", "--filter", expression)
    assert flameline.count(save(text), "--filter", expression) == expected > 0


@pytest.mark.parametrize("name", ["graph", "graph-wrapped"])
def test_function_graph_has_the_calls_of_its_recording(flameline, corpus, answers, name):
    found = flameline.events(corpus / f"{name}.txt")
    expected = flameline.events(corpus / f"{name}.dat")
    assert_same_list(
        [(place(e)[:-1], e["fields"]["depth"]) for e in by_stream(found)],
        [(place(e)[:-1], e["fields"]["depth"]) for e in by_stream(expected)],
    )
    calls = Counter(e["fields"]["func"] for e in found if e["name"] == "ftrace/funcgraph_entry")
    assert calls == answers[f"{name}.dat"]["function_calls"]

    # A function is one address throughout, also where the text has only a brace.
    addresses = defaultdict(set)
    for ours, theirs in zip(by_stream(found), by_stream(expected), strict=True):
        addresses[ours["fields"]["func"]].add(theirs["fields"]["func"])
    assert {len(group) for group in addresses.values()} == {1}


def test_both_views_of_a_wrapped_buffer_count_its_loss(flameline, fixtures):
    for name in ["wrapped", "pipe"]:
        info = flameline.info(fixtures / f"text/{name}.txt")
        assert (info["events"], info["lost_events"], info["gaps"]) == (211, 1177, 1)


def test_text_as_windows_saves_it(flameline, fixtures, save):
    path = fixtures / "text/events.txt"
    saved = path.read_text().replace("\n", "\r\n")
    for encoding in ["utf-8-sig", "utf-16"]:
        assert flameline.events(save(saved.encode(encoding))) == flameline.events(path)


@pytest.mark.parametrize("packed", [False, True])
def test_a_cut_file_shows_its_start(flameline, text, save, packed):
    whole = gzip.compress(text) if packed else text
    path = save(whole[: len(whole) // 2])
    found = flameline.events(path)
    assert 2000 < len(found) < 4000
    assert any("cut off" in warning for warning in flameline.info(path)["warnings"])
    shown = {(e["time_ns"], e["cpu"], e["text"]) for e in flameline.events(save(text))}
    assert {(e["time_ns"], e["cpu"], e["text"]) for e in found} <= shown


def test_a_graph_without_times_names_the_option(flameline, fixtures):
    [line] = flameline.run(
        "info", fixtures / "text/graph-untimed.txt", status=1
    ).stderr.splitlines()
    assert "graph-untimed.txt" in line
    assert "funcgraph-abstime" in line


def test_a_graph_without_any_task_still_opens(flameline, save):
    path = save(b"   1.000000 |   0)   0.500 us    |  f();\n")
    assert [(e["pid"], e["time_ns"]) for e in flameline.events(path)] == [
        (-1, "1000000000"),
        (-1, "1000000500"),
    ]
