"""Cut-off, damaged and foreign files: a warning or one clear line, and never a crash or hang."""

import gzip
import json
import random
import re

import pytest

from harness.tracedat.container import ENCODINGS, encode
from harness.tracedat.trace import Trace
from made_up import START, as_written, ticks, varied

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def assert_refused(flameline, path, with_offset=True):
    done = flameline.run("info", path, status=1, timeout=20)
    assert done.stdout == ""
    [line] = done.stderr.splitlines()
    assert str(path) in line
    cause = line.split(str(path))[1]
    assert len(re.findall("[a-z]+", cause)) >= 3, line
    assert not with_offset or re.search(r"offset \d+", cause), line
    return cause


def assert_survives(flameline, path):
    """Either the file is refused in one line, or all three commands give valid output."""
    done = flameline.run("info", path, "--json", status=None, timeout=20)
    if done.returncode:
        assert_refused(flameline, path)
        return None
    info = json.loads(done.stdout)
    assert len(flameline.events(path, timeout=20)) == info["events"]
    assert all(row["running_ns"] >= 0 for row in flameline.tasks(path, timeout=20))
    return info


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("kept", [0.5, 0.8, 0.95])
def test_a_cut_off_file_shows_what_is_readable(flameline, save, encoding, kept):
    """In version 7 the table of CPUs follows the data, so it is lost with any cut."""
    trace = Trace()
    written = varied(trace, count=6000, buffers=("",), cpus=(0, 1, 2))
    data = encode(trace, encoding)
    done = flameline.run("events", save(data[: int(len(data) * kept)]), "--json")
    found = as_written(json.loads(line) for line in done.stdout.splitlines())
    assert re.search("cut|truncated", done.stderr)
    assert len(written) * (kept - 0.2) < len(found) < len(written)
    whole = {event[0]: event for event in written}
    # The count of lost events sits at the end of its page, so the last one may be cut away.
    changed = [event for event in found if event != whole[event[0]]]
    assert changed in ([], *([(*whole[e[0]][:5], None, whole[e[0]][6])] for e in changed))


def test_a_cut_off_recording_shows_what_is_readable(flameline, fixtures, save):
    path = fixtures / "sched.dat"
    info = flameline.info(save(path.read_bytes()[:-40_000]))
    assert 10_000 < info["events"] < flameline.count(path)
    assert info["warnings"]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_cut_anywhere_is_refused_or_warned_of(flameline, save, encoding):
    data = encode(ticks(range(START, START + 900), cpus=(0, 1)), encoding)
    for size in [*range(1, 48, 3), *range(48, 1100, 67), *range(1100, len(data), len(data) // 9)]:
        info = assert_survives(flameline, save(data[:size]))
        assert info is None or info["warnings"] or info["events"] == 1800, size


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\x7fELF\2\1\1" + bytes(200),
        b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
        b"Dear reader,\nthis is not a trace.\n",
        bytes(100_000),
        random.Random(0).randbytes(100_000),
        gzip.compress(b"not a trace either", mtime=0),
    ],
    ids=["empty", "ELF", "PNG", "prose", "zeros", "noise", "gzip"],
)
def test_a_foreign_file_is_refused(flameline, save, content):
    assert_refused(flameline, save(content), with_offset=bool(content))


def test_a_missing_file_and_a_folder_are_refused(flameline, tmp_path):
    assert "No such file" in assert_refused(flameline, tmp_path / "absent.dat", with_offset=False)
    assert "folder" in assert_refused(flameline, tmp_path, with_offset=False)


@pytest.mark.parametrize(
    ("encoding", "offset", "replacement", "cause"),
    [
        ("v6", 10, b"9", "version"),
        ("v6", 12, b"\7", "order|endian"),
        ("v6", 14, bytes(4), "page size"),
        ("v6", 14, b"\xff" * 4, "page size"),
        ("v6", 18, b"x", "header_page"),
        ("v6", 30, b"\xff" * 8, "page header"),
        ("v7-zstd", 18, b"lzma", "lzma"),
    ],
)
def test_a_damaged_header_names_its_cause(flameline, save, encoding, offset, replacement, cause):
    data = bytearray(encode(ticks([START]), encoding))
    data[offset : offset + len(replacement)] = replacement
    assert re.search(cause, assert_refused(flameline, save(data)))


