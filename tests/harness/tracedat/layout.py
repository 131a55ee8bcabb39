"""Lays out an event's C fields as a given kernel would: its format text and its payloads."""

import re
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

Value = int | str | bytes | Sequence[int]


@dataclass(frozen=True)
class Machine:
    order: Literal["little", "big"] = "little"
    kernel_long: int = 8
    user_long: int = 8

    def pack(self, layout: str, *values: int) -> bytes:
        return struct.pack(("<" if self.order == "little" else ">") + layout, *values)

    def integer(self, value: int, size: int) -> bytes:
        return (value % (1 << 8 * size)).to_bytes(size, self.order)


@dataclass(frozen=True)
class EventType:
    """`fields` are C declarations, each ended or separated by a semicolon."""

    name: str
    fields: str
    print_fmt: str


COMMON_FIELDS = (
    "unsigned short common_type; unsigned char common_flags;"
    "unsigned char common_preempt_count; int common_pid"
)
SIZES = {"char": 1, "short": 2, "int": 4, "pid_t": 4} | {
    f"{sign}{bits}": bits // 8 for sign in "us" for bits in (8, 16, 32, 64)
}
DECLARATION = re.compile(
    r"(?:(?P<place>__data_loc|__rel_loc) )?(?P<type>.+?)(?:\[\])? (?P<name>\w+)"
    r"(?:\[(?P<count>\d*)\])?"
)


class Field:
    def __init__(self, declaration: str, after: int, machine: Machine) -> None:
        parts = DECLARATION.fullmatch(declaration)
        if not parts:
            raise ValueError(f"not a field: {declaration}")
        c_type = parts["type"]
        self.declaration, self.name, self.place = declaration, parts["name"], parts["place"]
        self.is_tail = parts["count"] == ""
        self.signed = not c_type.startswith("u") and not c_type.endswith("*")
        is_word = c_type.endswith(("long", "*"))
        self.element = machine.kernel_long if is_word else SIZES[c_type.split()[-1]]
        alignment = 4 if self.place else self.element
        self.offset = after + -after % alignment
        self.size = 0 if self.is_tail else alignment * int(parts["count"] or 1)

    def encode(self, value: Value, machine: Machine) -> bytes:
        if isinstance(value, int):
            return machine.integer(value, self.element)
        if isinstance(value, str):
            return value.encode() + b"\0"
        if isinstance(value, bytes):
            return value
        return b"".join(machine.integer(element, self.element) for element in value)

    def describe(self) -> str:
        place = f"offset:{self.offset};\tsize:{self.size};\tsigned:{self.signed:d};"
        return f"\tfield:{self.declaration};\t{place}\n"


class Layout:
    """An event type on one machine, under one id."""

    def __init__(self, event: EventType, type_id: int, machine: Machine) -> None:
        self.event, self.type_id, self.machine = event, type_id, machine
        self.system, self.name = event.name.split("/")
        fields = []
        self.size = 0
        for declaration in f"{COMMON_FIELDS};{event.fields}".rstrip("; ").split(";"):
            fields.append(Field(declaration.strip(), self.size, machine))
            self.size = fields[-1].offset + fields[-1].size
        self.common, self.own = fields[:4], fields[4:]

    def format_text(self) -> bytes:
        common, own = ("".join(f.describe() for f in part) for part in (self.common, self.own))
        head = f"name: {self.name}\nID: {self.type_id}\nformat:\n"
        return f"{head}{common}\n{own}\nprint fmt: {self.event.print_fmt}\n".encode()

    def payload(self, pid: int, values: Mapping[str, Value], flags: int = 0) -> bytes:
        """A field without a value is zero."""
        out = bytearray(self.machine.pack("HBBi", self.type_id, flags, 0, pid))
        out += bytes(self.size - len(out))
        for field in self.own:
            data = field.encode(values.get(field.name, b""), self.machine)
            if field.is_tail:
                out += data
                continue
            if field.place:
                origin = field.offset + 4 if field.place == "__rel_loc" else 0
                location = len(data) << 16 | len(out) - origin
                out += data
                data = self.machine.pack("I", location)
            data = data[: field.size]
            out[field.offset : field.offset + len(data)] = data
        return bytes(out + bytes(-len(out) % 4))
