"""top, flame, heatmap, convert and explain, against sums made here from the same samples."""

import csv
import io
import json
import random
import xml.etree.ElementTree as ET
from collections import Counter

import pytest

from harness.pprof import Profile, run_pprof

SVG = "{http://www.w3.org/2000/svg}"


def folded(stacks):
    return "".join(f"{';'.join(stack)} {value}\n" for stack, value in stacks.items()).encode()


def random_stacks(seed, count=300):
    chance = random.Random(seed)
    stacks = Counter()
    for _ in range(count):
        stack = tuple(chance.choice("abcdefg") for _ in range(chance.randint(1, 9)))
        stacks[stack] += chance.randint(1, 1000)
    return stacks


def script(samples):
    """perf script text of (command, pid, nanoseconds, frames from the root)."""
    lines = []
    for command, pid, time_ns, frames in samples:
        seconds, rest = divmod(time_ns, 10**9)
        lines.append(f"{command} {pid} [{pid % 2:03}] {seconds}.{rest:09}: 10 cycles:")
        lines += [f"\t1234 {frame} (/bin/app)" for frame in reversed(frames)] + [""]
    return "\n".join(lines).encode()


def costs(stacks):
    flat, cum = Counter(), Counter()
    for stack, value in stacks.items():
        flat[stack[-1]] += value
        cum.update(dict.fromkeys(stack, value))
    return {name: (flat[name], cum[name]) for name in cum}


def rows(answer):
    return {row["name"]: (row["flat"], row["cum"]) for row in answer["rows"]}


def prefixes(stacks):
    sums = Counter()
    for stack, value in stacks.items():
        sums.update({stack[:depth]: value for depth in range(len(stack) + 1)})
    return sums


def frames(answer):
    """Each node of a flame graph by its path."""
    found, path, nodes = {}, [], answer["nodes"]
    for i, depth in enumerate(nodes["depth"]):
        path[depth:] = [answer["names"][nodes["name"][i]]["name"]]
        found[tuple(path[1:])] = {column: cells[i] for column, cells in nodes.items()}
    return found


def values(answer, column="value"):
    return {path: node[column] for path, node in frames(answer).items() if node[column]}


def test_top_counts_recursion_once_and_sorts(flameline, save):
    stacks = random_stacks(1)
    path = save(folded(stacks))
    answer = flameline.json("top", path, "-n", 0)
    assert (answer["total"], answer["unit"]) == (stacks.total(), "count")
    assert rows(answer) == costs(stacks)
    for column, index in ("flat", 0), ("cum", 1):
        wanted = sorted(costs(stacks).items(), key=lambda row: (-row[1][index], row[0]))
        part = flameline.json("top", path, "--sort", column, "--offset", 2, "-n", 3)
        assert (list(rows(part).items()), part["count"]) == (wanted[2:5], 7)
    table = list(csv.reader(io.StringIO(flameline.run("top", path, "--csv").stdout)))
    assert {name: (int(flat), int(cum)) for name, flat, cum in table[1:]} == costs(stacks)


def test_several_files_add_up(flameline, save):
    one, other = random_stacks(2), random_stacks(3)
    answer = flameline.json("top", save(folded(one)), save(folded(other)))
    assert rows(answer) == costs(one + other)


def test_focus_ignore_and_hide(flameline, save):
    stacks, kept = random_stacks(4), Counter()
    for stack, value in stacks.items():
        if {"a", "b"} & set(stack) and "c" not in stack:
            kept[tuple(name for name in stack if name != "d")] += value
    options = [save(folded(stacks)), "--focus", "a|b", "--ignore", "c", "--hide", "^d$"]
    answer = flameline.json("top", *options)
    assert rows(answer) == costs(kept)
    assert (answer["total"], answer["whole"]) == (kept.total(), stacks.total())
    lines = flameline.run("convert", *options, "--to", "folded").stdout.splitlines()
    assert sorted(lines) == sorted(folded(kept).decode().splitlines())