def test_a_section_that_claims_four_gigabytes_is_refused(flameline, save):
    data = bytearray(encode(ticks([START]), "v7-zstd"))
    first_frame = data.index(ZSTD_MAGIC)
    data[first_frame - 4 : first_frame] = b"\xff" * 4
    assert_refused(flameline, save(data))


def test_a_bad_offset_to_the_options_loses_no_events(flameline, save):
    data = bytearray(encode(ticks([START, START + 1]), "v7"))
    data[24:32] = b"\xff" * 8
    info = flameline.info(save(data))
    assert (info["events"], bool(info["warnings"])) == (2, True)


def test_a_cycle_of_option_sections_is_refused(flameline, save):
    assert "cycle" in assert_refused(flameline, save(ticks([START]), options_cycle=True))


def test_a_damaged_page_costs_only_that_page(flameline, save):
    data = bytearray(encode(ticks(range(START, START + 2000)), "v6"))
    data[2 * 4096 + 8 : 2 * 4096 + 12] = (100_000).to_bytes(4, "little")
    path = save(data)
    info, numbers = flameline.info(path), {e["fields"]["n"] for e in flameline.events(path)}
    assert numbers >= {*range(250), *range(512, 2000)}
    assert any(re.search(r"offset \d+", warning) for warning in info["warnings"])


def test_a_damaged_chunk_costs_only_that_chunk(flameline, save):
    data = bytearray(encode(ticks(range(START, START + 9000)), "v7-zstd"))
    frames = [match.start() for match in re.finditer(re.escape(ZSTD_MAGIC), data)]
    data[frames[-4] : frames[-4] + 4] = bytes(4)  # the last frame is the strings section
    path = save(data)
    info, numbers = flameline.info(path), {e["fields"]["n"] for e in flameline.events(path)}
    assert numbers >= {*range(2500), *range(5200, 9000)}
    assert info["events"] < 9000
    assert info["gaps_without_count"] == 1
    assert info["warnings"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("seed", range(4))
def test_corruption_never_crashes_or_hangs(flameline, save, encoding, seed):
    trace = Trace()
    varied(trace, count=160, cpus=(0, 1))
    original, rng = encode(trace, encoding), random.Random(seed)
    # Aim at what is read, rather than at the filling between pages.
    targets = [at for at in range(len(original) - 8) if len(set(original[at : at + 8])) > 2]
    for _ in range(15):
        data = bytearray(original)
        for _ in range(rng.choice([1, 2, 8])):
            at = rng.choice(rng.choice([targets, targets[:2500], targets[-300:]]))
            junk = rng.choice([rng.randbytes(1), rng.randbytes(4), b"\xff" * 8, bytes(4), b"%"])
            data[at : at + len(junk)] = junk
        assert_survives(flameline, save(data))


@pytest.mark.parametrize("seed", range(4))
def test_corrupt_recordings_never_crash_or_hang(flameline, fixtures, save, seed):
    original, rng = (fixtures / "names.dat").read_bytes(), random.Random(seed)
    for _ in range(5):
        data = bytearray(original)
        for _ in range(4):
            data[rng.randrange(-25_000, 5000)] ^= 1 << rng.randrange(8)
        assert_survives(flameline, save(data))


@pytest.mark.parametrize("packed", [False, True], ids=["plain", "gzip"])
def test_content_decides_the_format_in_a_file_or_on_stdin(flameline, fixtures, tmp_path, packed):
    data = (fixtures / "markers.dat").read_bytes()
    data = gzip.compress(data) if packed else data
    (tmp_path / "notes.txt").write_bytes(data)
    expected = flameline.events(fixtures / "markers.dat")
    assert flameline.events(tmp_path / "notes.txt") == expected
    assert flameline.events("-", stdin=data) == expected


def test_a_cut_off_gzip_shows_what_is_readable(flameline, save):
    data = gzip.compress(encode(ticks(range(START, START + 20_000)), "v6"))
    info = flameline.info(save(data[: len(data) // 2]))
    assert 5000 < info["events"] < 20_000
    assert info["warnings"]
