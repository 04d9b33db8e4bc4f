"""Gradients of formulas beside gradients written out in NumPy, on batches of 4096 points.

Usage: python3 tests/benchmarks/formula.py   (needs build/bench_formula)
"""

import time
from collections.abc import Callable

import harness

# isort: split
import numpy as np

POINTS = 4096
Gradient = Callable[[np.ndarray], np.ndarray]  # of an array with one row a coordinate


def generic(x: np.ndarray) -> np.ndarray:
    y = x + 5
    product = y[0] * y[1]
    bump = 2e-5 * product * np.exp(-product * product)
    return np.asarray(0.4 * (y[0] * y[0] + y[1] * y[1]) * y - bump * y[::-1])


def bimodal(x: np.ndarray) -> np.ndarray:
    return np.stack([x[0] - 5 * np.tanh(5 * x[0]), x[1] + 5])


def banana(x: np.ndarray) -> np.ndarray:
    square, y = x[0] * x[0], x[1] - 2
    bent = y + 0.5 * (square - 0.004)
    root = np.sqrt(251 * square + y * y + 2500 * bent * bent)
    return np.asarray(np.stack([(251 + 2500 * bent) * x[0], y + 2500 * bent]) / root)


def chain(x: np.ndarray) -> np.ndarray:
    return np.asarray(x * x * x + 2 * x - np.roll(x, 1, 0) - np.roll(x, -1, 0))


CASES: list[tuple[str, str, int, Gradient]] = [
    ("Quartic with a bump", "0.1*((x0+5)^2+(x1+5)^2)^2 + 1e-5*exp(-((x0+5)*(x1+5))^2)", 2, generic),
    ("Bimodal", "-log(exp(-((x0+5)^2+(x1+5)^2)/2) + exp(-((x0-5)^2+(x1+5)^2)/2))", 2, bimodal),
    ("Banana", "sqrt(x0^2+(x1-2)^2+x0^2/0.004+(x1-2+0.5*(x0^2-0.004))^2/0.0004)", 2, banana),
    ("Skewed", "x0^2/2 + 4*log(1+exp(2*x0))", 1, lambda x: x + 8 / (1 + np.exp(-2 * x))),
    ("Chain", "+".join(f"x{i}^4/4+(x{i}-x{(i + 1) % 100})^2/2" for i in range(100)), 100, chain),
]


def row(name: str, potential: str, dimension: int, gradient: Gradient) -> list[object]:
    output = harness.measure([harness.BUILD / "bench_formula", potential, dimension]).output
    ours, proof, checksum = map(float, output.split())
    points = 3 * np.sin(np.arange(dimension * POINTS)).reshape(dimension, POINTS)
    np.testing.assert_allclose(np.sum(gradient(points) ** 2), checksum, rtol=1e-12)
    start, batches = time.process_time(), 0
    while time.process_time() < start + 0.3:
        gradient(points)
        batches += 1
    theirs = 1e9 * (time.process_time() - start) / (batches * POINTS)
    return [name, dimension, ours, theirs, theirs / ours, proof]


if __name__ == "__main__":
    header = ["Potential", "d", "gaussgap, ns a point", "NumPy", "Ratio", "Proof of constants, ms"]
    harness.print_table(header, (row(*case) for case in CASES))
