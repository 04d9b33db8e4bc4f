"""Kills, signals, damage and full disks: nothing finished is lost, and nothing is wrong."""

import csv
import io
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import pytest
from conftest import ROOT, assert_same_datasets

RUN = """
target = { kind = "formula", dimension = 2, potential = "(x0^2 + x1^2)/2 + x0^4/10" }
start = { mean = [1, 0], covariance = 0.5 }
time = { end = 1, record_every = 0.05 }
w2 = { every = 0.25 }
fokker_planck = { lower = -6, upper = 6, cells = 32, save_every = 0.05 }
"""
SWEEP = RUN + "sweep = { beta = { from = 1, to = 2, count = 24 } }\n"
# Its particles are the same to the last bit on any ranks.
PARTICLES = """
target = { kind = "gaussian", mean = [0, 0], covariance = 1 }
start = { mean = [1, 0], covariance = 0.5 }
time = { end = 0.1, record_every = 0.05 }
ula = { particles = 100, step = 0.01, seed = 1 }
"""


def await_true(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def journal_bytes(gaussgap):
    return sum(path.stat().st_size for path in gaussgap.folder.glob("out.h5.work/members-*"))


def finished_seconds(gaussgap):
    """Each finished member's time, which a second computation would not repeat."""
    rows = csv.DictReader(io.StringIO(gaussgap("show", "out.h5", "--csv").stdout))
    return {row["member"]: row["seconds"] for row in rows if row["status"] == "complete"}


def assert_as_if_uninterrupted(gaussgap, case, lacking=()):
    with gaussgap.run(case) as fresh:
        path = fresh.filename
    with h5py.File(gaussgap.folder / "out.h5") as result, h5py.File(path, "r+") as expected:
        assert result.attrs["status"] == "complete"
        for name in lacking:
            del expected[name]
        assert_same_datasets(result, expected, rtol=1e-7, atol=1e-10)
    assert not (gaussgap.folder / "out.h5.work").exists()


def test_a_sweep_survives_a_kill_between_any_two_writes(gaussgap):
    """A kill leaves some prefix of each log, so the logs are cut at seeded places."""
    case = SWEEP.replace("24", "6")
    command = ("run", gaussgap.case(case), "-o", "out.h5")
    places = random.Random(5)
    for pattern in ("members-*", "fields-*", "members-*"):
        gaussgap(*command, "--shard", "0/1")
        for log in sorted(gaussgap.folder.glob(f"out.h5.work/{pattern}")):
            os.truncate(log, places.randrange(log.stat().st_size + 1))
        assert len(finished_seconds(gaussgap)) < 6
    gaussgap(*command, ranks=3)
    assert_as_if_uninterrupted(gaussgap, case)


def test_a_signal_stops_cleanly_and_a_rival_is_refused(gaussgap):
    case = SWEEP.replace("24", "2000")
    command = ("run", gaussgap.case(case), "-o", "out.h5")
    process = gaussgap.spawn(*command, ranks=2)
    try:
        await_true(lambda: journal_bytes(gaussgap) > 0)
        assert "another process is writing out.h5" in gaussgap(*command, status=2).stderr
        assert finished_seconds(gaussgap)
    finally:
        process.send_signal(signal.SIGUSR1)
        _, errors = process.communicate()
    assert process.returncode == 3 and "resumes" in errors
    with h5py.File(gaussgap.folder / "out.h5") as result:
        assert result.attrs["status"] == "partial"
        assert {"complete", "pending"} == set(result["summary/status"].asstr())
    assert "time.end: was 1.0" in gaussgap(*command, "--set", "time.end=2", status=2).stderr


@pytest.mark.parametrize("victim", ["state.log", "fields-*"])
def test_a_damaged_checkpoint_gives_way_to_the_previous_one(gaussgap, victim):
    command = ("run", gaussgap.case(RUN), "-o", "out.h5")
    for ranks in (1, 2):
        gaussgap(*command, "--wall-time", "0", ranks=ranks, status=3)
    newest = max(gaussgap.folder.glob(f"out.h5.work/checkpoint-*/*/{victim}"))
    os.truncate(newest, newest.stat().st_size // 2)
    log = gaussgap(*command, ranks=3).stderr
    assert log.count("using the previous one") == 1 and "Resuming from the checkpoint" in log
    assert_as_if_uninterrupted(gaussgap, RUN)


@pytest.mark.parametrize("share_of_result", [0.3, 0.99])
def test_a_full_disk_damages_nothing(gaussgap, share_of_result):
    """A limit on file size fails writes as a quota does: in the logs, or in the result."""
    case = SWEEP.replace("24", "6")
    size = int(share_of_result * Path(gaussgap.run(case).filename).stat().st_size)
    command = ("run", gaussgap.case(case), "-o", "out.h5")
    process = subprocess.run(
        gaussgap.command(*command),
        cwd=gaussgap.folder,
        env=gaussgap.environment,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
    )
    assert process.returncode == 1 and "cannot write" in process.stderr
    assert "File too large" in process.stderr
    finished = finished_seconds(gaussgap)
    assert finished
    gaussgap(*command)
    assert finished.items() <= finished_seconds(gaussgap).items()
    assert_as_if_uninterrupted(gaussgap, case)


def test_a_stored_version_1_checkpoint_resumes_with_its_own_defaults(gaussgap):
    shutil.copytree(ROOT / "tests/reference/stopped_v1", gaussgap.folder, dirs_exist_ok=True)
    command = ("run", "case.toml", "-o", "out.h5")
    for options, status in ((["--wall-time", "0"], 3), ([], 0)):
        log = gaussgap(*command, *options, status=status).stderr
        assert "Resuming from the checkpoint at t = 0.0" in log and "damaged" not in log
    assert "already holds" in gaussgap(*command).stderr
    with h5py.File(gaussgap.folder / "out.h5") as result:
        assert (result.attrs["format_version"], result.attrs["defaults_version"]) == (2, 1)
        recorded_case = result.attrs["case"]
    # Format 1 did not keep what these add up.
    errors = [
        f"{place}{name}_error"
        for place in ("gaussian_flow/", "summary/gaussian_flow.")
        for name in ("mean", "covariance")
    ]
    # Nor did it keep the coarser grids of these.
    extrapolated = [
        f"fokker_planck/continuum_{name}{part}"
        for name in ("mean", "covariance")
        for part in ("", "_error")
    ]
    assert_as_if_uninterrupted(gaussgap, recorded_case, lacking=errors + extrapolated)


@pytest.mark.parametrize("name", ["format1_run.h5", "format1_sweep.h5"])
def test_a_finished_version_1_result_stands_though_it_lacks_later_defaults(gaussgap, name):
    shutil.copy(ROOT / "tests/reference" / name, gaussgap.folder / "out.h5")
    with h5py.File(gaussgap.folder / "out.h5", "r+") as result:
        lines = result.attrs["case"].splitlines(keepends=True)
        case = "".join(line for line in lines if not line.startswith("tolerance"))
        assert case != result.attrs["case"]
        result.attrs["case"] = case
        status = int(result.attrs["status"] == "failed")
    command = ("run", gaussgap.case(case), "-o", "out.h5")
    assert "already holds" in gaussgap(*command, status=status).stderr
    written = ("--set", "gaussian_flow.tolerance=1e-4")
    assert "tolerance: was not set" in gaussgap(*command, *written, status=2).stderr
