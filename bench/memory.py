"""Samples the anonymous memory of a process and its descendants."""

import re
import threading
from pathlib import Path
from typing import Self

INTERVAL_S = 0.002
# Shared anonymous mappings and memfds count as RssShmem, so leaving it out would hide them.
ANONYMOUS = re.compile(r"^(?:RssAnon|RssShmem|VmSwap):\s+(\d+) kB", re.MULTILINE)


def anonymous_bytes(pid: int) -> int:
    process = Path(f"/proc/{pid}")
    try:
        own = sum(map(int, ANONYMOUS.findall((process / "status").read_text())))
        children = " ".join(path.read_text() for path in process.glob("task/*/children")).split()
    except (FileNotFoundError, ProcessLookupError):
        return 0  # it, or one of its threads, ended between two reads
    return 1024 * own + sum(anonymous_bytes(int(child)) for child in children)


class PeakMemory:
    """`peak_bytes` is the largest sample taken inside the `with` block."""

    def __init__(self, pid: int) -> None:
        self.peak_bytes = 0
        self._pid = pid
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def _sample(self) -> None:
        self.peak_bytes = max(self.peak_bytes, anonymous_bytes(self._pid))

    def _watch(self) -> None:
        while not self._done.wait(INTERVAL_S):
            self._sample()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
        self._sample()
        if not self.peak_bytes:
            raise SystemExit(f"/proc/{self._pid}/status does not give RssAnon")
