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
time = { end = 1, record_every = 0.1 }
fokker_planck = { lower = -7, upper = 7 }
sweep = { beta = { from = 1, to = 2, count = 24 }, "fokker_planck.cells" = [256, 48] }
"""
SMALL = """
time = { end = 1, record_every = 0.1 }
sweep = { beta = { from = 1, to = 2, count = %d } }
"""


def run(folder: str, case: str, ranks: int = 1) -> tuple[harness.Measurement, Path]:
    path, result = Path(folder) / "case.toml", Path(folder) / "result.h5"
    path.write_text(TARGET + case)
    result.unlink(missing_ok=True)
    return harness.gaussgap("run", path, "-o", result, ranks=ranks), result


def small_members(folder: str, count: int) -> list[object]:
    cost, result = run(folder, SMALL % count)
    with h5py.File(result) as file:
        computing = float(file["summary/seconds"][()].sum())
    each = [
        1e3 * cost.seconds,
        1e3 * computing,
        1e3 * cost.peak_megabytes,
        result.stat().st_size / 1e3,
    ]
    return [count, round(cost.seconds, 1), round(cost.peak_megabytes), *(x / count for x in each)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--no-uneven", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if not options.no_uneven:
            one, two = (run(folder, UNEVEN, ranks)[0].seconds for ranks in (1, 2))
            harness.print_table(
                ["One rank, s", "Two ranks, s", "Speed-up"], [[one, two, one / two]]
            )
        harness.print_table(
            [
                "Members",
                "Seconds",
                "Peak MB",
                "ms each",
                "of which computing",
                "kB of memory each",
                "kB of result each",
            ],
            (small_members(folder, count) for count in options.members),
        )


if __name__ == "__main__":
    main()
