"""The options of a trace.dat file."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.tracedat.layout import Machine

DONE, DATE, BUFFER, TRACECLOCK, UNAME, OFFSET, CPUCOUNT = 0, 1, 3, 4, 5, 7, 8
TRACEID, TIME_SHIFT, TSC2NSEC = 11, 12, 14


class Option(NamedTuple):
    id: int
    data: bytes

    def encode(self, machine: Machine) -> bytes:
        return machine.pack("HI", self.id, len(self.data)) + self.data


class Sample(NamedTuple):
    """One measurement of a guest CPU's clock against the host's."""

    time: int
    offset: int
    scaling: int = 1
    fraction_bits: int = 0


def text(option_id: int, value: str) -> Option:
    return Option(option_id, value.encode() + b"\0")


def tsc2nsec(machine: Machine, mult: int, shift: int, offset: int = 0) -> Option:
    return Option(TSC2NSEC, machine.pack("IIQ", mult, shift, offset))


def time_shift(machine: Machine, cpus: Sequence[Sequence[Sample]], interpolate: bool) -> Option:
    """Fraction bits are left out when all are zero, as older versions of trace-cmd do."""
    data = machine.pack("QII", 0x1234, interpolate, len(cpus))
    for samples in cpus:
        data += machine.pack("I", len(samples))
        for column in range(3):
            data += machine.pack(f"{len(samples)}q", *(sample[column] for sample in samples))
    fractions = [sample.fraction_bits for samples in cpus for sample in samples]
    if any(fractions):
        data += machine.pack(f"{len(fractions)}q", *fractions)
    return Option(TIME_SHIFT, data)
