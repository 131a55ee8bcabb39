"""The viewer's process and its guards. Every request goes to a viewer that the test started."""

import re
import signal
from pathlib import Path

import pytest

from harness.viewer import Viewer

QUERIES = "status info layout tasks events frame overview at rows locate event search".split()


@pytest.fixture
def viewer(view, fixtures):
    return view(fixtures / "names.dat")


def listening_addresses(pid):
    """The local addresses of the process's listening TCP sockets, as /proc spells them."""
    sockets = {str(fd.readlink()) for fd in Path(f"/proc/{pid}/fd").iterdir()}
    tables = Path(f"/proc/{pid}/net").glob("tcp*")
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    return [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]


def test_it_listens_on_loopback_alone(viewer):
    assert viewer.host == "127.0.0.1"
    assert listening_addresses(viewer.process.pid) == [f"0100007F:{viewer.port:04X}"]


def test_each_run_has_its_own_long_token(view, viewer, fixtures):
    other = view(fixtures / "names.dat")
    assert len(viewer.token) >= 22
    assert viewer.get("status", token=other.token).status == 403


def test_every_query_needs_the_token(viewer):
    for query in QUERIES:
        response = viewer.request(f"/api/{query}")
        assert (response.status, list(response.json())) == (403, ["error"]), query


def test_a_nearly_right_token_is_refused(viewer):
    for token in ("", viewer.token[:-1], viewer.token + "0", viewer.token[::-1]):
        assert viewer.get("info", token=token).status == 403
        assert viewer.request("/api/info", {"Authorization": f"Bearer {token}"}).status == 403
    assert viewer.request("/api/info?token").status == 403


def test_the_token_may_be_a_header(viewer):
    response = viewer.request("/api/info", {"Authorization": f"Bearer {viewer.token}"})
    assert response.json()["events"] == 1350


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:{port}", 200),
        ("127.0.0.1:{port}", 200),
        ("localhost:1234", 200),  # the near end of an SSH tunnel
        ("rebound.invalid:{port}", 403),
        ("localhost.rebound.invalid:{port}", 403),
        ("127.0.0.1.rebound.invalid", 403),
        ("", 403),
    ],
)
def test_the_host_header_must_name_loopback(viewer, host, status):
    for path in ("/", "/api/info"):
        headers = {"Host": host.format(port=viewer.port)}
        assert viewer.request(f"{path}?token={viewer.token}", headers).status == status


def test_the_page_is_served_and_is_confined(viewer):
    page = viewer.request(f"/?token={viewer.token}")
    assert page.headers.get_content_type() == "text/html"
    assert "default-src" in page.headers["Content-Security-Policy"]
    assert not re.search(rb"""(src|href)=["']?(https?:)?//""", page.body)
    answer = viewer.get("info")
    assert answer.headers.get_content_type() == "application/json"
    assert answer.headers["X-Content-Type-Options"] == "nosniff"
    assert "Access-Control-Allow-Origin" not in answer.headers


def test_no_request_reads_another_file(viewer, save, fixtures):
    private = save(b"private")
    for path in (f"/../../..{private}", f"/%2e%2e/%2e%2e{private}", f"/{private}"):
        assert viewer.request(f"{path}?token={viewer.token}").status == 404
    response = viewer.get("info", file=fixtures / "lost.dat")
    assert response.status == 400 or response.json()["events"] == 1350


def test_only_get_is_served(viewer):
    for method in ("DELETE", "POST"):
        assert viewer.request(f"/api/info?token={viewer.token}", method=method).status == 405


def test_view_is_the_default_command_and_ctrl_c_ends_it(flameline, fixtures):
    with Viewer(flameline.binary, [fixtures / "names.dat", "--port", "0"]) as viewer:
        viewer.wait_ready()
        assert viewer.api("status")["state"] == "ready"
        viewer.process.send_signal(signal.SIGINT)
        assert viewer.process.wait(20) == 0


def test_a_port_in_use_is_a_failure(flameline, fixtures, viewer):
    arguments = ["view", fixtures / "names.dat", "--no-browser", "--port", viewer.port]
    assert str(viewer.port) in flameline.run(*arguments, status=1, timeout=20).stderr


def test_only_status_answers_while_loading(flameline, fixtures):
    """So many files take about a thousand times as long to load as a request takes."""
    with Viewer(flameline.binary, [fixtures / "sched.dat"] * 200) as viewer:
        assert viewer.get("layout").status == 503
        status = viewer.api("status")
        assert (status["state"], 0 <= status["progress"] < 1) == ("loading", True)
        viewer.wait_ready()
        assert viewer.api("layout")["events"] == 200 * 21_138