def test_flame_graph_holds_every_prefix_side_by_side(flameline, save):
    stacks = random_stacks(5, 60)
    answer = flameline.json("flame", save(folded(stacks)), "--width", 100000)
    found = frames(answer)
    assert values(answer) == prefixes(stacks)
    assert values(answer, "self") == stacks
    assert list(found) == sorted(found)
    for path, node in found.items():
        before = sum(
            value
            for stack, value in stacks.items()
            if (*stack, "~") < path and stack[: len(path)] != path
        )
        assert node["x"] == pytest.approx(before / stacks.total(), abs=1e-9)
        assert node["width"] == pytest.approx(node["value"] / stacks.total())


def test_inverted_callers_and_callees(flameline, save):
    path = save(folded({("m", "f", "g", "f", "x"): 5, ("m", "h", "f"): 3, ("m", "h"): 9}))

    def stacks(*options):
        return {
            "".join(k): v
            for k, v in values(flameline.json("flame", path, *options), "self").items()
        }

    assert stacks("--inverted") == {"xfgfm": 5, "fhm": 3, "hm": 9}
    assert stacks("--callees", "f") == {"fgfx": 5, "f": 3}
    assert stacks("--callers", "f") == {"fgfm": 5, "fhm": 3}
    assert 'called "nope"' in flameline.run("flame", path, "--callers", "nope").stderr


def test_drilling_down_shows_frames_too_narrow_before(view, save):
    stacks = {("big",): 10**9, ("small", "one"): 10**6, ("small", "tiny", "Leaf"): 2000}
    viewer = view(save(folded(stacks)))
    whole = viewer.api("flame", width=1000, search="leaf")
    assert ("small", "tiny") not in frames(whole)
    assert whole["matched"] == 2000
    small = frames(whole)[("small",)]
    near = viewer.api("flame", width=1000, root=small["id"])
    assert near["root"] == 1
    assert frames(near)[("small",)] == small | {"name": 1}
    assert values(near)[("small", "tiny", "Leaf")] == 2000
    assert viewer.api("flame", root="9.abc")["root"] == 0


def test_very_deep_stacks(flameline, save):
    deep = tuple(f"f{i % 1000}" for i in range(20000))
    answer = flameline.json("flame", save(folded({deep: 1, deep[:500]: 2})))
    assert answer["nodes"]["depth"] == list(range(20001))
    assert answer["nodes"]["value"][500:502] == [3, 1]


def test_comparison_shows_vanished_frames(flameline, save):
    old = save(folded({("m", "gone"): 30, ("m", "kept"): 70}))
    new = save(folded({("m", "fresh"): 60, ("m", "kept"): 140}))
    graph = frames(flameline.json("flame", new, "--base", old))
    gone = graph["m", "gone"]
    assert (gone["value"], gone["base"], gone["width"]) == (0, 30, pytest.approx(0.1))
    top = flameline.json("top", new, "--base", old)
    assert list(rows(top).items()) == [
        ("kept", (70, 70)),
        ("fresh", (60, 60)),
        ("gone", (-30, -30)),
        ("m", (0, 100)),
    ]
    assert (top["total"], top["new_total"], top["base_total"]) == (100, 200, 100)
    scaled = flameline.json("top", new, "--base", old, "--normalize")
    assert rows(scaled) == {"fresh": (60, 60), "gone": (-60, -60), "kept": (0, 0), "m": (0, 0)}


