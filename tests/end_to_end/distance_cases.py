"""Cases whose distance between the flows is known, for the tests and the benchmark."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

REFERENCE = json.loads((Path(__file__).parents[1] / "reference/continuum_1d.json").read_text())
# A target's covariance, and two starts that are a small part of a cell apart.
CORRELATED = [[1.5, 0.5], [0.5, 1.0]]
NEAR = [([2.0, -1.0], np.diag([1.0, 2.0])), ([2.04, -0.98], np.diag([1.05, 2.0]))]


@dataclass(frozen=True)
class KnownCase:
    text: str
    times: Any
    distances: Any

    def compare(self, result: Any) -> tuple[Any, Any]:
        """The true and the stated errors of /w2/continuum."""
        rows = [np.abs(result["w2/time"][:] - time).argmin() for time in self.times]
        miss = np.abs(result["w2/continuum"][:][rows] - self.distances)
        return miss, result["w2/continuum_error"][:][rows]


def symmetric_root(matrix: Any) -> Any:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T


def bures(first: Any, second: Any) -> float:
    """W2 between two Gaussians, each a mean and a covariance."""
    root, other_root = symmetric_root(first[1]), symmetric_root(second[1])
    left, _, right = np.linalg.svd(other_root @ root)
    spread = np.linalg.norm(root - other_root @ left @ right)
    return float(np.hypot(np.linalg.norm(first[0] - second[0]), spread))


def tables(starts: Any, end: float, every: float, half_side: float, cells: int | None) -> str:
    """All of a case but its target. Without `cells`, the program chooses the grid."""
    (mean, covariance), (exact_mean, exact_covariance) = (
        (np.asarray(mean, float).tolist(), np.asarray(covariance, float).tolist())
        for mean, covariance in starts
    )
    box = f"lower = {-half_side}\nupper = {half_side}\ncells = {cells}" if cells else ""
    return f"""
[start]
mean = {mean}
covariance = {covariance}
[time]
end = {end}
record_every = {every}
[fokker_planck]
{box}
start = {{ mean = {exact_mean}, covariance = {exact_covariance} }}
[w2]
"""


def gaussian_pair(
    covariance: Any,
    starts: Any,
    half_side: float,
    cells: int | None,
    end: float = 2.0,
    beta: float = 1.0,
) -> KnownCase:
    """A Gaussian target about 0, on which both flows are Ornstein-Uhlenbeck processes."""
    covariance = np.asarray(covariance, float)
    values, vectors = np.linalg.eigh(covariance)
    times = np.linspace(0, end, 9)
    distances = []
    for time in times:
        decay = vectors * np.exp(-time / values) @ vectors.T
        laws = [
            (decay @ mean, covariance / beta + decay @ (spread - covariance / beta) @ decay)
            for mean, spread in starts
        ]
        distances.append(bures(*laws))
    text = f"""beta = {beta}
[target]
kind = "gaussian"
mean = {[0.0] * len(values)}
covariance = {covariance.tolist()}
{tables(starts, end, end / 8, half_side, cells)}"""
    return KnownCase(text, times, np.array(distances))


def product(
    factors: Sequence[int], half_side: float, cells: int | None, angle: float = 0, count: int = 4
) -> KnownCase:
    """Reference cases on the line, one an axis, with the first two axes turned by `angle`. The
    squares of their distances add. It runs to the first `count` reference times."""
    cases = [REFERENCE["cases"][factor] for factor in factors]
    turn = np.eye(len(cases))
    if angle:
        turn[:2, :2] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    terms = []
    for case, axis in zip(cases, turn.T, strict=True):
        coordinate = " + ".join(f"({weight})*x{k}" for k, weight in enumerate(axis) if weight)
        terms.append(re.sub("x", f"({coordinate})", case["potential"]))
    starts = []
    for key in ("gaussian_start", "exact_start"):
        means, variances = np.transpose([case[key] for case in cases])
        covariance = turn * variances @ turn.T
        starts.append((turn @ means, (covariance + covariance.T) / 2))
    times = REFERENCE["times"][:count]
    text = f"""[target]
kind = "formula"
dimension = {len(cases)}
potential = "{" + ".join(terms)}"
{tables(starts, times[-1], 0.1, half_side, cells)}"""
    return KnownCase(text, times, np.linalg.norm([case["w2"][:count] for case in cases], axis=0))
