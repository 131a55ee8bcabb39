"""Compares flameline's events with trace-cmd's, one by one."""

import re

import trace_cmd
from trace_cmd import clean


def place(event):
    """What identifies one of flameline's events, to compare with `reference_place`."""
    name = event["name"].split("/")[-1]
    lost = event.get("lost_before", 0)
    return int(event["time_ns"]), event["cpu"], event["pid"], name, event["buffer"], lost


def reference_place(event):
    return event.time_ns, event.cpu, event.pid, event.name, event.buffer, event.lost_before


def assert_same_list(found, expected):
    """Reports the first difference, where pytest would diff thousands of items."""
    for row, (ours, theirs) in enumerate(zip(found, expected, strict=False)):
        assert ours == theirs, f"row {row}: {ours} is not {theirs}"
    assert len(found) == len(expected)


def number_agrees(path, field, value, printed):
    """`report -R` borrows each field's conversion from the print format: %d, %x or %ps."""
    if isinstance(value, str):
        value = field.wrap(int(value, 16))
    if not re.fullmatch(r"-?(0x)?[0-9a-f]+|\(nil\)", printed):
        return printed.split("+")[0] in trace_cmd.symbols_at(path, value % 2**64)
    printed = printed.replace("(nil)", "0")
    bases = (10, 16) if re.fullmatch(r"-?\d+", printed) else (16,)
    return any(value == field.wrap(int(printed, base)) for base in bases)


def array_agrees(reference, field, values, order):
    data = reference.bytes(field.name)
    # A stack is declared with eight frames, which trace-cmd prints whatever its real depth.
    is_stack = reference.name == "kernel_stack"
    size = 8 if is_stack else len(data) // max(len(values), 1)
    numbers = (int(value, 16) if isinstance(value, str) else value for value in values)
    ours = b"".join((number % 256**size).to_bytes(size, order) for number in numbers)
    if is_stack:
        return len(values) > 0 and ours[: len(data)] == data[: len(ours)]
    return ours == data


def assert_events_agree(path, events, order="little"):
    expected = trace_cmd.events(path)
    assert expected
    assert_same_list([place(e) for e in events], [reference_place(e) for e in expected])
    for event, reference in zip(events, expected, strict=True):
        assert list(event["fields"]) == list(reference.printed), event
        for field in reference.declared:
            value = event["fields"][field.name]
            if field.is_string:
                agrees = clean(value) == reference.string(field.name)
            elif field.is_array:
                agrees = array_agrees(reference, field, value, order)
            else:
                agrees = number_agrees(path, field, value, reference.printed[field.name])
            assert agrees, f"{field.name}: {event} is not {reference.text}"


def assert_texts_agree(path, events):
    expected = trace_cmd.events(path, "-N")
    assert expected
    ours, theirs = [clean(e["text"]) for e in events], [clean(e.text) for e in expected]
    for row, reference in enumerate(expected):
        if reference.name == "kernel_stack":
            # flameline prints every frame, with its address; trace-cmd prints eight names.
            depth = min(trace_cmd.events(path)[row].number("size"), 8)
            ours[row] = re.findall(r"=> (\w[\w.]*)", ours[row])[:8]
            theirs[row] = re.findall(r"=> (\w[\w.]*)", theirs[row])[:depth]
    assert_same_list(ours, theirs)
