"""Fresh Debian 12 roots, for tests of the package. Making and entering one takes root or sudo."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / "build"
AS_ROOT = [] if os.geteuid() == 0 else ["sudo"]
DEBIAN_ROOT = [*AS_ROOT, str(HERE / "debian-root")]
INSTALL = "apt-get install -y --no-install-recommends -o DPkg::Options::=--force-unsafe-io"


def output(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


@dataclass(frozen=True)
class Debian:
    folder: Path

    def create(self, deb: Path, *others: Path) -> None:
        """Copies the files to /srv, installs the package and adds "user"."""
        base = BUILD / "debian-base"  # untouched, and kept for the next run
        if not (base / "etc/apt/apt.conf.d/acquire").exists():
            output(*AS_ROOT, "rm", "-rf", base)
            output(*DEBIAN_ROOT, "create", base)
        output(*AS_ROOT, "rm", "-rf", self.folder)
        output(*AS_ROOT, "cp", "-a", base, self.folder)
        output(*AS_ROOT, "cp", "-r", deb, *others, self.folder / "srv")
        self.run(f"useradd --create-home user; apt-get update; {INSTALL} /srv/{deb.name}")

    def run(self, script: str) -> str:
        return output(*DEBIAN_ROOT, "run", self.folder, "sh", "-ec", script)
