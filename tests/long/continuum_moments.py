"""Checks on random flows with known moments that the continuum moments' errors hold.

Usage: continuum_moments.py [FIRST_SEED [COUNT [DIMENSION]]]

Two cases in three have given cells, most of them too long on purpose. The others have the default
grid.
"""

import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / "end_to_end"), str(TESTS / "benchmarks")]

import h5py  # noqa: E402
import harness  # noqa: E402
import numpy as np  # noqa: E402
from known_moments import random_product  # noqa: E402


def trial(seed: int, dimension: int) -> tuple[float, float, float] | None:
    """As Product.misses, or nothing if the case is refused or has no continuum moments."""
    random = np.random.default_rng([seed, 1])
    dimension = dimension or int(random.choice([1, 1, 2, 2, 2, 3]))
    product = random_product(seed, dimension)
    cells = (
        14 * [20, 7, 3, 2][dimension - 1] ** random.uniform() * random.uniform(1, 1.3, dimension)
    )
    grid = f"cells = {cells.astype(int).tolist()}" if seed % 3 else ""
    with tempfile.TemporaryDirectory() as folder:
        case, output = Path(folder, "case.toml"), Path(folder, "result.h5")
        case.write_text(product.case(grid))
        try:
            seconds = harness.gaussgap("run", case, "-o", output).cpu_seconds
        except RuntimeError as refusal:
            print(seed, str(refusal).splitlines()[-1])
            return None
        with h5py.File(output) as result:
            flow = result["fokker_planck"]
            if "continuum_mean" not in flow:
                return None
            error, bar, share = product.misses(flow)
            print(
                f"{seed} {'given' if grid else 'chosen'} {flow['mass'].shape[1:]}",
                f"{product.lines[0].start[0]}{' walls' * product.walls}: error {error:.1e},",
                f"bar {bar:.1e}, share {share:.2f}, {seconds:.1f} s",
                flush=True,
            )
            return error, bar, share


def main() -> None:
    first, count, dimension = [*map(int, sys.argv[1:]), *[0, 600, 0][len(sys.argv) - 1 :]]
    trials = [trial(seed, dimension) for seed in range(first, first + count)]
    shares = np.array([found[2] for found in trials if found is not None])
    print(
        f"{(shares <= 1).sum()} of {shares.size} hold; the error is at most {shares.max():.2f}",
        f"of its bar, and typically {np.median(shares):.2f}",
    )
    sys.exit(int(np.mean(shares > 1) > 0.01))


if __name__ == "__main__":
    main()
