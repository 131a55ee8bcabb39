"""Real recordings give the reference tools' answers."""

import json
from collections import Counter

import pytest

import trace_cmd
from agreement import assert_events_agree, assert_texts_agree

FIXTURES = ["instances-v7", "lost", "markers", "names", "sched", "text"]
CORPUS = [
    *["clock-mono", "clock-tsc", "gaps", "graph", "graph-wrapped", "hist", "instances-v6"],
    *["instances-v7", "interrupted", "lost", "markers", "names", "sched-v6", "sched-v7"],
    *["sched-v7-zstd", "stacks", "text", "timers", "host-guest/trace", "host-guest/trace-guest"],
    *["host-guest-stolen/trace", "host-guest-stolen/trace-guest"],
]
CORPUS_DAT = [f"{name}.dat" for name in CORPUS]
CORPUS_TEXT = ["text.txt", "text-noflags.txt"]


def bare(counts):
    return {name.split("/")[-1]: count for name, count in counts.items()}


def test_every_trace_in_the_corpus_is_checked(corpus):
    assert {str(path.relative_to(corpus)) for path in corpus.rglob("*.dat")} == set(CORPUS_DAT)


@pytest.mark.parametrize("name", CORPUS_DAT + CORPUS_TEXT)
def test_counts_and_times(flameline, corpus, answers, name):
    info, answer = flameline.info(corpus / name), answers[name]
    assert info["events"] == answer["events"]
    assert info["events_by_cpu"] == answer["per_cpu"]
    assert info["first_ns"] == str(answer["first_ns"])
    assert info["last_ns"] == str(answer["last_ns"])
    assert bare(info["events_by_name"]) == bare(answer["per_event"])
    assert info["format"] == ("ftrace-text" if name in CORPUS_TEXT else "trace.dat")


@pytest.mark.parametrize("name", CORPUS_DAT)
def test_losses_buffers_and_container(flameline, corpus, answers, name):
    info, answer = flameline.info(corpus / name), answers[name]
    assert info["events_by_name"] == answer["per_event"]
    assert info["lost_events"] == answer["lost"]["counted_events"]
    assert info["gaps"] == answer["lost"]["gaps"]
    assert info["gaps_without_count"] == answer["lost"]["gaps_without_count"]
    instances = answer.get("per_instance", {"(top)": answer})
    assert info["events_by_buffer"] == {
        buffer.replace("(top)", ""): held["events"] for buffer, held in instances.items()
    }
    [file] = info["files"]
    assert (file["version"], file["cpus"]) == (answer["file_version"], answer["cpus"])
    assert (file["compression"] or "none") == answer.get("compression", "none")
    assert file["clock_is_ns"] == (name != "clock-tsc.dat")


@pytest.mark.parametrize(
    ("folder", "name"),
    [("fixtures", f"{name}.dat") for name in FIXTURES] + [("corpus", name) for name in CORPUS_DAT],
)
def test_events_agree_with_trace_cmd(flameline, request, folder, name):
    path = request.getfixturevalue(folder) / name
    events = flameline.events(path)
    assert_events_agree(path, events)
    assert_texts_agree(path, events)


@pytest.mark.parametrize("name", FIXTURES)
def test_info_agrees_with_trace_cmd(flameline, fixtures, name):
    path = fixtures / f"{name}.dat"
    info, events = flameline.info(path), trace_cmd.events(path)
    assert info["events"] == flameline.count(path) == len(events)
    assert bare(info["events_by_name"]) == Counter(event.name for event in events)
    assert info["events_by_cpu"] == Counter(str(event.cpu) for event in events)
    assert info["events_by_buffer"] == Counter(event.buffer for event in events)
    assert (info["first_ns"], info["last_ns"]) == (str(events[0].time_ns), str(events[-1].time_ns))
    assert info["lost_events"] == sum(event.lost_before for event in events)
    assert info["gaps"] == sum(event.lost_before > 0 for event in events)
    assert (info["samples"], info["spans"]) == (0, 0)


def test_a_whole_recording_gives_no_warning(flameline, fixtures):
    done = flameline.run("info", fixtures / "sched.dat", "--json")
    assert (json.loads(done.stdout)["warnings"], done.stderr) == ([], "")


@pytest.mark.parametrize("folder", ["host-guest", "host-guest-stolen"])
def test_guest_events_fall_inside_their_vcpu_on_the_host(flameline, corpus, answers, folder):
    answer = answers[folder]
    events = flameline.events(corpus / folder / "trace.dat", corpus / folder / "trace-guest.dat")
    in_guest, inside = set(), 0
    for event in events:
        if event["file"] == 1:
            inside += answer["host_pid_of_vcpu"][str(event["cpu"])] in in_guest
        elif event["name"] == "kvm/kvm_entry":
            in_guest.add(event["pid"])
        elif event["name"] == "kvm/kvm_exit":
            in_guest.discard(event["pid"])
    assert inside == answer["guest_events_between_kvm_entry_and_exit"]


def test_at_equal_times_the_earlier_file_comes_first(flameline, fixtures):
    path = fixtures / "markers.dat"
    once, twice = flameline.events(path), flameline.events(path, path)
    expected = sorted((int(e["time_ns"]), file, e["cpu"]) for e in once for file in (0, 1))
    assert [(int(e["time_ns"]), e["file"], e["cpu"]) for e in twice] == expected
    assert all(e["cpu_key"] == f"{e['cpu']}{'@1' * e['file']}" for e in twice)