def test_explain_names_the_function_whose_work_grew(flameline, save):
    def profile(times, other):
        return save(
            folded(
                {
                    ("main", "serve", "price"): 500 * times,
                    ("main", "serve", "price", "round", "mix"): 1200 * times,
                    ("main", "search"): other,
                }
            )
        )

    found = flameline.json("explain", profile(3, 2000), "--base", profile(1, 3000))["findings"]
    assert [(f["kind"], f["function"], f["value"]) for f in found] == [
        ("growth", "price", 3400),
        ("shrinkage", "search", -1000),
    ]
    assert "2,400 of it in mix, called from serve" in found[0]["text"]
    hot = flameline.json("explain", profile(1, 3000))["findings"]
    assert [f["function"] for f in hot] == ["search", "mix", "price"]
    same = profile(1, 1)
    assert flameline.run("explain", same, "--base", same).stdout == "Nothing stands out.\n"
    assert found[1]["text"].startswith("search shrank by 1,000 samples (3,000 to 2,000)")


def test_waiting_goroutines_are_laid_to_the_function_that_waits(flameline, save):
    def profile(leaked):
        made = Profile("goroutine/count")
        made.sample("main.expire;runtime.chanrecv1;runtime.chanrecv;runtime.gopark", leaked)
        made.sample("main.main;sync.(*WaitGroup).Wait;runtime.semacquire1;runtime.gopark", 1)
        made.sample("runtime.bgsweep;runtime.gopark", 1)
        return save(made.encode())

    [grown] = flameline.json("explain", profile(98), "--base", profile(8))["findings"]
    assert grown["text"] == "main.expire grew by 90 goroutines (8 to 98)"
    [hot] = flameline.json("explain", profile(98))["findings"]
    assert hot["text"] == "main.expire holds 98.0% of the goroutines (98)"


def test_an_unknown_caller_says_how_to_get_it(flameline, save):
    [found] = flameline.json("explain", save(b"[unknown];strcmp 9\n"))["findings"]
    assert "--call-graph dwarf" in found["text"]
    assert "called from" not in found["text"]


@pytest.fixture
def timed(save):
    chance = random.Random(6)
    samples = []
    for time_ns in sorted(chance.randrange(100_300, 104_000, 5) * 10**6 for _ in range(3000)):
        name, pid = chance.choice([("app", 10), ("db", 11), ("swapper", 0)])
        samples.append((name, pid, time_ns, ("main" if pid else "cpu_idle", chance.choice("xyz"))))
    return save(script(samples)), samples


def weigh(samples, keep):
    stacks = Counter()
    for sample in filter(keep, samples):
        stacks[sample[0], *sample[3]] += 10
    return stacks


