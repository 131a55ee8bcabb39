"""Makes a large trace.dat by repeating a small one along the time axis.

The small one is a 64-bit little-endian version 6 file without buffer instances.
"""

import io
import struct
from dataclasses import dataclass
from pathlib import Path

from harness.tracedat.options import BUFFER
from harness.tracedat.ring import DELTA_BITS, DELTA_MASK, PADDING, TIME_EXTEND, TIME_STAMP

PAGE_HEADER_BYTES = 16
PAUSE_NS = 1000  # between one repeat and the next


class Header(io.BytesIO):
    def number(self, size: int) -> int:
        return int.from_bytes(self.read(size), "little")

    def skip_block(self, length_size: int) -> None:
        self.seek(self.number(length_size), io.SEEK_CUR)

    def skip_formats(self) -> None:
        for _ in range(self.number(4)):
            self.skip_block(8)


def find_cpu_table(data: bytes) -> tuple[int, int, int]:
    """Returns the page size, the CPU count and the offset of the table of CPUs."""
    header = Header(data)
    if header.read(14) != b"\x17\x08\x44tracing6\0\0\x08":
        raise SystemExit("the base recording must be a 64-bit little-endian version 6 trace.dat")
    page_size = header.number(4)
    for name in (b"header_page\0", b"header_event\0"):
        header.seek(len(name), io.SEEK_CUR)
        header.skip_block(8)
    header.skip_formats()
    for _ in range(header.number(4)):
        header.seek(data.index(b"\0", header.tell()) + 1)
        header.skip_formats()
    for length_size in (4, 4, 8):  # kallsyms, printk formats, command lines
        header.skip_block(length_size)
    cpus = header.number(4)
    if header.read(10).startswith(b"options"):
        while option := header.number(2):
            if option == BUFFER:
                raise SystemExit("the base recording must have no buffer instances")
            header.skip_block(4)
        header.read(10)
    return page_size, cpus, header.tell()


@dataclass
class Cpu:
    pages: bytes
    page_size: int

    def __post_init__(self) -> None:
        self.stamps: list[int] = []  # the offsets of absolute time stamps
        self.first_ns, self.last_ns = int.from_bytes(self.pages[:8], "little"), 0
        for page in range(0, len(self.pages), self.page_size):
            self.scan(page)

    def scan(self, page: int) -> None:
        now, commit = struct.unpack_from("<QQ", self.pages, page)
        at = page + PAGE_HEADER_BYTES
        end = at + (commit & DELTA_MASK)
        while at < end:
            word = int.from_bytes(self.pages[at : at + 4], "little")
            extra = int.from_bytes(self.pages[at + 4 : at + 8], "little")
            kind, delta = word & 31, word >> 5
            if kind == TIME_STAMP:
                self.stamps.append(at)
                now = 0
            if kind in (TIME_EXTEND, TIME_STAMP):
                now += extra << DELTA_BITS | delta
                at += 8
            elif kind == PADDING and not delta:
                break
            else:
                now += delta
                at += 4 + (extra if kind in (0, PADDING) else 4 * kind)
        self.last_ns = now

    def shifted(self, by_ns: int) -> bytearray:
        out = bytearray(self.pages)
        pages = range(0, len(out), self.page_size)
        # In a stamp, the time sits above the five type bits.
        for offsets, step in ((pages, by_ns), (self.stamps, by_ns << 5)):
            for at in offsets:
                struct.pack_into("<Q", out, at, struct.unpack_from("<Q", out, at)[0] + step)
        return out


def grow(data: bytes, target: Path, megabytes: int, times: int = 1) -> None:
    """Writes `times` the whole number of repeats that comes nearest to `megabytes`."""
    page_size, count, table = find_cpu_table(data)
    spans = [struct.unpack_from("<QQ", data, table + 16 * cpu) for cpu in range(count)]
    cpus = [Cpu(data[start : start + size], page_size) for start, size in spans]
    used = [cpu for cpu in cpus if cpu.pages]
    period_ns = max(cpu.last_ns for cpu in used) - min(cpu.first_ns for cpu in used) + PAUSE_NS
    repeats = times * max(1, round(megabytes * 10**6 / sum(size for _, size in spans)))

    start = min(offset for offset, size in spans if size)
    header = bytearray(data[:start])
    for number, cpu in enumerate(cpus):
        struct.pack_into("<QQ", header, table + 16 * number, start, len(cpu.pages) * repeats)
        start += len(cpu.pages) * repeats
    with target.open("wb") as out:
        out.write(header)
        for cpu in cpus:
            for repeat in range(repeats):
                out.write(cpu.shifted(repeat * period_ns))
