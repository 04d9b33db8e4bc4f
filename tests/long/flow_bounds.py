"""Sets the bound against SciPy's solution of the exact flow, on random sums of ridges, curved
valleys, and targets that depend on time.

Usage: flow_bounds.py [RIDGES_IN_1D [RIDGES_IN_2D [VALLEYS [MOVING]]]]. Exits with 1 if a bound is
below the truth.
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parents[1] / folder) for folder in ("benchmarks", "end_to_end")]

import harness  # noqa: E402

# isort: split
import numpy as np  # noqa: E402
from conftest import Gaussgap  # noqa: E402
from flow_truth import Problem, random_problem, random_valley, true_distances  # noqa: E402
from moving_truth import case, distances_to_flow, random_schedule, true_masses  # noqa: E402


def steady(gaussgap: Gaussgap, seed: int, problem: Problem, cells: int) -> np.ndarray:
    """One row a time: the bound, W2 from below and from above, and the error of the solve."""
    rule = "cubature" if seed % 4 == 0 else "adaptive"
    with gaussgap.run(problem.case(), "--set", f'gaussian_flow.quadrature="{rule}"') as result:
        # No other bound is below this one.
        return np.column_stack([result["bound/upper"][1:], true_distances(problem, result, cells)])


def moving(gaussgap: Gaussgap, seed: int) -> np.ndarray:
    potential, beta = random_schedule(seed)
    with gaussgap.run(case(potential, f'"{beta}"')) as result:
        fine, coarse = (
            distances_to_flow(*true_masses(potential, beta, cells, cells // 2), result)
            for cells in (1600, 800)
        )
        return np.column_stack([result["bound/upper"][1:], fine, fine, np.abs(fine - coarse)])


def study(name: str, count: int, solve: Callable[[int], np.ndarray]) -> tuple[object, ...]:
    rows = [solve(seed) for seed in range(1000, 1000 + count)]
    for seed, row in enumerate(rows, 1000):
        if np.any(row[:, 0] < row[:, 1] - row[:, 3]):
            print(f"Violated: {name}, seed {seed}", file=sys.stderr)
    upper, below, above, error = np.concatenate(rows).T
    ratios = (upper / above)[error < 0.01 * above]
    return (
        int(np.sum(upper < below - error)),
        int(np.sum(upper >= above + error)),
        len(upper),
        f"{name}, {count} problems",
        *(f"{ratio:.4g}" for ratio in np.quantile(ratios if len(ratios) else np.nan, [0, 0.5, 1])),
    )


def main() -> None:
    counts = [int(text) for text in sys.argv[1:]] + [200, 40, 40, 200][len(sys.argv) - 1 :]
    with tempfile.TemporaryDirectory() as folder:
        gaussgap = Gaussgap(Path(folder), folder)
        sets = {
            "1-D": lambda seed: steady(gaussgap, seed, random_problem(seed, 1), 4000),
            "2-D": lambda seed: steady(gaussgap, seed, random_problem(seed, 2), 160),
            "Valleys": lambda seed: steady(gaussgap, seed, random_valley(seed), 160),
            "Moving": lambda seed: moving(gaussgap, seed),
        }
        rows = [
            study(name, count, solve)
            for (name, solve), count in zip(sets.items(), counts, strict=True)
            if count
        ]
    header = ["Violated", "Confirmed", "Of", "Set", "Least ratio", "Median", "Largest"]
    harness.print_table(header, rows)
    sys.exit(1 if any(row[0] for row in rows) else 0)


if __name__ == "__main__":
    main()
