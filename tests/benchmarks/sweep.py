"""Sweeps: the balance of uneven members on two ranks, and the cost of very many small ones."""

import argparse
import tempfile
from pathlib import Path

import harness  # isort: skip

import h5py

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


def small_members(folder: str, count: int) -> list[object]:
    path, result = write_case(folder, SMALL % count)
    whole = harness.gaussgap("run", path, "-o", result)
    megabytes = whole.peak_megabytes
    each = [1e3 * whole.seconds, 1e3 * megabytes, result.stat().st_size / 1e3]
    return [count, round(whole.seconds, 1), round(megabytes), *(x / count for x in each)]


def stages(folder: str, count: int) -> list[object]:
    """Milliseconds a member. A shard does all that a run does but assemble the result."""
    path, result = write_case(folder, SMALL % count)
    validating = harness.gaussgap("check", path).seconds
    shard = harness.gaussgap("run", path, "-o", result, "--shard", "0/1").seconds
    assembling = harness.gaussgap("merge", result).seconds
    with h5py.File(result) as file:
        computing = float(file["summary/seconds"][()].sum())
    seconds = [validating, computing, shard - validating - computing, assembling]
    return [1e3 * stage / count for stage in seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, nargs="+", default=[10_000, 100_000])
    counts = parser.parse_args().members
    with tempfile.TemporaryDirectory() as folder:
        cases = {"200 uneven": UNEVEN, f"{counts[0]} small": SMALL % counts[0]}
        harness.print_table(
            ["Members", "One rank, s", "Two ranks, s", "Speed-up"],
            (two_ranks(folder, *case) for case in cases.items()),
        )
        harness.print_table(
            ["Members", "Seconds", "Peak MB", "ms each", "kB of memory each", "kB of result each"],
            (small_members(folder, count) for count in counts),
        )
        harness.print_table(
            ["Validating, ms", "Computing, ms", "Journal, ms", "Assembling, ms"],
            [stages(folder, counts[0])],
        )


if __name__ == "__main__":
    main()
