"""ULA and SVGD beside vectorised NumPy on one core, in CPU seconds, and SVGD's memory.

Usage: python3 tests/benchmarks/particles.py [ula] [svgd] [memory]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import harness

# isort: split
import h5py
import numpy as np
from scipy.spatial import distance

STEP = 0.01
Gradient = Callable[[np.ndarray], np.ndarray]


def gaussian(dimension: int) -> tuple[str, Gradient]:
    precisions = np.linspace(1, 2, dimension)
    keys = f'kind = "gaussian"\nmean = {[0] * dimension}\ncovariance = {list(1 / precisions)}'
    return keys, lambda x: x * precisions


def quartic(dimension: int) -> tuple[str, Gradient]:
    square = "(" + " + ".join(f"x{j}^2" for j in range(dimension)) + ")"
    keys = f'kind = "formula"\ndimension = {dimension}\npotential = "{square}/2 + 0.1*{square}^2"'
    return keys, lambda x: x * (1 + 0.4 * np.einsum("ij,ij->i", x, x))[:, None]


def numpy_ula(gradient: Gradient, points: np.ndarray, steps: int) -> np.ndarray:
    generator = np.random.default_rng(0)
    noise = np.empty_like(points)
    for _ in range(steps):
        generator.standard_normal(out=noise)
        noise *= np.sqrt(2 * STEP)
        points -= STEP * gradient(points)
        points += noise
    return points


def numpy_svgd(gradient: Gradient, points: np.ndarray, steps: int) -> np.ndarray:
    for _ in range(steps):
        # Each pair once, so half the exponentials of the usual full matrix.
        gaps = distance.pdist(points)
        width = np.median(gaps) ** 2 / np.log(len(points))
        kernel = distance.squareform(np.exp(gaps * gaps * (-1 / width)))
        np.fill_diagonal(kernel, 1)
        pushes = 2 / width * points
        velocities = kernel @ (-gradient(points) - pushes) + pushes * kernel.sum(1)[:, None]
        points += STEP / len(points) * velocities
    return points


def run(
    method: str, target: str, dimension: int, particles: int, steps: int
) -> tuple[harness.Measurement, np.ndarray]:
    with tempfile.TemporaryDirectory() as scratch:
        case = Path(scratch) / "case.toml"
        case.write_text(
            f"[target]\n{target}\n[start]\nmean = {[1] * dimension}\ncovariance = 1\n"
            f"[time]\nend = {steps * STEP}\nrecord_every = {steps * STEP}\n"
            f"[gaussian_flow]\nenabled = false\n"
            f"[{method}]\nparticles = {particles}\nstep = {STEP}\nsave_every = {steps * STEP}\n"
            + ('kernel = "plain"' if method == "svgd" else "")
        )
        measured = harness.gaussgap("run", case, "-o", case.with_suffix(".h5"))
        with h5py.File(case.with_suffix(".h5")) as result:
            return measured, result[method]["snapshots"][:]


def compare(method: str, target: Callable, dimension: int, particles: int, steps: int) -> list:
    keys, gradient = target(dimension)
    measured, (first, last) = run(method, keys, dimension, particles, steps)
    start = time.process_time()
    theirs = {"ula": numpy_ula, "svgd": numpy_svgd}[method](gradient, first, steps)
    seconds = time.process_time() - start
    if method == "svgd":
        np.testing.assert_allclose(last, theirs, atol=1e-9)
    else:
        np.testing.assert_allclose(last.var(0), theirs.var(0), rtol=10 / np.sqrt(particles))
    timings = [measured.cpu_seconds, seconds, seconds / measured.cpu_seconds]
    return [method.upper(), target.__name__, dimension, particles, steps, *timings]


CASES = [
    ("ula", gaussian, 1, 100_000, 2000),
    ("ula", quartic, 2, 100_000, 1000),
    ("ula", quartic, 2, 1000, 100_000),
    ("ula", quartic, 10, 10_000, 2000),
    ("ula", gaussian, 50, 10_000, 400),
    ("svgd", quartic, 2, 200, 8000),
    ("svgd", quartic, 2, 2000, 100),
    ("svgd", gaussian, 10, 2000, 100),
    ("svgd", gaussian, 50, 2000, 60),
]


def main() -> None:
    parts = sys.argv[1:] or ["ula", "svgd", "memory"]
    harness.print_table(
        ["Method", "Target", "d", "Particles", "Steps", "gaussgap (s)", "NumPy (s)", "Speed-up"],
        (compare(*case) for case in CASES if case[0] in parts),
    )
    if "memory" in parts:
        keys, _ = quartic(2)
        harness.print_table(
            ["SVGD particles", "Peak MB", "One full kernel matrix (MB)"],
            (
                [n, round(run("svgd", keys, 2, n, 1)[0].peak_megabytes), round(8 * n * n / 2**20)]
                for n in (1000, 10_000, 20_000, 40_000)
            ),
        )


if __name__ == "__main__":
    main()
