"""Clocks, and the options that correct time stamps."""

import pytest

import trace_cmd
from harness.tracedat import options
from harness.tracedat.layout import Machine
from harness.tracedat.options import DATE, OFFSET, Sample
from harness.tracedat.trace import Trace
from made_up import START, ticks, times_of

TIMES = [START + 333_333_337 * step for step in range(12)]
SAMPLES = [
    Sample(START + 10**9, 5000),
    Sample(START + 2 * 10**9, -70_001),
    Sample(START + 3 * 10**9, 12_345),
]


def shifted(time, samples, interpolate):
    pair = min(max(sum(s.time <= time for s in samples) - 1, 0), len(samples) - 2)
    low, high = samples[pair : pair + 2]
    span, correction = high.time - low.time, low.offset
    if interpolate:
        rise = (time - low.time) * (high.offset - low.offset) + span // 2
        correction += abs(rise) // span * (1 if rise > 0 else -1)
    return (time * low.scaling >> low.fraction_bits) + correction


# Each case makes its options for a machine, and says what they do to a time.
CASES = {
    "offset": (lambda m: [options.text(OFFSET, "1234")], lambda t: t + 1234),
    "negative offset": (lambda m: [options.text(OFFSET, "-1234")], lambda t: t - 1234),
    "date is in microseconds": (
        lambda m: [options.text(DATE, "0x5f5e1005f5e10")],
        lambda t: t + 0x5F5E1005F5E10 * 1000,
    ),
    "offsets add up": (
        lambda m: [options.text(*o) for o in [(OFFSET, "0x10"), (DATE, "2"), (OFFSET, "5")]],
        lambda t: t + 2021,
    ),
    "tsc2nsec": (
        lambda m: [options.tsc2nsec(m, 1_932_735_283, 31, offset=999)],
        lambda t: t * 1_932_735_283 >> 31,
    ),
    "one shift sample is not scaled": (
        lambda m: [options.time_shift(m, [[Sample(START, -400, scaling=3)]], False)],
        lambda t: t - 400,
    ),
    "stepped shift": (
        lambda m: [options.time_shift(m, [SAMPLES], False)],
        lambda t: shifted(t, SAMPLES, False),
    ),
    "interpolated shift": (
        lambda m: [options.time_shift(m, [SAMPLES], True)],
        lambda t: shifted(t, SAMPLES, True),
    ),
    "unsorted shift samples": (
        lambda m: [options.time_shift(m, [[*SAMPLES[::-1], SAMPLES[1]]], True)],
        lambda t: shifted(t, SAMPLES, True),
    ),
    "shift, then tsc2nsec, then offset": (
        lambda m: [
            options.text(OFFSET, "77"),
            options.tsc2nsec(m, 3, 2),
            options.time_shift(m, [SAMPLES], True),
        ],
        lambda t: (shifted(t, SAMPLES, True) * 3 >> 2) + 77,
    ),
}


@pytest.mark.parametrize("where", ["v6", "v7", "v7 late", "v7 big-endian"])
@pytest.mark.parametrize("case", CASES)
def test_time_options(flameline, save, case, where):
    make, correct = CASES[case]
    trace = ticks(TIMES, Trace(Machine("big" if "big" in where else "little"), cpus=1))
    (trace.late_options if "late" in where else trace.options).extend(make(trace.machine))
    path, expected = save(trace, where[:2]), [correct(time) for time in TIMES]
    assert times_of(flameline.events(path)) == expected
    assert [event.time_ns for event in trace_cmd.events(path)] == expected


def test_a_shift_is_per_cpu_and_leaves_other_cpus_alone(flameline, save):
    trace = ticks([START], cpus=(0, 1, 2))
    trace.options = [options.time_shift(trace.machine, [[Sample(0, 50)], [Sample(0, -9)]], False)]
    found = [(e["cpu"], int(e["time_ns"])) for e in flameline.events(save(trace))]
    assert found == [(1, START - 9), (2, START), (0, START + 50)]


def test_a_scaling_ratio_with_48_fraction_bits_does_not_overflow(flameline, save):
    """trace-cmd multiplies in 64 bits, so it has no opinion here."""
    samples = [sample._replace(scaling=3 << 47, fraction_bits=48) for sample in SAMPLES]
    trace = ticks(TIMES)
    trace.options = [options.time_shift(trace.machine, [samples], False)]
    assert times_of(flameline.events(save(trace))) == [shifted(t, samples, False) for t in TIMES]


@pytest.mark.parametrize("encoding", ["v6", "v7"])
@pytest.mark.parametrize(
    ("clock", "is_ns"),
    [(clock, True) for clock in ("local", "global", "mono", "mono_raw", "boot", "tai", "perf")]
    + [(clock, False) for clock in ("counter", "uptime", "x86-tsc")],
)
def test_clocks_that_do_not_count_nanoseconds_say_so(flameline, save, clock, is_ns, encoding):
    trace = ticks([START])
    trace.clock = clock
    info = flameline.info(save(trace, encoding))
    assert (info["files"][0]["clock"], info["files"][0]["clock_is_ns"]) == (clock, is_ns)
    assert info["first_ns"] == str(START)
