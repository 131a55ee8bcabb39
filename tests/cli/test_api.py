"""Each query of docs/api.md that lists or finds events."""

import random
from bisect import bisect_left

import pytest

import trace_cmd
from agreement import assert_same_list, place, reference_place

SWITCHES_TO_HOG = "sched_switch: next_pid == 135"


@pytest.fixture
def path(fixtures):
    return fixtures / "sched.dat"


@pytest.fixture
def viewer(view, path):
    return view(path)


def is_switch_to_hog(event):
    return event.name == "sched_switch" and event.number("next_pid") == 135


def test_status(viewer):
    status = viewer.api("status")
    assert (status["state"], status["progress"]) == ("ready", 1)
    assert [name.split("/")[-1] for name in status["files"]] == ["sched.dat"]


def test_commands_give_the_same_through_both_doors(flameline, viewer, path):
    assert viewer.api("info") == flameline.info(path)
    assert viewer.api("tasks", cpu=2) == flameline.json("tasks", path, "--cpu", 2)
    for form, options in (("csv", ["--csv"]), ("text", [])):
        for command in ("tasks", "events"):
            body = viewer.fetch(command, format=form, task="hog").body.decode()
            assert body == flameline.run(command, path, "--task", "hog", *options).stdout


def test_layout(flameline, viewer, path):
    layout, info = viewer.api("layout"), flameline.info(path)
    for key in ("first_ns", "last_ns", "events", "lost_events", "warnings"):
        assert layout[key] == info[key]
    assert (layout["clock_is_ns"], layout["has_switches"]) == (True, True)
    assert layout["cpus"] == [
        {"key": cpu, "cpu": int(cpu), "label": f"CPU {cpu}", "events": count}
        for cpu, count in info["events_by_cpu"].items()
    ]
    assert {t["name"]: t["count"] for t in layout["types"]} == info["events_by_name"]
    declared = trace_cmd.declared_fields(path)
    for found in layout["types"]:
        assert found["fields"] == [field.name for field in declared[found["name"].split("/")[1]]]


def test_tasks_sort_search_and_page(viewer):
    everyone = viewer.api("tasks")["rows"]
    by_pid = sorted(everyone, key=lambda row: row["pid"])
    assert viewer.api("tasks", sort="pid", offset=3, limit=4) == {
        "total": len(everyone),
        "rows": by_pid[3:7],
    }
    assert viewer.api("tasks", sort="pid", reverse="true")["rows"] == by_pid[::-1]
    assert [row["name"] for row in viewer.api("tasks", search="icti")["rows"]] == ["victim"]
    assert [row["name"] for row in viewer.api("tasks", task="135.1")["rows"]] == ["hog"]


@pytest.mark.parametrize("name", ["sched.dat", "instances-v7.dat", "lost.dat"])
def test_rows_anywhere(view, fixtures, name):
    viewer, rng = view(fixtures / name), random.Random(0)
    expected = [reference_place(event) for event in trace_cmd.events(fixtures / name)]
    for offset in [0, len(expected) - 3, len(expected), *rng.sample(range(len(expected)), 40)]:
        page = viewer.api("rows", offset=offset, limit=60)
        assert page["total"] == len(expected)
        assert_same_list([place(e) for e in page["rows"]], expected[offset : offset + 60])


def test_rows_count_within_the_selection_and_range(viewer, path):
    chosen = [e for e in trace_cmd.events(path) if is_switch_to_hog(e) and e.time_ns >= 81e9]
    page = viewer.api("rows", filter=SWITCHES_TO_HOG, start="81s", offset=2, limit=5)
    assert page["total"] == len(chosen) > 7
    assert [place(e) for e in page["rows"]] == [reference_place(e) for e in chosen[2:7]]
    assert page["rows"][0]["fields"]["next_pid"] == "135"


def test_selections_outlive_the_servers_cache(viewer, path):
    switches = [e for e in trace_cmd.events(path) if e.name == "sched_switch"]
    for limit in [*range(0, 140, 7)] * 2:
        total = viewer.api("rows", filter=f"sched_switch: next_pid > {limit}", limit=1)["total"]
        assert total == sum(e.number("next_pid") > limit for e in switches)


def test_locate(viewer, path):
    events = trace_cmd.events(path)
    times = [event.time_ns for event in events]
    chosen = [row for row, event in enumerate(events) if is_switch_to_hog(event)]
    for row in (0, 777, chosen[3], chosen[3] + 1, len(events) - 1):
        [event] = viewer.api("rows", offset=row, limit=1)["rows"]
        found = viewer.api("locate", id=event["id"])
        assert found == {"row": row, "total": len(events), "exact": True}
        assert viewer.api("locate", id=event["id"], filter=SWITCHES_TO_HOG) == {
            "row": bisect_left(chosen, row),
            "total": len(chosen),
            "exact": row in chosen,
        }
        before = times[row] - 1
        assert viewer.api("locate", time=f"{before}ns")["row"] == bisect_left(times, before)


