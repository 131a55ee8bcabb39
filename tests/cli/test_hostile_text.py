"""Task names and marker text stay text in the terminal, CSV and JSON."""

import csv
import io
import unicodedata

import pytest

from harness.tracedat import events
from harness.tracedat.trace import Trace
from made_up import START

NAMES = [
    "\x1b[2J\x1b]0;x\x07",
    "two\nlines",
    "back\rspace\b",
    'q"uo,te\\',
    "=1+cmd|' /c'",
    "@SUM(A1)",
    "+1-cmd",
    "-2+cmd",
    "\t=1",
    "%s%n%s",
    "<img src=x>",
    "\x9b31m\x7f",
    "\u202eexe.txt",
    "café 日本",
]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@pytest.fixture
def path(save):
    """Each name runs once, as pid 100 and up, and writes itself as a marker."""
    trace = Trace()
    for n, name in enumerate(NAMES):
        time, pid = START + 1000 * n, 100 + n
        trace.names[pid] = name
        trace.switch(time, 0, 0, events.RUNNABLE, pid)
        trace.emit(time + 10, 0, pid, events.PRINT, buf=name)
        trace.switch(time + 20, 0, pid, events.SLEEPING, 0)
    trace.names.clear()
    return save(trace)


def read_csv(text):
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


def assert_inert(text):
    for character in set(text) - {"\n"}:
        assert unicodedata.category(character) != "Cc", repr(character)
        assert unicodedata.bidirectional(character) != "RLO"


def test_json_gives_the_exact_text(flameline, path):
    assert [row["name"] for row in flameline.tasks(path, "--sort", "pid")] == NAMES
    markers = flameline.events(path, "--event", "print")
    assert [event["fields"]["buf"] for event in markers] == NAMES
    assert [event["task"] for event in markers] == NAMES


def test_the_terminal_gets_no_control_characters(flameline, path):
    listing, table = (flameline.run(command, path).stdout for command in ("events", "tasks"))
    assert_inert(listing + table)
    assert listing.count("\n") == 3 * len(NAMES)
    assert all(text in table for text in ("café 日本", "%s%n%s", "<img src=x>"))


@pytest.mark.parametrize(
    ("arguments", "column"), [(["tasks"], "name"), (["events", "--event", "print"], "task")]
)
def test_csv_keeps_its_shape_and_holds_no_formula(flameline, path, arguments, column):
    rows = read_csv(flameline.run(*arguments, path, "--csv").stdout)
    assert all(None not in row and None not in row.values() for row in rows)
    names = {int(row["pid"]) - 100: row[column] for row in rows}
    assert len(rows) == len(names) == len(NAMES)
    assert not any(cell.startswith(FORMULA_STARTS) for row in rows for cell in row.values())
    for n, name in enumerate(NAMES):
        if name.isprintable():
            assert names[n] == ("'" + name if name.startswith(FORMULA_STARTS) else name)


def test_names_of_files_buffers_and_clocks_are_inert_too(flameline, save):
    trace = Trace()
    trace.clock = "\x1b]0;clock\x07"
    trace.ring(0, "\x1b[31mred").add(START, trace.layout(events.PRINT).payload(1, {"buf": "x"}))
    made = save(trace)
    path = made.rename(made.with_name("\x1b[2J.dat"))
    for command in ("info", "events"):
        done = flameline.run(command, path)
        assert_inert(done.stdout + done.stderr)
    path.write_bytes(b"junk")
    assert_inert(flameline.run("info", path, status=1).stderr)


def test_a_name_cut_inside_a_character_is_valid_utf8(flameline, fixtures):
    [row] = flameline.tasks(fixtures / "names.dat", "--task", "228")
    assert row["name"].rstrip("\ufffd") == "1234567890123"
    for options in ([], ["--csv"]):
        assert "1234567890123" in flameline.run("tasks", fixtures / "names.dat", *options).stdout
