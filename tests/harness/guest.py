"""Runs a shell script as root in a QEMU guest, where tests may use tracefs and trace everything.

A boot is slow, so a test module makes one, in a fixture, and its tests check what that left:

    @pytest.fixture(scope="module")
    def guest(tmp_path_factory):
        return boot_once(tmp_path_factory, "name", Guest("step list flameline record --list"))

The script starts in a folder that holds the guest's files and `out`, which is brought back. It has
busybox, the optimised flameline and its helper, and these functions:

    step NAME COMMAND...    keeps the command's output and status, for Outcome.step(NAME)
    as_user COMMAND...      runs a program as "user" (uid 1000), who may write to `out` and /tmp
    until_true COMMAND...   repeats a command until it succeeds, for at most a minute
"""

import fcntl
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "run-in-guest"
STABLE_KERNEL = "linux-image-amd64"
PRELUDE = r"""
chmod 1777 /tmp out
[ ! -e /usr/bin/sudo ] || chmod u+s /usr/bin/sudo
step() {
    local name=$1
    shift
    echo "step $name at $(cut -d' ' -f1 /proc/uptime) s" >/dev/console
    "$@" >"/opt/demo/out/$name.stdout" 2>"/opt/demo/out/$name.stderr"
    echo $? >"/opt/demo/out/$name.status"
}
as_user() { /usr/bin/setpriv --reuid 1000 --regid 1000 --clear-groups "$@"; }
until_true() {
    local end=$(($(date +%s) + 60))
    until "$@"; do
        [ $(date +%s) -lt $end ] || return 1
        usleep 100000
    done
}
"""
ACCOUNTS = {
    "etc/passwd": "root:x:0:0::/tmp:/bin/sh\nuser:x:1000:1000::/tmp:/bin/sh\n",
    "etc/group": "root:x:0:\nuser:x:1000:\n",
}
SUDO_SETTINGS = {
    "etc/sudoers": "Defaults use_pty, !fqdn\nuser ALL=(root) NOPASSWD: /usr/bin/flameline-helper\n",
    "etc/pam.d/sudo": "".join(
        f"{stage} required pam_permit.so\n" for stage in ("auth", "account", "session")
    ),
    "etc/hosts": "127.0.0.1 localhost demo\n",
}


@dataclass(frozen=True)
class Guest:
    script: str
    programs: Sequence[str | Path] = ()
    """More programs for its PATH, which bring their libraries."""
    sources: Sequence[Path] = ()
    """C files, each built with frame pointers into a program on its PATH."""
    files: Mapping[str, str] = field(default_factory=dict)
    copies: Sequence[Path] = ()
    """Files of this machine, put beside `files` under their own names."""
    sudo: bool = False
    """Debian's sudo, with which "user" may run the helper and nothing else."""
    kernel: str = STABLE_KERNEL
    cpus: int = 2
    megabytes: int = 1024
    qemu_arguments: str = ""
    parallel: bool = False
    """For measuring: a CPU that waits its turn would count that as time spent."""
    limit_s: int = 900


@dataclass(frozen=True)
class Step:
    status: int
    stdout: str
    stderr: str


@dataclass(frozen=True)
class Outcome:
    out: Path

    def text(self, name: str) -> str:
        return (self.out / name).read_text(errors="replace")

    def step(self, name: str, status: int | None = 0) -> Step:
        """`status=None` accepts any status."""
        found = Step(
            int(self.text(f"{name}.status")),
            self.text(f"{name}.stdout"),
            self.text(f"{name}.stderr"),
        )
        assert status in (None, found.status), f"{name}: {found}"
        return found


def newest_kernel() -> str:
    """Debian 12 offers Linux 6.12 beside its 6.1; later releases have it or a newer one."""
    package = "linux-image-6.12-amd64"
    if (CACHE / package).is_dir():
        return package
    known = subprocess.run(["apt-cache", "show", package], capture_output=True, check=False)
    return package if known.stdout else STABLE_KERNEL


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def copy_to_same_place(path: Path, root: Path) -> None:
    target = root / path.relative_to("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(path, target)


def add_sudo(root: Path) -> None:
    """The package is only unpacked, and sudo is not set-user-id until the guest makes it so."""
    package = CACHE / "sudo.deb"
    if not package.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            subprocess.run(["apt-get", "download", "-qq", "sudo"], cwd=folder, check=True)
            next(Path(folder).glob("*.deb")).rename(package)
    archive = subprocess.check_output(["dpkg-deb", "--fsys-tarfile", package])
    parts = ["./usr/bin/sudo", "./usr/libexec/sudo"]
    subprocess.run(
        ["tar", "-x", "--no-same-permissions", "-C", root, *parts], input=archive, check=True
    )
    (root / "usr/bin/sudo").chmod(0o755)

    permit = Path("/lib/x86_64-linux-gnu/security/pam_permit.so")
    linked = [root / "usr/bin/sudo", root / "usr/libexec/sudo/sudoers.so", permit]
    listing = subprocess.check_output(["ldd", *linked], text=True)
    for library in {permit, *map(Path, re.findall(r"=> (/\S+)", listing))}:
        copy_to_same_place(library, root)
    write_files(root, SUDO_SETTINGS)


def boot(guest: Guest, folder: Path) -> Outcome:
    """Works in `folder`. The script's own output and status count only if the guest fails."""
    root, start = folder / "root", folder / "start"
    start.mkdir(parents=True)
    write_files(start, guest.files)
    for path in guest.copies:
        shutil.copy(path, start)
    write_files(root, ACCOUNTS)
    if guest.sudo:
        add_sudo(root)
    programs = [BUILD / "flameline", BUILD / "flameline-helper", "setpriv", *guest.programs]
    for source in guest.sources:
        programs.append(folder / source.stem)
        flags = ["-O1", "-g", "-fno-omit-frame-pointer", "-pthread", "-D_GNU_SOURCE"]
        subprocess.run(["cc", *flags, source, "-o", programs[-1]], check=True)

    options = {"-i": start, "-r": root, "-o": folder / "out", "-k": guest.kernel}
    options |= {"-c": guest.cpus, "-m": guest.megabytes, "-t": guest.limit_s}
    words = [str(word) for pair in options.items() for word in pair]
    words += [f"-b{program}" for program in programs] + ["-p"] * guest.parallel
    done = subprocess.run(
        [HERE / "run-in-guest", *words, f"{PRELUDE}{guest.script}\nexit 0"],
        env={"GUEST_QEMU_ARGS": guest.qemu_arguments} | os.environ,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    (folder / "log").write_text(done.stdout + done.stderr)
    if done.returncode:
        raise RuntimeError(f"the guest ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return Outcome(folder / "out")


def boot_once(factory: pytest.TempPathFactory, name: str, guest: Guest) -> Outcome:
    """One boot for each `name` in a run of pytest, however many workers ask for it."""
    base = factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / f"guest-{name}"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            return boot(guest, folder)
    if not (folder / "out").is_dir():
        raise RuntimeError(f"the guest failed for another worker: see {folder}/log")
    return Outcome(folder / "out")
