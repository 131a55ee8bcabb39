"""Exit statuses, help, and output that goes wrong."""

import subprocess
from pathlib import Path

import pytest


@pytest.mark.parametrize("command", ["view", "info", "events", "tasks"])
def test_help(flameline, command):
    assert command in flameline.run("--help").stdout
    assert ("--port" if command == "view" else "--json") in flameline.run(command, "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["info", "--frobnicate"], "--frobnicate"),
        (["info", "--json", "--csv"], "--csv"),
        (["events", "--start", "soon"], "soon"),
        (["events", "--start", "82", "--end", "81"], "end"),
        (["events", "--cpu", "one"], "one"),
        (["events", "-n", "many"], "many"),
        (["events", "--grep", "(", "--regex"], "("),
        (["events", "--filter", "sched_switch: next_prio <"], "filter"),
        (["tasks", "--sort", "colour"], "running_ns"),
        (["view", "--no-browser", "--port", "70000"], "port"),
    ],
    ids=str,
)
def test_wrong_usage_is_status_2_and_names_the_mistake(flameline, fixtures, arguments, named):
    done = flameline.run(*arguments, fixtures / "sched.dat", status=2)
    assert done.stdout == ""
    assert named in done.stderr


@pytest.mark.parametrize("command", ["info", "events", "tasks"])
def test_a_missing_file_argument_is_wrong_usage(flameline, command):
    assert "file" in flameline.run(command, status=2).stderr.lower()


def test_one_bad_file_among_several_fails(flameline, fixtures, save):
    bad = save(b"junk")
    assert str(bad) in flameline.run("info", fixtures / "names.dat", bad, status=1).stderr


def test_the_viewer_ends_when_its_file_is_bad(flameline, save):
    bad = save(b"junk")
    done = flameline.run("view", bad, "--no-browser", status=1, timeout=20)
    assert str(bad) in done.stderr
    assert "\nready" not in done.stdout


def test_a_full_disk_is_a_failure(flameline, fixtures):
    with Path("/dev/full").open("w") as full:
        command = [flameline.binary, "events", fixtures / "names.dat"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, check=False)
    assert done.returncode == 1
    assert b"space" in done.stderr


def test_a_closed_pipe_ends_the_listing_quietly(flameline, fixtures):
    command = [flameline.binary, "events", fixtures / "sched.dat"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"80.564013583" in process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_plain_info_states_the_facts(flameline, fixtures):
    text = flameline.run("info", fixtures / "lost.dat").stdout.replace(",", "")
    assert all(fact in text for fact in ("15389", "16521", "245.866000028", "sched_switch"))
