"""Sweeps: two ranks, growing, very many small members, and a model of 10,000 ranks."""

import argparse
import math
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import harness  # isort: skip

import h5py
import numpy as np

sys.path.insert(0, str(harness.ROOT / "postprocess"))
import gaussgap

TARGET = """
target = { kind = "formula", dimension = 2, potential = "(x0^2 + x1^2)/2 + (x0^2 + x1^2)^2/50" }
start = { mean = [1, 0], covariance = 0.5 }
"""
# Every other member is many times dearer, so dealing them out in turn would gain almost nothing.
UNEVEN = """
time = { end = 5, record_every = 0.1 }
fokker_planck = { lower = -7, upper = 7 }
sweep = { beta = { from = 1, to = 2, count = 100 }, "fokker_planck.cells" = [256, 48] }
"""
SMALL = """
time = { end = 1, record_every = 0.1 }
sweep = { beta = { from = 1, to = 2, count = %d } }
"""
SOBOL = """
time = { end = 1, record_every = 0.1 }
[sweep.sobol]
count = %d
seed = 1
beta = { from = 1, to = 2 }
"start.mean[0]" = { from = 0, to = 2 }
"""
# It records the same series in a fraction of the time, and the model asks only for the overheads.
CHEAP_TARGET = 'target={ kind = "gaussian", mean = [0, 0], covariance = 1 }'
MANY = ("--set", CHEAP_TARGET, "--set", "sweep.keep_members=false")
RANKS_A_NODE = 128
MOST_IO_RANKS = 256


def write_case(folder: str, case: str) -> tuple[Path, Path]:
    path, result = Path(folder) / "case.toml", Path(folder) / "result.h5"
    path.write_text(TARGET + case)
    result.unlink(missing_ok=True)
    return path, result


def two_ranks(folder: str, name: str, case: str) -> list[object]:
    def seconds(ranks: int) -> float:
        path, result = write_case(folder, case)
        return harness.gaussgap("run", path, "-o", result, ranks=ranks).seconds

    one, two = seconds(1), seconds(2)
    return [name, one, two, one / two]


def contents(file: h5py.File, name: bytes) -> object:
    """By h5py's low level, which is several times quicker on so many small datasets."""
    item = h5py.h5o.open(file.id, name)
    if not isinstance(item, h5py.h5d.DatasetID):
        return list(item)
    values = np.empty(item.shape, item.dtype)
    item.read(h5py.h5s.ALL, h5py.h5s.ALL, values)
    return values.tolist() if values.dtype.hasobject else (values.shape, values.tobytes())


def growth(folder: str, count: int) -> list[object]:
    path, old = write_case(folder, SOBOL % count)
    harness.gaussgap("run", path, "-o", old)
    path.write_text(TARGET + SOBOL % (2 * count))
    grown, fresh = Path(folder) / "grown.h5", Path(folder) / "fresh.h5"
    seconds = [
        harness.gaussgap("run", path, "-o", grown, "--reuse", old).cpu_seconds,
        harness.gaussgap("run", path, "-o", fresh).cpu_seconds,
    ]
    with h5py.File(grown) as first, h5py.File(fresh) as second:
        names: list[bytes] = []
        h5py.h5o.visit(second.id, names.append)
        expected = set(names) - {b"summary/seconds", b"summary/reused"}
        differing = sum(contents(first, name) != contents(second, name) for name in expected)
        computed = int((first["summary/reused"][()] == 0).sum())
        return [2 * count, computed, differing, *seconds]


def seconds_each(count: int, action: Callable[[int], object]) -> float:
    start = time.perf_counter()
    for number in range(count):
        action(number)
    return (time.perf_counter() - start) / count


def disk_terms(folder: str) -> dict[str, float]:
    def make_and_remove(number: int) -> None:
        path = Path(folder) / f"file{number}"
        path.write_bytes(b"0")
        path.unlink()

    with open(Path(folder) / "journal", "ab", buffering=0) as log:
        sync = seconds_each(200, lambda _: (log.write(bytes(8192)), os.fsync(log.fileno())))
    return {"y": sync, "f": seconds_each(1000, make_and_remove)}


def many_members(folder: str, count: int) -> tuple[list[object], dict[str, float]]:
    """A row of the table, and the model's terms in seconds."""
    path, result = write_case(folder, SOBOL % 2)
    launch = harness.gaussgap("run", path, "-o", result, ranks=2).seconds
    fixed = harness.gaussgap("run", path, "-o", result, "--force", *MANY).seconds
    path, result = write_case(folder, SOBOL % count)
    run = harness.gaussgap("run", path, "-o", result, *MANY, "--", "-log_view")
    logged = re.findall(r"^Sweep(\w+) +\d+ +\S+ +(\S+)", run.output, re.MULTILINE)
    events = {name: float(seconds) / count for name, seconds in logged}
    start = time.perf_counter()
    with gaussgap.open(result) as sweep:
        assert sweep["bound/upper"].values.shape == (count, 11)
        reading = time.perf_counter() - start
        computing = float(sweep.columns["seconds"].mean())
    terms = {
        "s": launch,
        "v": events["Validate"],
        "j": events["Members"] - computing,
        "a": events["Scan"] + events["Layout"] + events["Rows"],
        "z": (run.seconds - fixed) / count - sum(events.values()),
        "c": float(harness.measure([harness.BUILD / "bench_dispatcher"], ranks=2).output),
    }
    row = [count, run.seconds, run.peak_megabytes, result.stat().st_size / count / 1e3, reading]
    return row, terms | disk_terms(folder)


def efficiency(terms: dict[str, float], ranks: int, seconds: float) -> str:
    """At 100 members a rank; docs/benchmarks/sweeps.md explains each term."""
    members, io_ranks = 100 * ranks, min(ranks, MOST_IO_RANKS)
    journals = math.ceil(ranks / RANKS_A_NODE)
    total = (
        terms["s"]
        + members / ranks * (terms["v"] + seconds + terms["j"] + terms["y"])
        + seconds
        + members / io_ranks * terms["a"]
        + members * (terms["z"] + terms["c"])
        + journals * io_ranks * terms["f"]
    )
    return f"{members * seconds / (ranks * total):.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=10_000, help="members, on two ranks")
    parser.add_argument("--grown", type=int, default=4096, help="members, before growing")
    parser.add_argument("--many", type=int, default=100_000, help="members, for the model")
    counts = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if counts.small:
            cases = {"200 uneven": UNEVEN, f"{counts.small} small": SMALL % counts.small}
            harness.print_table(
                ["Members", "One rank, s", "Two ranks, s", "Speed-up"],
                (two_ranks(folder, *case) for case in cases.items()),
            )
        if counts.grown:
            harness.print_table(
                ["Members", "Computed", "Datasets that differ", "Growing, CPU s", "Afresh, CPU s"],
                [growth(folder, counts.grown)],
            )
        if counts.many:
            row, terms = many_members(folder, counts.many)
            harness.print_table(
                ["Members", "Seconds", "Peak MB", "kB of result each", "Reading a series, s"], [row]
            )
            harness.print_table([f"{name}, s" for name in terms], [list(terms.values())])
            times = (0.1, 1, 10, 100)
            harness.print_table(
                ["Ranks", "Members", *(f"t = {seconds} s" for seconds in times)],
                (
                    [ranks, 100 * ranks, *(efficiency(terms, ranks, seconds) for seconds in times)]
                    for ranks in (10, 100, 1000, 10_000)
                ),
            )


if __name__ == "__main__":
    main()
