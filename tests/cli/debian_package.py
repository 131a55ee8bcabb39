"""`scripts/test deb`: the package $FLAMELINE_DEB, alone in a fresh Debian 12."""

import json
import os
from pathlib import Path

import pytest

from harness.debian import DEBIAN_ROOT, INSTALL, Debian, output
from harness.server import Server
from harness.viewer import Viewer

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "build/debian-root"
AS_USER = "setpriv --reuid user --regid user --clear-groups --reset-env --pdeathsig keep"
as_root = Debian(FOLDER).run


def as_user(script):
    return output(*DEBIAN_ROOT, "run", FOLDER, *AS_USER.split(), "sh", "-ec", f"cd; {script}")


def installed():
    return set(as_root("dpkg-query -Wf '${Package}\\n'").split())


@pytest.fixture(scope="module")
def deb():
    return Path(os.environ["FLAMELINE_DEB"])


@pytest.fixture(scope="module")
def debian(deb, fixtures):
    Debian(FOLDER).create(deb, fixtures)


@pytest.fixture
def program(debian, tmp_path):
    """A script that runs the installed flameline as an ordinary user."""
    path = tmp_path / "flameline"
    inside = " ".join(map(str, [*DEBIAN_ROOT, "run", FOLDER, AS_USER]))
    path.write_text(f'#!/bin/sh\nexec {inside} flameline "$@"\n')
    path.chmod(0o755)
    return path


def test_lintian_has_no_complaint(deb):
    output("lintian", "--allow-root", "--fail-on", "error,warning", deb)


def test_no_database_python_or_node_comes_with_it(debian):
    unwanted = ("python", "libpython", "node", "libnode", "postgresql")
    assert "flameline" in installed()
    assert [name for name in installed() if name.startswith(unwanted)] == []


def test_the_desktop_entries_are_valid(debian):
    entries = sorted(FOLDER.glob("usr/share/applications/flameline*.desktop"))
    assert len(entries) == 2
    assert output("desktop-file-validate", *entries) == ""
    assert (FOLDER / "usr/share/icons/hicolor/scalable/apps/flameline.svg").is_file()


def test_the_policy_and_the_units_name_installed_programs(debian):
    for path, named in [
        ("usr/share/polkit-1/actions/org.flameline.capture.policy", "usr/libexec/flameline-helper"),
        ("lib/systemd/system/flameline-serve.service", "usr/bin/flameline"),
        ("lib/systemd/system/flameline-serve.service", "etc/flameline/serve.conf"),
        ("lib/systemd/system/flameline-watch@.service", "usr/bin/flameline"),
    ]:
        text = (FOLDER / path).read_text()
        assert f" /{named}" in text.replace("=", " ").replace(">", " ")
        assert (FOLDER / named).is_file()
    assert not list(FOLDER.glob("etc/systemd/system/*/flameline*")), "no service starts unasked"


@pytest.mark.parametrize("name", ["sched.dat", "tiny-v7-zstd.dat", "perf/mixed.data.gz"])
def test_it_reads_as_the_build_does(debian, flameline, fixtures, name):
    theirs = json.loads(as_user(f"flameline info /srv/fixtures/{name} --json"))
    assert theirs["events_by_name"] == flameline.info(fixtures / name)["events_by_name"] != {}


def test_it_reads_ctf(debian):
    """libbabeltrace2 loads its reader at run time, where dpkg-shlibdeps cannot see it."""
    script = (
        "mkdir ctf; tar -xf /srv/fixtures/ctf/lttng-ust.tar.gz -C ctf; flameline info ctf --json"
    )
    assert json.loads(as_user(script))["events"] > 0


def test_it_opens_a_trace_in_the_viewer(program, flameline, fixtures):
    with Viewer(program, ["/srv/fixtures/sched.dat"]) as viewer:
        viewer.wait_ready()
        script = viewer.request(f"/app.js?token={viewer.token}")
        assert script.body == (ROOT / "build/ui/app.js").read_bytes()
        assert (
            viewer.api("latency")["max_ns"]
            == flameline.json("latency", fixtures / "sched.dat")["max_ns"]
        )


def test_it_serves_with_the_installed_settings(program):
    server = Server(program, "--config", "/etc/flameline/serve.conf")
    try:
        remote = f"--server {server.url} --service shop"
        as_user(f"printf 'main;work 7\\nmain 2\\n' >p.folded; flameline push p.folded {remote}")
        rows = json.loads(as_user(f"flameline top {remote} --json"))["rows"]
        assert {row["name"]: row["cum"] for row in rows} == {"work": 7, "main": 9}
        assert server.request("/").status == 200
    finally:
        server.kill()
    assert (FOLDER / "home/user/.local/share/flameline/store.db").is_file()


def test_with_their_languages_the_modules_load_and_then_it_is_purged(debian):
    """This changes the root, so it comes last."""
    as_root(f"{INSTALL} python3 lua5.4 pkgconf")
    as_root("""
        lua5.4 -e 'assert(require "flameline")'
        python3 -c 'import flameline_sdk'
        pkg-config --exists flameline-plugin flameline-sdk flameline-lua
        test -e "$(pkg-config --variable includedir flameline-sdk)/flameline/sdk.h"
    """)
    script = (
        'import flameline; print(flameline.open("/srv/fixtures/sched.dat").query("info")["format"])'
    )
    assert "trace.dat" in as_root(f"python3 -c '{script}'")
    plugin = "/usr/share/doc/flameline/examples/plugins/between.py"
    assert "between" in as_user(f"flameline plugins --plugin {plugin}")

    as_root("dpkg --purge flameline")
    assert as_root("find /usr /etc -name '*flameline*'") == ""
