"""A recording being made up: event types, buffers, names and options, in no container yet."""

from collections import defaultdict
from dataclasses import dataclass, field

from harness.tracedat import events
from harness.tracedat.layout import EventType, Layout, Machine, Value
from harness.tracedat.options import Option
from harness.tracedat.ring import Ring

HEADER_EVENT = b"""# compressed entry header
\ttype_len    :    5 bits
\ttime_delta  :   27 bits
\tarray       :   32 bits

\tpadding     : type == 29
\ttime_extend : type == 30
\ttime_stamp : type == 31
\tdata max type_len  == 28
"""


@dataclass
class Buffer:
    page_size: int
    rings: dict[int, Ring] = field(default_factory=dict)


class Trace:
    def __init__(self, machine: Machine | None = None, page_size: int = 4096, cpus: int = 4):
        self.machine = machine or Machine()
        self.page_size, self.cpus, self.clock = page_size, cpus, "local"
        self.buffers = {"": Buffer(page_size)}
        self.names: dict[int, str] = {}
        self.symbols: dict[int, str] = {}
        self.printk_formats: dict[int, str] = {}
        self.options: list[Option] = []
        self.late_options: list[Option] = []  # in version 7, these follow the data
        self.switch_type = events.SWITCH
        self._layouts: dict[EventType, Layout] = {}

    def ring(self, cpu: int, buffer: str = "") -> Ring:
        instance = self.buffers.setdefault(buffer, Buffer(self.page_size))
        if cpu not in instance.rings:
            instance.rings[cpu] = Ring(self.machine, instance.page_size)
        return instance.rings[cpu]

    def layout(self, event: EventType) -> Layout:
        if event not in self._layouts:
            self._layouts[event] = Layout(event, 300 + len(self._layouts), self.machine)
        return self._layouts[event]

    def emit(
        self, time: int, cpu: int, pid: int, event: EventType, flags: int = 0, /, **values: Value
    ) -> None:
        """Adds an event to the top buffer. Each CPU's events must come in time order."""
        self.ring(cpu).add(time, self.layout(event).payload(pid, values, flags))

    def _comm(self, pid: int, cpu: int) -> str:
        return self.names[pid] if pid else f"swapper/{cpu}"

    def switch(self, time: int, cpu: int, prev: int, state: int, to: int, prio: int = 120) -> None:
        values: dict[str, Value] = {
            "prev_comm": self._comm(prev, cpu),
            "prev_pid": prev,
            "prev_prio": 120,
            "prev_state": state,
            "next_comm": self._comm(to, cpu),
            "next_pid": to,
            "next_prio": prio,
        }
        self.emit(time, cpu, prev, self.switch_type, **values)

    def wake(self, time: int, cpu: int, waker: int, pid: int, target: int, flags: int = 0) -> None:
        comm = self.names[pid]
        self.emit(
            time, cpu, waker, events.WAKEUP, flags, comm=comm, pid=pid, prio=120, target_cpu=target
        )

    def _sized(self, size_code: str, data: bytes) -> bytes:
        return self.machine.pack(size_code, len(data)) + data

    def _formats(self, layouts: list[Layout]) -> bytes:
        texts = (self._sized("Q", layout.format_text()) for layout in layouts)
        return self.machine.pack("I", len(layouts)) + b"".join(texts)

    def _header_info(self) -> bytes:
        word = self.machine.kernel_long
        page = (
            "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
            f"\tfield: local_t commit;\toffset:8;\tsize:{word};\tsigned:1;\n"
            "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
            f"\tfield: char data;\toffset:{8 + word};\t"
            f"size:{self.page_size - 8 - word};\tsigned:1;\n"
        )
        header_page = b"header_page\0" + self._sized("Q", page.encode())
        return header_page + b"header_event\0" + self._sized("Q", HEADER_EVENT)

    def metadata(self) -> list[bytes]:
        """The six parts that both versions hold, in the order of version 6."""
        systems: dict[str, list[Layout]] = defaultdict(list)
        for layout in self._layouts.values():
            systems[layout.system].append(layout)
        ftrace = self._formats(systems.pop("ftrace", []))
        others = self.machine.pack("I", len(systems))
        for system, layouts in systems.items():
            others += system.encode() + b"\0" + self._formats(layouts)
        digits = 2 * self.machine.kernel_long
        symbols = "".join(f"{at:0{digits}x} T {name}\n" for at, name in self.symbols.items())
        printk = "".join(f'{at:#x} : "{text}"\n' for at, text in self.printk_formats.items())
        names = "".join(f"{pid} {name}\n" for pid, name in self.names.items())
        return [
            self._header_info(),
            ftrace,
            others,
            self._sized("I", symbols.encode()),
            self._sized("I", printk.encode()),
            self._sized("Q", names.encode()),
        ]
