"""Altered bytes: in stored work they cost one member, and in a result they never go unnoticed."""

import random
import shutil
import subprocess
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import datasets_of
from test_resuming import PARTICLES, assert_as_if_uninterrupted, finished_seconds

SWEEP = PARTICLES + "sweep = { beta = [1, 2, 3, 4, 5] }\n"


def flip(path, offset, bit=0):
    with path.open("r+b") as file:
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ (1 << bit)]))


def damage_log(gaussgap, pattern, share):
    (log,) = gaussgap.folder.glob(f"out.h5.work/{pattern}")
    flip(log, int(share * log.stat().st_size))
    return log.name


def changed(before, after):
    return [member for member in before if before[member] != after[member]]


@pytest.mark.parametrize(
    ("pattern", "share", "ranks", "recomputed"),
    [
        ("members-*", 0, 1, ["0"]),
        ("members-*", 0.3, 1, ["1"]),
        ("members-*", 0.99, 1, ["4"]),
        ("fields-*", 0.5, 2, ["2"]),
        ("case.log", 0.1, 1, []),
    ],
)
def test_a_damaged_frame_costs_only_its_member(gaussgap, pattern, share, ranks, recomputed):
    command = ("run", gaussgap.case(SWEEP), "-o", "out.h5")
    gaussgap(*command, "--shard", "0/1")
    before = finished_seconds(gaussgap)
    name = damage_log(gaussgap, pattern, share)
    log = gaussgap(*command, ranks=ranks).stderr
    assert log.count(f"{name} is damaged") == len(recomputed)
    assert changed(before, finished_seconds(gaussgap)) == recomputed
    assert_as_if_uninterrupted(gaussgap, SWEEP)


def test_a_merge_hands_a_damaged_member_back_to_its_shard(gaussgap):
    command = ("run", gaussgap.case(SWEEP), "-o", "out.h5", "--shard", "0/1")
    gaussgap(*command)
    before = finished_seconds(gaussgap)
    damage_log(gaussgap, "fields-*", 0.7)
    merge = gaussgap("merge", "out.h5", status=3)
    assert "Member 3 has to be computed again" in merge.stderr and "1 pending" in merge.stdout
    gaussgap(*command)
    gaussgap("merge", "out.h5")
    assert changed(before, finished_seconds(gaussgap)) == ["3"]
    assert_as_if_uninterrupted(gaussgap, SWEEP)


def test_a_damaged_snapshot_does_not_block_a_single_run(gaussgap):
    case = PARTICLES.replace("seed = 1", "seed = 1, save_every = 0.05")
    command = ("run", gaussgap.case(case), "-o", "out.h5")
    gaussgap(*command, "--wall-time", "0", status=3)
    damage_log(gaussgap, "fields-*", 0.5)
    gaussgap(*command, "--wall-time", "0", status=3)
    assert "is damaged" in gaussgap(*command).stderr
    assert_as_if_uninterrupted(gaussgap, case)


def test_a_damaged_unfinished_result_is_no_reason_to_discard_the_work(gaussgap):
    command = ("run", gaussgap.case(SWEEP), "-o", "out.h5")
    gaussgap(*command, "--shard", "0/5")
    flip(gaussgap.folder / "out.h5", 100)
    refusal = gaussgap(*command, status=2).stderr
    assert "Delete that one file" in refusal and "--force" not in refusal
    (gaussgap.folder / "out.h5").unlink()
    assert "4 of 5 members are left" in gaussgap(*command).stderr


def test_members_of_another_case_are_never_taken_up(gaussgap):
    other = SWEEP.replace("seed = 1", "seed = 2")
    gaussgap("run", gaussgap.case(other), "-o", "other.h5", "--shard", "0/1")
    command = ("run", gaussgap.case(SWEEP), "-o", "out.h5")
    gaussgap(*command, "--shard", "0/5")
    for log in gaussgap.folder.glob("other.h5.work/*-*.log"):
        shutil.copy(log, gaussgap.folder / "out.h5.work")
    assert "4 of 5 members are left" in gaussgap(*command).stderr
    assert_as_if_uninterrupted(gaussgap, SWEEP)


@pytest.mark.parametrize(("particles", "ranks"), [(100, 1), (550_000, 2)])
def test_plain_h5py_notices_a_flipped_bit_in_any_number(gaussgap, particles, ranks):
    with gaussgap.run(PARTICLES.replace("100", str(particles)), ranks=ranks) as result:
        path = Path(result.filename)
        chunks = {
            name: dataset.id.get_chunk_info(dataset.id.get_num_chunks() - 1)
            for name, dataset in datasets_of(result).items()
            if dataset.dtype != object
        }
    assert "ula/particles" in chunks and "summary/member" in chunks
    places = random.Random(1)
    for chunk in chunks.values():
        flip(path, chunk.byte_offset + places.randrange(chunk.size), places.randrange(8))
    with h5py.File(path) as result:
        for name in chunks:
            with pytest.raises(OSError):
                result[name][()]
    assert f"{path} is damaged" in gaussgap("show", path, status=2).stderr


def test_texts_have_the_checksums_that_the_manual_describes(gaussgap):
    result = gaussgap.run(PARTICLES)
    listed = dict(item.split(":") for item in result.attrs["text_crc32"].decode().split())
    assert {name: int(crc, 16) for name, crc in listed.items()} == {
        name: zlib.crc32(text.encode()) for name, text in result.attrs.items() if type(text) is str
    }
    crc = zlib.crc32(b"complete\0")
    assert result["summary/status"].attrs["text_crc32"] == f".:{crc:08x}".encode()


def test_show_is_right_or_says_that_the_file_is_damaged(gaussgap):
    with gaussgap.run(PARTICLES) as result:
        path = Path(result.filename)
    sound = gaussgap("show", path, "--csv").stdout
    contents = path.read_bytes()
    heap = contents.index(b"GCOL")
    places = random.Random(2).sample(range(len(contents)), 12)
    # The sizes in a heap of text, and its letters, have no checksum of HDF5's.
    places += [heap + 9, heap + 16, heap + 26, heap + 29, contents.index(b"complete")]
    refusals = 0
    for place in places:
        flip(path, place, 6)
        shown = subprocess.run(
            gaussgap.command("show", path, "--csv"), capture_output=True, text=True, timeout=120
        )
        flip(path, place, 6)
        refused = shown.returncode == 2 and f"{path} is damaged" in shown.stderr
        assert refused or (shown.returncode, shown.stdout) == (0, sound), (place, shown.stderr)
        refusals += refused
    assert refusals >= 3


def test_a_result_that_is_open_to_write_elsewhere_is_still_read(gaussgap):
    command = ("run", gaussgap.case(PARTICLES), "-o", "out.h5")
    gaussgap(*command)
    with h5py.File(gaussgap.folder / "out.h5", "r+") as result:
        result.attrs["note"] = "a remark of the user's"
        result["mine"] = np.arange(3)
        result.flush()
        assert "already holds" in gaussgap(*command).stderr
        assert finished_seconds(gaussgap)
