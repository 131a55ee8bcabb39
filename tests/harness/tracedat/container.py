"""Puts a Trace into a version 6 or version 7 file."""

import zlib
from collections.abc import Callable, Sequence

import zstandard

from harness.tracedat import options
from harness.tracedat.options import Option
from harness.tracedat.trace import Buffer, Trace

COMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    "zlib": zlib.compress,
    "zstd": zstandard.compress,
}
ENCODINGS = ("v6", "v7", "v7-zlib", "v7-zstd")
OPTIONS_SECTION, STRINGS_SECTION, FIRST_METADATA_SECTION = 0, 15, 16
SECTION_HEADER_BYTES = 16
PAGES_PER_CHUNK = 10


class _File:
    def __init__(self, trace: Trace, version: int) -> None:
        self.trace, self.pack = trace, trace.machine.pack
        self.out = bytearray(b"\x17\x08\x44tracing%d\0" % version)
        self.out += bytes([trace.machine.order == "big", trace.machine.user_long])
        self.out += self.pack("I", trace.page_size)
        self.clocks = f"[{trace.clock}] other\n"

    def align(self, page_size: int) -> None:
        self.out += bytes(-len(self.out) % page_size)

    def patch(self, offset: int, *values: int) -> None:
        self.out[offset : offset + 8 * len(values)] = self.pack(f"{len(values)}Q", *values)

    def add_options(self, listed: Sequence[Option]) -> None:
        for option in listed:
            self.out += option.encode(self.trace.machine)


class _Version6(_File):
    def __init__(self, trace: Trace) -> None:
        super().__init__(trace, 6)
        self.out += b"".join(trace.metadata()) + self.pack("I", trace.cpus) + b"options  \0"
        clock = options.text(options.TRACECLOCK, self.clocks)
        self.add_options([clock, *trace.options, *trace.late_options])
        links = {}
        for name in filter(None, trace.buffers):
            links[name] = len(self.out) + 6
            self.add_options([Option(options.BUFFER, bytes(8) + name.encode() + b"\0")])
        self.out += self.pack("H", options.DONE)
        for name, buffer in trace.buffers.items():
            if name:
                self.patch(links[name], len(self.out))
            self.add_buffer(buffer)

    def add_buffer(self, buffer: Buffer) -> None:
        self.out += b"flyrecord\0"
        table = len(self.out)
        self.out += bytes(16 * self.trace.cpus)
        self.out += self.pack("Q", len(self.clocks)) + self.clocks.encode()
        self.align(buffer.page_size)
        for cpu in range(self.trace.cpus):
            pages = buffer.rings[cpu].pages() if cpu in buffer.rings else b""
            self.patch(table + 16 * cpu, len(self.out), len(pages))
            self.out += pages


class _Version7(_File):
    def __init__(self, trace: Trace, compression: str, options_cycle: bool) -> None:
        super().__init__(trace, 7)
        self.compress = COMPRESSORS.get(compression)
        self.out += compression.encode() + (b"\x001.0\0" if self.compress else b"\0\0")
        self.link = len(self.out)
        self.out += bytes(8)

        early = [
            options.text(options.TRACECLOCK, self.clocks),
            Option(options.CPUCOUNT, self.pack("I", trace.cpus)),
        ]
        for section, data in enumerate(trace.metadata(), FIRST_METADATA_SECTION):
            early.append(Option(section, self.pack("Q", len(self.out))))
            self.add_section(section, data)
        first_options = len(self.out)
        self.add_options_section([*early, *trace.options])
        self.add_options_section([self.add_buffer(*item) for item in trace.buffers.items()])
        if trace.late_options:
            self.add_options_section(trace.late_options)
        if options_cycle:
            self.patch(self.link, first_options)
        self.add_section(STRINGS_SECTION, b"section\0")

    def block(self, data: bytes) -> bytes:
        assert self.compress
        packed = self.compress(data)
        return self.pack("II", len(packed), len(data)) + packed

    def add_section(self, section: int, data: bytes) -> None:
        data = self.block(data) if self.compress else data
        self.out += self.pack("HHIQ", section, bool(self.compress), 0, len(data)) + data

    def add_options_section(self, listed: Sequence[Option]) -> None:
        start = len(self.out)
        self.patch(self.link, start)
        self.out += self.pack("HHIQ", OPTIONS_SECTION, 0, 0, 0)
        self.add_options([*listed, Option(options.DONE, bytes(8))])
        self.link = len(self.out) - 8
        self.end_section(start)

    def end_section(self, start: int) -> None:
        self.patch(start + 8, len(self.out) - start - SECTION_HEADER_BYTES)

    def add_buffer(self, name: str, buffer: Buffer) -> Option:
        start = len(self.out)
        self.out += self.pack("HHIQ", options.BUFFER, bool(self.compress), 0, 0)
        option = self.pack("Q", start) + f"{name}\0{self.trace.clock}\0".encode()
        option += self.pack("II", buffer.page_size, len(buffer.rings))
        for cpu, ring in sorted(buffer.rings.items()):
            self.align(buffer.page_size)
            offset, data = len(self.out), ring.pages()
            if self.compress:
                step = PAGES_PER_CHUNK * buffer.page_size
                chunks = [self.block(data[at : at + step]) for at in range(0, len(data), step)]
                # Like trace-cmd before 3.2, leave the count out of the stated size.
                self.out += self.pack("I", len(chunks))
                data = b"".join(chunks)
            option += self.pack("IQQ", cpu, offset, len(data))
            self.out += data
        self.end_section(start)
        return Option(options.BUFFER, option)


def encode(trace: Trace, encoding: str = "v7", options_cycle: bool = False) -> bytes:
    """`options_cycle` makes the last options section of version 7 lead back to the first."""
    if encoding not in ENCODINGS:
        raise ValueError(f"{encoding} is not one of {ENCODINGS}")
    if encoding == "v6":
        return bytes(_Version6(trace).out)
    return bytes(_Version7(trace, encoding[3:] or "none", options_cycle).out)
