"""Checks on random problems in one to three dimensions that /hermite/w2_error holds the grid's W2.

Usage: hermite_errors.py [FIRST_SEED [COUNT]]. The seeds below 100 served to calibrate it.
"""

import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / "end_to_end"), str(TESTS / "benchmarks")]

import h5py  # noqa: E402
import harness  # noqa: E402
import numpy as np  # noqa: E402
from ridge_problems import hermite_miss, random_problem  # noqa: E402


def main(first=100, count=300):
    misses, bars, refused = [], [], 0
    with tempfile.TemporaryDirectory() as folder:
        case, output = Path(folder, "case.toml"), Path(folder, "result.h5")
        for seed in range(first, first + count):
            case.write_text(random_problem(seed, [1, 2, 1, 2, 2, 3][seed % 6]).case_with_grid())
            try:
                harness.gaussgap("run", case, "-o", output, "--force")
            except RuntimeError as error:
                if "[hermite] has no answer" not in str(error):
                    raise
                refused += 1
                continue
            with h5py.File(output) as result:
                misses.append(hermite_miss(result))
                bars.append(np.max(result["hermite/w2_error"][1:] / result["hermite/w2"][1:]))
            if not misses[-1] < 1:
                print(f"Seed {seed} is off by {misses[-1]:.2f} error bars.", flush=True)
    held = np.sum(np.array(misses) < 1)
    print(f"{refused} refused; {held} of {len(misses)} held; median bar {np.median(bars):.1%}.")
    return int(held < 0.99 * len(misses))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
