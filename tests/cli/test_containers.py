"""trace.dat files from machines and versions that the recordings do not cover."""

import pytest

import trace_cmd
from agreement import assert_events_agree, assert_same_list, assert_texts_agree
from harness.tracedat import options
from harness.tracedat.container import ENCODINGS
from harness.tracedat.layout import Machine
from harness.tracedat.options import Option
from harness.tracedat.trace import Buffer, Trace
from made_up import START, TICK, as_written, ticks, times_of, varied

MACHINES = {
    "le64": Machine("little", 8, 8),
    "be64": Machine("big", 8, 8),
    "le32": Machine("little", 4, 4),
    "be32": Machine("big", 4, 4),
    "le32-on-64": Machine("little", 8, 4),
    "be32-on-64": Machine("big", 8, 4),
}
every_encoding = pytest.mark.parametrize("encoding", ENCODINGS)


def check(flameline, path, written, order="little"):
    found = flameline.events(path)
    assert_same_list(as_written(found), written)
    # Debian's trace-cmd is built without zlib.
    if b"zlib\0" not in path.read_bytes()[:32]:
        assert_events_agree(path, found, order)
        assert_texts_agree(path, found)


@every_encoding
@pytest.mark.parametrize("machine", MACHINES.values(), ids=MACHINES)
def test_byte_orders_and_word_sizes(flameline, save, machine, encoding):
    trace = Trace(machine)
    written = varied(trace)
    path = save(trace, encoding)
    check(flameline, path, written, machine.order)
    info = flameline.info(path)
    assert (info["lost_events"], info["gaps"], info["gaps_without_count"]) == (1197, 4, 1)


@every_encoding
@pytest.mark.parametrize("page_size", [8192, 65536])
def test_page_sizes(flameline, save, page_size, encoding):
    trace = Trace(page_size=page_size)
    written = varied(trace, count=3000, cpus=(1,))
    check(flameline, save(trace, encoding), written)


@pytest.mark.parametrize("encoding", ["v7", "v7-zstd"])
def test_each_instance_has_its_own_page_size(flameline, save, encoding):
    trace = Trace()
    trace.buffers |= {"wide": Buffer(65536), "middle": Buffer(8192)}
    written = varied(trace, count=3000, cpus=(0,), buffers=("", "wide", "middle"))
    check(flameline, save(trace, encoding), written)


@every_encoding
def test_sparse_cpu_numbers(flameline, save, encoding):
    trace = Trace(cpus=512)
    written = varied(trace, cpus=(3, 64, 511))
    path = save(trace, encoding)
    check(flameline, path, written)
    assert list(flameline.info(path)["events_by_cpu"]) == ["3", "64", "511"]


@every_encoding
def test_ties_go_by_buffer_then_cpu_then_recorded_order(flameline, save, encoding):
    trace = Trace()
    order = [(buffer, cpu, n) for buffer in ("", "b") for cpu in range(3) for n in range(1500)]
    for buffer, cpu, n in order:
        trace.ring(cpu, buffer).add(START, trace.layout(TICK).payload(7, {"n": n}))
    found = flameline.events(save(trace, encoding))
    assert_same_list([(e["buffer"], e["cpu"], e["fields"]["n"]) for e in found], order)


@pytest.mark.parametrize("machine", MACHINES.values(), ids=MACHINES)
def test_discarded_events_advance_the_clock_and_padding_ends_a_page(flameline, save, machine):
    trace = ticks([START], Trace(machine))
    trace.ring(0).add_discarded(START + 400, 24)
    trace.emit(START + 1000, 0, 7, TICK, n=1)
    trace.ring(0).pad_page()
    trace.emit(START + 2000, 0, 7, TICK, n=2)
    path = save(trace)
    assert times_of(flameline.events(path)) == [START, START + 1000, START + 2000]
    assert flameline.info(path)["warnings"] == []
    assert [e.time_ns for e in trace_cmd.events(path)][:2] == [START, START + 1000]


@pytest.mark.parametrize("first", [3 << 59, (3 << 59) - 50], ids=["top bits", "carry"])
def test_an_absolute_stamp_keeps_the_clocks_top_bits(flameline, save, first):
    trace = ticks([first])
    trace.ring(0).add(first + 100, trace.layout(TICK).payload(7, {}), absolute=True)
    assert times_of(flameline.events(save(trace))) == [first, first + 100]


@every_encoding
def test_a_trace_with_no_events(flameline, save, encoding):
    path = save(Trace(), encoding)
    info = flameline.info(path)
    assert (info["events"], info["first_ns"], info["last_ns"]) == (0, None, None)
    assert flameline.events(path) == flameline.tasks(path) == []


@every_encoding
def test_unknown_options_are_skipped(flameline, save, encoding):
    trace = ticks([START])
    trace.options = [Option(999, b"\xff" * 301), options.text(options.UNAME, "Linux box 6.9")]
    info = flameline.info(save(trace, encoding))
    assert (info["events"], info["files"][0]["uname"]) == (1, "Linux box 6.9")


@pytest.mark.parametrize("encoding", ["v6", "v7"])
@pytest.mark.parametrize(
    "option",
    [
        Option(options.CPUCOUNT, b"1 1\n2 2\n1204 1200\n\0"),
        Option(options.CPUCOUNT, b""),
        Option(options.TSC2NSEC, b"\1\2\3"),
        Option(options.TRACEID, b"\1"),
        Option(options.TIME_SHIFT, bytes(5)),
    ],
    ids=["gpuvis tgids", "empty CPUCOUNT", "TSC2NSEC", "TRACEID", "TIME_SHIFT"],
)
def test_an_option_of_the_wrong_size_is_ignored(flameline, save, option, encoding):
    trace = ticks([START, START + 5], cpus=(3,))
    trace.options = [option]
    path = save(trace, encoding)
    assert times_of(flameline.events(path)) == [START, START + 5]
    assert flameline.info(path)["files"][0]["cpus"] == 4
