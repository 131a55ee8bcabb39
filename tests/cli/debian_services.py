"""`scripts/test deb`: the package's units and policy, under systemd and polkit in a guest."""

import json
import os
import re
from pathlib import Path

import pytest

from harness.debian import AS_ROOT, BUILD, INSTALL, Debian, output
from harness.guest import Guest, boot

PACKAGES = "systemd dbus polkitd pkexec sudo nginx-light procps expect"

# systemd is the first process of a namespace of its own, on a copy of the root in memory.
SCRIPT = r"""
mkdir /debian && mount -t tmpfs -o mode=755 debian /debian && tar -xf debian.tar -C /debian
rm debian.tar
ip link set lo up
cp *.sh *.exp /debian/srv
container=other unshare -pfm sh -c 'cd /debian && mount --move . / && exec chroot . /bin/systemd' \
    >out/systemd.log 2>&1 &
until_true pidof systemd
first=$(pidof systemd | tr ' ' '\n' | sort -n | head -n 1)
inside() { nsenter -t $first -p -m -r -w env PATH=/usr/sbin:/usr/bin sh -ec "$*"; }
until_true inside systemctl is-active nginx dbus
for name in serve watch rules terminal desktop purge; do
    step $name inside ". /srv/common.sh; . /srv/$name.sh"
done
step journal inside journalctl --quiet --identifier flameline --priority warning
"""

STEPS = {
    "common.sh": """
        soon() { for try in $(seq 100); do "$@" >/dev/null 2>&1 && return; sleep 0.5; done; "$@"; }
        remote='--server http://127.0.0.1:4040 --service shop'
        record() {
            command="flameline record -a -e sched_process_exec -o $1 -- uname"
            expect /srv/password.exp "$2 $command" >&2
            stat -c %U /home/user/$1/trace.dat
            flameline events /home/user/$1 --grep /bin/uname --count
        }
    """,
    "serve.sh": r"""
        sudo systemctl enable --now flameline-serve
        printf 'main;work 7\nmain 2\n' >/tmp/p.folded
        soon flameline push /tmp/p.folded $remote
        systemctl restart flameline-serve
        soon flameline top $remote
        flameline top $remote --json
    """,
    "watch.sh": """
        sudo systemctl enable --now flameline-watch@nginx
        soon grep -q nginx /var/log/flameline/nginx.log
        systemctl is-active flameline-watch@nginx
    """,
    "rules.sh": r"""
        cp /usr/share/flameline/examples/watch.rules /etc/flameline/game.rules
        cp /usr/bin/yes /tmp/game
        systemd-run --quiet -p StandardOutput=null -p CPUQuota=50% /tmp/game
        echo 'OPTIONS=--rules /etc/flameline/game.rules --flight 10' > /etc/flameline/watch-game.env
        systemctl enable --now flameline-watch@game
        soon grep -q game /var/log/flameline/game.log
        printf '[added]\nmeasure = thread-cpu\nabove = 5%%\nfor = 3s\n' >>/etc/flameline/game.rules
        systemctl reload flameline-watch@game
        soon grep -q game.flights/ /var/log/flameline/game.log
        cat /var/log/flameline/game.log
        flameline top /var/log/flameline/game.flights -n 0 >&2
        pkill -x game
    """,
    "terminal.sh": """
        echo user:secret | chpasswd
        usermod -aG sudo user
        record terminal
    """,
    # A desktop has a polkit agent in a process of its own, as pkttyagent is.
    "desktop.sh": """
        record desktop 'pkttyagent --process $$ & sleep 5; exec'
    """,
    "password.exp": r"""
        set timeout 60
        cd /home/user
        spawn setpriv --reuid user --regid user --init-groups --reset-env sh -c [lindex $argv 0]
        expect_after timeout {exit 1}
        # What is typed between a prompt and turning the echo off is discarded.
        expect -re {Password:|password for user:} {sleep 3; send secret\r}
        expect next:
    """,
    "purge.sh": """
        sudo apt purge -y flameline >&2
        pgrep -l flameline || :
        find /etc/systemd -name '*flameline*'
        ls /var/lib/flameline/store.db /var/log/flameline/nginx.log
    """,
}


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("services")
    debian = Debian(BUILD / "debian-services")
    debian.create(Path(os.environ["FLAMELINE_DEB"]))
    debian.run(f"{INSTALL} {PACKAGES}; apt-get clean; rm -r /var/lib/apt/lists/*")
    output(*AS_ROOT, "tar", "-cf", folder / "debian.tar", "-C", debian.folder, ".")
    wanted = Guest(SCRIPT, files=STEPS, copies=[folder / "debian.tar"], cpus=1, megabytes=3072)
    return boot(wanted, folder)


def test_the_server_keeps_its_store_over_a_restart(guest):
    rows = json.loads(guest.step("serve").stdout)["rows"]
    assert {row["name"]: row["cum"] for row in rows} == {"work": 7, "main": 9}


def test_the_services_start_with_no_warning(guest):
    assert guest.step("watch").stdout == "active\n"
    assert guest.step("journal").stdout == ""


def test_a_watcher_takes_its_options_and_reloads_its_rules(guest):
    step = guest.step("rules")
    kinds = [line.split()[1] for line in step.stdout.splitlines()]
    assert kinds.index("reload") < kinds.index("rule-start") < kinds.index("flight")
    assert "rule=added" in step.stdout
    assert "__libc_start_main" in step.stderr


@pytest.mark.parametrize(
    ("place", "prompts"), [("terminal", ["[sudo]"]), ("desktop", ["FOR org.flameline.capture"])]
)
def test_one_password_is_asked_for_and_the_capture_is_the_users(guest, place, prompts):
    step = guest.step(place)
    assert re.findall(r"\[sudo\]|FOR \S+", step.stderr) == prompts
    assert step.stdout.split() == ["user", "1"]


def test_purging_stops_and_disables_the_services_and_keeps_the_data(guest):
    assert guest.step("purge").stdout.split() == [
        "/var/lib/flameline/store.db",
        "/var/log/flameline/nginx.log",
    ]