def test_views_follow_range_task_and_cpu(flameline, timed):
    path, samples = timed
    for options, keep in [
        (["--start", "101.005", "--end", "102.5"], lambda s: 101_005 <= s[2] // 10**6 < 102_500),
        (["--task", "db"], lambda s: s[1] == 11),
        (["--cpu", "0"], lambda s: s[1] != 11),
        (["--filter", 'cycles: function == "x"'], lambda s: s[3][1] == "x"),
    ]:
        assert rows(flameline.json("top", path, *options)) == costs(weigh(samples, keep))
    assert flameline.json("top", path, "--type", "samples")["total"] == 3000


@pytest.mark.parametrize("query", ["top", "flame", "heatmap"])
def test_a_command_that_indexes_less_answers_as_the_page_does(flameline, timed, view, query):
    path, _ = timed
    ours = flameline.json(query, path, "--task", "db", "--start", "101")
    assert ours == view(path).api(query, task="db", start="101")


def test_a_task_is_found_as_its_stacks_spell_it(flameline, save):
    path = save(script([("pool 1", 7, 5, "f"), ("other", 8, 6, "f")]))
    assert rows(flameline.json("top", path, "--task", "pool_1"))["pool_1"] == (0, 10)


def test_two_ranges_of_one_file_compare(flameline, timed):
    path, samples = timed
    answer = flameline.json("flame", path, "--start", 102, "--base-end", 102)
    assert values(answer) == prefixes(weigh(samples, lambda s: s[2] >= 102 * 10**9))
    assert values(answer, "base") == prefixes(weigh(samples, lambda s: s[2] < 102 * 10**9))


def cells(times_ns, row_ms=20):
    origin = min(times_ns) // 10**9
    counts = Counter((t // 10**9 - origin, t // 10**6 % 1000 // row_ms * row_ms) for t in times_ns)
    return [[*cell, count] for cell, count in sorted(counts.items())]


def test_heatmap_bins_exactly_and_leaves_idle_out(flameline, timed):
    path, samples = timed
    answer = flameline.json("heatmap", path)
    assert answer["cells"] == cells([s[2] for s in samples if s[1]])
    assert (answer["origin_ns"], answer["columns"]) == ("100000000000", 4)
    assert answer["total"] + answer["idle"] == 3000
    picked = flameline.json("heatmap", path, "--idle", "--rows", 10, "--focus", "^x$")
    assert picked["cells"] == cells([s[2] for s in samples if s[3][1] == "x"], 100)


def test_heatmap_of_any_event(flameline, fixtures):
    options = [fixtures / "sched.dat", "--event", "sched_switch"]
    times = [int(event["time_ns"]) for event in flameline.events(*options)]
    assert flameline.json("heatmap", *options)["cells"] == cells(times)


def test_kernel_stacks_are_samples_of_their_events(flameline, fixtures, view):
    path = fixtures / "text/stacks.txt"
    viewer, wanted = view(path), Counter()
    for event in flameline.events(path, "--event", "sched_switch"):
        stack = viewer.api("event", id=event["id"])["stack"]
        if stack:
            wanted[";".join(reversed(stack))] += 1
    found = Counter()
    output = flameline.run("convert", path, "--event", "sched_switch", "--to", "folded").stdout
    for line in output.splitlines():
        stack, count = line.split(";", 1)[1].rsplit(" ", 1)
        found[stack] += int(count)
    assert wanted
    assert found == wanted
    stacks = flameline.count(path, "--event", "kernel_stack")
    assert flameline.json("top", path)["total"] == flameline.info(path)["samples"] == stacks


def test_function_graph_weighs_time(flameline, corpus):
    """The kernel's own durations, added up for a function that does not recur."""
    path, wanted = corpus / "graph.dat", 0
    for event in flameline.events(path, "--event", "funcgraph_exit"):
        if event["fields"]["depth"] == 0:
            wanted += event["fields"]["rettime"] - event["fields"]["calltime"]
    answer = flameline.json("top", path)
    assert (answer["type"], answer["unit"]) == ("function_time", "nanoseconds")
    assert answer["total"] == pytest.approx(wanted, rel=0.01)


@pytest.mark.parametrize("name", ["markers.dat", "text/graph.txt"])
def test_slices_of_a_range_are_the_sum_of_its_parts(flameline, fixtures, name):
    path = fixtures / name
    info = flameline.info(path)
    middle = f"{(int(info['first_ns']) + int(info['last_ns'])) // 2}ns"
    whole, early, late = (
        Counter(values(flameline.json("flame", path, "--width", 100000, *options), "self"))
        for options in ([], ["--end", middle], ["--start", middle])
    )
    assert whole
    assert whole == early + late


@pytest.mark.parametrize("command", ["flame", "heatmap"])
def test_svg_is_whole_and_names_stay_text(flameline, save, tmp_path, command):
    name = "<script>&]]>\x1b\uffff"
    source = save(folded({(name, 'a"b'): 7}) if command == "flame" else script([("a", 1, 5, "f")]))
    assert not flameline.run(command, source, "-o", tmp_path / "out.svg").stdout
    root = ET.parse(tmp_path / "out.svg").getroot()
    titles = [title.text for title in root.iter(f"{SVG}title")]
    if command == "flame":
        shown = "<script>&]]>\\x1b\ufffd"
        assert titles == [f"{text} (7, 100.00%)" for text in ("all", shown, 'a"b')]
        assert len(list(root.iter(f"{SVG}script"))) == 1
    else:
        assert titles == ["0 s + 0 ms: 1"]


def test_output_replaces_a_file_only_on_success(flameline, save, tmp_path):
    path = save(b"b;c 2\na 1\n")
    flameline.run("convert", path, "--to", "nothing", "-o", path, status=2)
    assert path.read_bytes() == b"b;c 2\na 1\n"
    flameline.run("convert", path, "--to", "folded", "-o", path)
    assert path.read_bytes() == b"a 1\nb;c 2\n"
    assert [file.name for file in tmp_path.iterdir()] == [path.name]
    flameline.run("top", path, "--json", "-o", tmp_path / "top.json")
    assert json.loads((tmp_path / "top.json").read_text())["total"] == 3
    failed = flameline.run("flame", path, "-o", tmp_path / "no/such.svg", status=1)
    assert "No such file" in failed.stderr


def test_refusals_name_the_cause(flameline, fixtures, save):
    path = save(b"a;b 1\n")
    huge = save(b"a 4000000000000000000\nb 4000000000000000000\n")
    for arguments, status, words in [
        (["top", path, "--type", "heap"], 2, 'no sample type "heap", only: samples'),
        (["top", path, "--focus", "("], 2, "("),
        (["top", fixtures / "hist-sched_wakeup.txt"], 1, "no stacks"),
        (["top", path, "--base", fixtures / "markers.dat"], 2, "the base has no sample type"),
        (["heatmap", path], 1, "nothing in the files has a time"),
        (["heatmap", fixtures / "sched.dat", "--rows", 7], 2, "divide 1000"),
        (["top", huge], 1, "add up to more than"),
        (["top", path, "--symfs", path], 1, "is not a folder"),
        (["top", path, "--start", "+1s"], 0, "no times"),
    ]:
        assert words in flameline.run(*arguments, status=status).stderr


def test_a_command_is_one_with_its_namesake_only_in_top(flameline, save):
    path = save(script([("app", 1, 1, ["main", "app"]), ("app", 1, 2, ["main", "other"])]))
    (row,) = flameline.json("top", path, "--search", "app")["rows"]
    assert (row["flat"], row["cum"], row["kind"], row["module"]) == (10, 20, "user", "/bin/app")

    graph = flameline.json("graph", path)
    names = [f"{node['kind']} {node['name']}" for node in graph["nodes"]]
    assert {(names[e["from"]], names[e["to"]]): e["value"] for e in graph["edges"]} == {
        ("task app", "user main"): 20,
        ("user main", "user app"): 10,
        ("user main", "user other"): 10,
    }
    assert flameline.json("flame", path, "--callees", "app")["nodes"]["value"] == [10, 10]
    assert "called from main" in flameline.json("explain", path)["findings"][0]["text"]


def pprof_of(stacks):
    profile = Profile()
    for stack, value in stacks.items():
        profile.sample(stack, value)
    return profile.encode()


def test_a_comparison_that_pprof_saved_is_a_comparison(flameline, save, tmp_path):
    old, new, diff = tmp_path / "old", tmp_path / "new", tmp_path / "diff"
    old.write_bytes(pprof_of({"main;a": 30, "main;gone": 10}))
    new.write_bytes(pprof_of({"main;a": 35, "main;b": 50}))
    run_pprof("-proto", "-output", diff, "-diff_base", old, new)
    for command in (["top"], ["top", "--normalize"], ["flame"], ["explain"]):
        assert flameline.json(*command, diff) == flameline.json(*command, new, "--base", old)


def test_shares_of_a_delta_profile_are_of_its_values_without_signs(flameline, save):
    path = save(pprof_of({"freed": -60, "kept": 40}))
    top = flameline.json("top", path)
    assert (top["total"], top["whole"]) == (-20, 100)
    for command in ("top", "flame"):
        shares = [w for w in flameline.run(command, path).stdout.split() if ".0" in w]
        assert {float(share.rstrip("%")) for share in shares} == {-60, 40}


def test_a_type_is_found_without_its_modifiers_if_that_is_not_ambiguous(flameline, save):
    user = script([("app", 1, 1, ["main"])]).replace(b"cycles:", b"cycles:ppp:")
    assert flameline.json("top", save(user), "--type", "cycles")["type"] == "cycles:ppp"
    both = save(user + b"\n" + user.replace(b":ppp", b":k"))
    assert "cycles:k" in flameline.run("top", both, "--type", "cycles", status=2).stderr


def test_counts_against_folded_weights_get_a_warning(flameline, save):
    path = save(script([("app", 1, 1, ["main"])]))
    base = ["--base", "-"]
    (warning,) = flameline.json("top", path, *base, stdin=b"app;main 10\n")["warnings"]
    assert "--normalize" in warning
    scaled = flameline.json("top", path, *base, "--normalize", stdin=b"app;main 10\n")
    assert (scaled["total"], scaled["warnings"]) == (0, [])


def test_choosing_cpus_of_samples_that_have_none_names_the_cause(flameline, save):
    path = save(script([("app", 1, 1, ["main"])]).replace(b"[001] ", b""))
    assert "--sample-cpu" in flameline.run("top", path, "--cpu", "0").stderr


def test_a_bad_search_is_quoted_as_typed(flameline, save):
    assert '"f("' in flameline.run("flame", save(b"a;b 1\n"), "--search", "f(", status=2).stderr


def test_an_exited_thread_is_no_task(flameline, save):
    path = save(script([("app", 1, 1, ["main"]), (":-1", -1, 2, ["do_exit"])]))
    assert [event["pid"] for event in flameline.events(path)] == [1, -1]
    assert [row["pid"] for row in flameline.tasks(path)] == [1]


def test_a_long_name_in_a_deep_stack_is_not_spelled_out(flameline, save):
    profile = Profile()
    profile.sample([profile.location(("x" * 100_000, 1))] * 20_000, 1)
    path = save(profile.encode())
    assert flameline.json("top", path)["total"] == 1
    assert len(flameline.json("flame", path)["nodes"]["id"]) == 20_001
    assert "256 MiB" in flameline.run("flame", path, status=1).stderr
    assert "1 GiB" in flameline.run("convert", path, "--to", "folded", status=1).stderr


@pytest.mark.parametrize("use", ["frames", "labels"])
def test_a_long_string_cannot_be_used_without_end(flameline, save, use):
    profile, long = Profile(), "x" * 1_000_000
    for line in range(600):
        if use == "frames":
            profile.sample([profile.location((long, line))], 1)
        else:
            profile.sample("a", 1, labels={"key": long})
    assert "512 MiB" in flameline.run("top", save(profile.encode()), status=1).stderr


@pytest.mark.parametrize(
    ("frames", "counted"),
    [
        (["start_secondary", "cpuidle_enter", "intel_idle"], 0),
        (["do_idle", "default_idle", "asm_common_interrupt", "net_rx_action"], 0),
        (["intel_idle"], 0),
        (["[unknown]", "[unknown]"], 0),
        (["__do_softirq", "net_rx_action"], 1),
        (["do_idle", "schedule_idle", "__schedule"], 1),
    ],
)
def test_the_heatmap_keeps_the_idle_tasks_work(flameline, save, frames, counted):
    path = save(script([("swapper", 0, 1, frames)]))
    for options in ([], ["--type", "cycles"]):
        heatmap = flameline.json("heatmap", path, *options)
        assert (heatmap["total"], heatmap["idle"]) == (counted, 1 - counted)


def test_a_comparison_with_an_empty_side_says_so(flameline, fixtures):
    path = fixtures / "perf-script/mixed.txt"
    gone = flameline.run("top", path, "--start", "+1000s", "--base-end", "+1000s").stderr
    new = flameline.run("top", path, "--base-start", "+1000s").stderr
    assert "so all counts as gone" in gone
    assert "so all counts as new" in new
    assert "all counts as" not in flameline.run("top", path, "--base", path).stderr
