"""Each bound along the flow over the true distance, which SciPy computes on a fine grid."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import harness

sys.path.insert(0, str(harness.ROOT / "tests" / "end_to_end"))

# isort: split
import numpy as np
from conftest import Gaussgap
from flow_truth import Problem, true_distances

BOUNDS = ("gronwall", "profile", "stein", "moment", "upper")
LINE_TARGETS = (
    "x0^2/2 + 0.01*x0^4",
    "x0^2/2 + x0^4/4",
    "x0^2/2 + abs(x0)",
    "x0^2/2 + 4*log(1 + exp(2*x0))",
    "x0^4/4",
    "x0^4/4 - x0^2",
    "-logsumexp(-(x0 - 2)^2/2, -(x0 + 2)^2/2)",
    "-logsumexp(-(x0 - 5)^2/2, -(x0 + 5)^2/2)",
    "0.01*x0^2/2 + 8*log(1 + exp(x0)) - 5*x0",
    "abs(x0)",
)
GENERIC = "0.1*(x0^2 + x1^2)^2 + 1e-5*exp(-(x0*x1)^2)"
DECLARED = {GENERIC: 'alpha = 0\nprofile = "0.0999*z^2"\nmoment_profile = "0.3999*z^2"\ncenter = 0'}
PLANE_TARGETS = {
    "(x0^2 + x1^2)/2 + 0.1*(x0^2 + x1^2)^2": 6,
    GENERIC: 6,
    "x0^2/2 + 4*x1^2 + 4*log(1 + exp(x0 + 2*x1))": 6,
    "x0^2/2 + 2*(x1 - x0^2/4)^2": 7,
}


def ratios(gaussgap: Gaussgap, problem: Problem, cells: int) -> dict[str, np.ndarray]:
    """One row a recorded time after 0; the columns divide by W2 from below and from above."""
    with gaussgap.run(problem.case()) as result:
        truth = true_distances(problem, result, cells)[:, :2]
        return {name: result[f"bound/{name}"][1:][:, None] / truth for name in BOUNDS}


def ratio_range(pair: np.ndarray) -> str:
    texts = [f"{ratio:.2g}" if ratio < 10 else f"{ratio:.3g}" for ratio in sorted(pair)]
    return " to ".join(dict.fromkeys(texts))


def row(gaussgap: Gaussgap, potential: str, dimension: int) -> list[str]:
    def law(mean: float, variance: float) -> tuple[np.ndarray, np.ndarray]:
        return np.full(dimension, mean), variance * np.eye(dimension)

    cells = 4000 if dimension == 1 else 160
    start = law(1, 1)
    declared = DECLARED.get(potential, "")
    reach = PLANE_TARGETS.get(potential, Problem.reach)
    common = Problem(potential, start, start, end=10, declared=declared, reach=reach, records=20)
    same = ratios(gaussgap, common, cells)
    apart = ratios(gaussgap, replace(common, start=law(2, 0.25), exact_start=law(-1, 1)), cells)
    cells_of_row = [same[name][-1] for name in BOUNDS]
    cells_of_row += [same["upper"].max(axis=0), apart["upper"].max(axis=0)]
    return [f"`{potential}`", *map(ratio_range, cells_of_row)]


def main() -> None:
    header = ["V", *BOUNDS, "Worst, common start", "Worst, separate starts"]
    with tempfile.TemporaryDirectory() as folder:
        gaussgap = Gaussgap(Path(folder), folder)
        for dimension, targets in ((1, LINE_TARGETS), (2, PLANE_TARGETS)):
            rows = (row(gaussgap, potential, dimension) for potential in targets)
            harness.print_table(header, rows)


if __name__ == "__main__":
    main()
