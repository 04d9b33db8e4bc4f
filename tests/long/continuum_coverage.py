"""Checks on random cases with known distances that /w2/continuum_error covers the true error.

Usage: continuum_coverage.py [FIRST_SEED [COUNT]]
"""

import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / "end_to_end"), str(TESTS / "benchmarks")]

import h5py  # noqa: E402
import harness  # noqa: E402
import numpy as np  # noqa: E402
from distance_cases import KnownCase, gaussian_pair, product  # noqa: E402


def random_case(seed: int) -> KnownCase:
    """Most of the grids are too coarse for their flows, on purpose."""
    random = np.random.default_rng(seed)
    dimension = int(random.choice([1, 1, 2, 2, 2, 3]))
    cells = int(12 * [25, 6, 2][dimension - 1] ** random.uniform())
    if seed % 2:
        factors = random.integers(6, size=dimension).tolist()
        angle = random.uniform(0, 1.5) if dimension > 1 else 0
        return product(factors, random.uniform(7, 8), cells, angle, count=3)

    scale = 10.0 ** random.choice([-4, 0, 0, 4])
    beta = 2.0 ** random.uniform(-1, 2)

    def covariance(least: float) -> np.ndarray:
        turn = np.linalg.qr(random.normal(size=(dimension, dimension)))[0]
        matrix = turn * (least ** random.uniform(size=dimension)) @ turn.T
        return np.asarray(scale**2 * (matrix + matrix.T) / 2)

    mean, spread = scale * random.uniform(-3, 3, dimension), covariance(0.02)
    gap = random.choice([0, 0.02, 0.3, 1])
    other = (mean * (1 - 2 * gap), (1 - gap) * spread + gap * covariance(0.02))
    starts = [(mean, spread), other]
    return gaussian_pair(covariance(0.2), starts, 11 * scale, cells, 2 * scale**2, beta)


def main(first: int = 0, count: int = 200) -> int:
    ratios = []
    with tempfile.TemporaryDirectory() as name:
        for seed in range(first, first + count):
            case, path = random_case(seed), Path(name) / f"{seed}.toml"
            path.write_text(case.text)
            try:
                harness.gaussgap("run", path, "-o", path.with_suffix(".h5"))
            except RuntimeError as failure:
                if "outside" not in str(failure):
                    raise
                continue  # A very coarse grid smears the flow out of its box.
            with h5py.File(path.with_suffix(".h5")) as result:
                miss, stated = case.compare(result)
            ratios.append(np.max(miss / stated))
            if ratios[-1] > 0.7:
                print(f"seed {seed}: true error {miss}, stated {stated}", flush=True)
    print(f"{len(ratios)} runs; true over stated error: median {np.median(ratios):.2f},", end=" ")
    print(f"largest {max(ratios):.2f}")
    return int(max(ratios) > 1)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