def test_event_links_a_wakeup_with_the_switch_that_follows(viewer):
    wakes = viewer.api("rows", filter="sched_wakeup: pid == 138 && common_pid == 135", limit=99)
    assert wakes["total"] == 10
    for wake in wakes["rows"]:
        answer = viewer.api("event", id=wake["id"])
        wakeup = answer["wakeup"]
        assert answer["event"] == wake
        assert wakeup["waker"] == {"key": "135.1", "pid": 135, "name": "hog"}
        assert wakeup["wakee"] == {"key": "138.1", "pid": 138, "name": "victim"}
        assert (wakeup["cpu_key"], wakeup["run_cpu_key"]) == ("2", "2")
        assert wakeup["in_interrupt"] is False
        after = {"filter": "sched_switch: next_pid == 138", "start": f"{wake['time_ns']}ns"}
        [switch] = viewer.api("rows", limit=1, **after)["rows"]
        assert wakeup["run_ns"] == switch["time_ns"]
        assert viewer.api("event", id=switch["id"])["wakeup"] == wakeup
    [other] = viewer.api("rows", event="sys_enter_write", limit=1)["rows"]
    assert viewer.api("event", id=other["id"])["wakeup"] is None


def all_matches(viewer, row, step, **parameters):
    total = row + 1
    while row is not None and 0 <= row < total:
        answer = viewer.api("search", **{"from": row}, **parameters)
        total = answer["total"]
        if answer["row"] is not None:
            yield answer["row"]
        row = answer["next"] if answer["row"] is None else answer["row"] + step


def test_search_in_both_directions(viewer, path):
    events = trace_cmd.events(path, "-N")
    rows = [row for row, event in enumerate(events) if "next_comm=victim" in event.text]
    assert len(rows) >= 10
    assert list(all_matches(viewer, 0, 1, grep="NEXT_COMM=victim")) == rows
    pattern = {"grep": r"next_comm=vic\w+ ", "regex": "true", "backward": "true"}
    assert list(all_matches(viewer, len(events) - 1, -1, **pattern)) == rows[::-1]
    assert list(all_matches(viewer, 0, 1, grep="next_comm=victim", event="sched_waking")) == []


@pytest.mark.parametrize("cpu", [None, 2])
def test_overview_counts_exactly(viewer, path, cpu):
    start, step, width = 80_500_000_000, 10_000_000, 300
    expected = [0] * width
    for event in trace_cmd.events(path):
        expected[(event.time_ns - start) // step] += cpu in (None, event.cpu)
    view = {"start": f"{start}ns", "end": f"{start + step * width}ns", "width": width}
    assert viewer.api("overview", cpu=cpu or [], **view) == {"counts": expected, "lost": []}
    assert sum(viewer.api("overview", width=77, cpu=cpu or [])["counts"]) == sum(expected)


@pytest.mark.parametrize(
    ("query", "parameters", "named"),
    [
        ("rows", {"limit": 1001}, "limit"),
        ("rows", {"offset": -1}, "offset"),
        ("rows", {"offset": "9" * 30}, "offset"),
        ("rows", {"filter": "sched_switch: nxt == 1"}, "next_prio"),
        ("frame", {"track": "cpu:0", "width": 8193}, "width"),
        ("frame", {"track": "cpu:0", "width": 0}, "width"),
        ("frame", {"track": "cpu:77", "width": 9}, "77"),
        ("frame", {"track": "task:135.2", "width": 9}, "135.2"),
        ("frame", {"track": ["cpu:0"] * 257, "width": 9}, "256"),
        ("overview", {"width": 9, "start": "82s", "end": "81s"}, "end"),
        ("event", {"id": "99.99999999"}, "id"),
        ("event", {}, "id"),
        ("at", {}, "track"),
        ("search", {"grep": "(", "regex": "true"}, "("),
        ("tasks", {"sort": "colour"}, "colour"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_parameter_is_one_line_with_status_400(viewer, query, parameters, named):
    in_view = {"start": "81s", "end": "82s"} if query in ("frame", "at") else {}
    response = viewer.get(query, **in_view, **parameters)
    assert response.status == 400
    assert named in response.json()["error"]
    assert "\n" not in response.json()["error"]
    assert viewer.api("status")["state"] == "ready"


def test_an_unknown_query_is_404(viewer):
    response = viewer.get("nothing")
    assert (response.status, list(response.json())) == (404, ["error"])
