"""Sets every bound against SciPy's solution of the exact flow, on random sums of ridges.

Usage: flow_bounds.py [PROBLEMS_IN_1D [PROBLEMS_IN_2D]]. Exits with 1 if a bound is below the truth.
"""

import sys
import tempfile
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parents[1] / folder) for folder in ("benchmarks", "end_to_end")]

import harness  # noqa: E402

# isort: split
import numpy as np  # noqa: E402
from conftest import Gaussgap  # noqa: E402
from flow_truth import random_problem, true_distances  # noqa: E402


def study(gaussgap: Gaussgap, dimension: int, count: int, cells: int) -> tuple[object, ...]:
    rows = []
    for seed in range(1000, 1000 + count):
        problem = random_problem(seed, dimension)
        rule = "cubature" if seed % 4 == 0 else "adaptive"
        with gaussgap.run(problem.case(), "--set", f'gaussian_flow.quadrature="{rule}"') as result:
            # No other bound is below this one.
            upper = result["bound/upper"][1:]
            truth = true_distances(problem, result, cells)
        if np.any(upper < truth[:, 0] - truth[:, 2]):
            print(f"Violated: seed {seed}, {rule}\n{problem.case()}", file=sys.stderr)
        rows.append(np.column_stack([upper, truth]))
    upper, below, above, error = np.concatenate(rows).T
    ratios = (upper / above)[error < 0.01 * above]
    return (
        int(np.sum(upper < below - error)),
        int(np.sum(upper >= above + error)),
        len(upper),
        f"{dimension}-D, {count} problems",
        *(f"{ratio:.4g}" for ratio in np.quantile(ratios, [0, 0.5, 1])),
    )


def main() -> None:
    counts = [int(text) for text in sys.argv[1:]] + [200, 40][len(sys.argv) - 1 :]
    with tempfile.TemporaryDirectory() as folder:
        gaussgap = Gaussgap(Path(folder), folder)
        rows = [study(gaussgap, 1, counts[0], 4000), study(gaussgap, 2, counts[1], 160)]
    header = ["Violated", "Confirmed", "Of", "Set", "Least ratio", "Median", "Largest"]
    harness.print_table(header, rows)
    sys.exit(1 if any(row[0] for row in rows) else 0)


if __name__ == "__main__":
    main()
