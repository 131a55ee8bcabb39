"""The second opinion: what `trace-cmd report` says a trace.dat file holds."""

import re
import subprocess
from bisect import bisect_right
from dataclasses import dataclass
from functools import cache, cached_property

LINE = re.compile(
    r"(?: *(?P<buffer>\w+): )?.*?-(?P<pid>\d+) +\[(?P<cpu>\d+)\] *(?P<time>\d+(?:\.\d{9})?): "
    r"(?P<name>\w+): *(?P<text>.*)"
)
DROPPED = re.compile(r" *(?:(?P<buffer>\w+): )?CPU:\d+ \[(?:(?P<count>\d+) )?EVENTS DROPPED\]")
FIELD = re.compile(r"field:([^;]*?)(\w+)(\[[^;]*\])?;\toffset:\d+;\tsize:(\d+);\tsigned:(\d);")


def run(path, *arguments):
    command = ["trace-cmd", *arguments, "-i", path]
    done = subprocess.run(command, capture_output=True, timeout=120, check=True)
    return done.stdout.decode(errors="replace")


def clean(text):
    """Decoders differ in how many U+FFFD they make of one broken character."""
    return re.sub("\ufffd+", "\ufffd", text).strip()


@dataclass(frozen=True)
class Field:
    name: str
    is_string: bool
    is_array: bool
    size: int
    signed: bool

    def wrap(self, number):
        number %= 1 << 8 * self.size
        negative = self.signed and number >> 8 * self.size - 1
        return number - (1 << 8 * self.size) if negative else number


@dataclass
class Event:
    time_ns: int
    cpu: int
    pid: int
    name: str
    buffer: str
    lost_before: int | None  # 0 with no gap; None for a gap of unknown size
    text: str
    declared: list[Field]

    @cached_property
    def printed(self):
        """Each field as `report -R` prints it."""
        pattern = " ".join(f"{field.name}=(.*)" for field in self.declared)
        values = re.fullmatch(pattern, self.text, re.DOTALL).groups()
        return {field.name: value for field, value in zip(self.declared, values, strict=True)}

    def number(self, name):
        return int(self.printed[name], 16 if self.printed[name].startswith("0x") else 10)

    def bytes(self, name):
        return bytes.fromhex(self.printed[name].removeprefix("ARRAY[")[:-1].replace(",", ""))

    def string(self, name):
        """A string with a byte that is not printable ASCII, even after its end, prints as bytes."""
        if self.printed[name].startswith("ARRAY["):
            return clean(self.bytes(name).split(b"\0")[0].decode(errors="replace"))
        return clean(self.printed[name])


def declared_fields(path):
    formats = {}
    dump = run(path, "dump", "--ftrace-events", "--events")
    for block in re.split(r"^name: ", dump, flags=re.MULTILINE)[1:]:
        fields = []
        for c_type, name, count, size, signed in FIELD.findall(block):
            is_array = bool(count) or "_loc " in c_type
            is_string = is_array and "char" in c_type.split("[")[0].split()
            if not name.startswith("common_"):
                fields.append(Field(name, is_string, is_array, int(size), signed == "1"))
        formats[block.split()[0]] = fields
    return formats


@cache
def events(path, mode="-R"):
    """With `-R` an event's text is its raw fields; with `-N`, its print format's output."""
    formats, found, lost, buffer = declared_fields(path), [], 0, None
    for line in run(path, "report", "-t", mode).removesuffix("\n").split("\n"):
        if gap := DROPPED.fullmatch(line):
            # The buffer's name is printed before the gap's line, and not again for the event.
            lost, buffer = gap["count"] and int(gap["count"]), gap["buffer"]
        elif parts := LINE.fullmatch(line):
            where = int(parts["time"].replace(".", "")), int(parts["cpu"]), int(parts["pid"])
            name, buffer = parts["name"], parts["buffer"] or buffer or ""
            found.append(Event(*where, name, buffer, lost, parts["text"], formats[name]))
            lost, buffer = 0, None
        elif found:
            found[-1].text += "\n" + line
    return found


@cache
def symbols(path):
    lines = re.findall(r"^([0-9a-f]{16}) (\S+)", run(path, "report", "-f"), re.MULTILINE)
    return sorted((int(address, 16), name) for address, name in lines)


def symbols_at(path, address):
    """Every name of the kernel function around `address`."""
    table = symbols(path)
    end = bisect_right(table, address, key=lambda symbol: symbol[0])
    return {name for start, name in table[max(end - 8, 0) : end] if start == table[end - 1][0]}
