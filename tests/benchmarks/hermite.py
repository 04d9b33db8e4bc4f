"""The time and the error of [hermite] with its defaults, on turned products of quartics, whose W2
comes from an independent solver on a line, and on radial quartics.

Usage: hermite.py [DIMENSION ...]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import harness

sys.path.append(str(harness.ROOT / "tests" / "end_to_end"))

# isort: split
import h5py
import line_truth
import numpy as np
from ridge_problems import rotated_product

QUARTIC = "u^2/2 + u^4/10"
START = (1.0, 0.5)
END = 2.0


def row(folder: Path, dimension: int, shapes: list | None) -> list[object]:
    problem, turn = rotated_product(QUARTIC, dimension, START, END)
    if shapes is None:
        square = "sum(i, 0, d - 1, x[i]^2)"
        problem = replace(problem, potential=f"{square}/2 + {square}^2/(5*d)")
    case, output = folder / "case.toml", folder / "result.h5"
    case.write_text(problem.case("hermite = {}"))
    every = f"time.record_every={END / 100}"
    run = harness.gaussgap("run", case, "-o", output, "--force", "--set", every)
    with h5py.File(output) as result:
        values, bars = result["hermite/w2"][25::25], result["hermite/w2_error"][25::25]
        means = result["gaussian_flow/mean"][25::25] @ turn[0]
        deviations = np.sqrt(result["gaussian_flow/covariance"][25::25, 0, 0])
    miss = "not known"
    if shapes is not None:
        squares = list(map(line_truth.squared_distance_range, shapes, means, deviations))
        miss = f"{np.max(np.abs(values / np.sqrt(dimension * np.mean(squares, 1)) - 1)):.1%}"
    name = "radial" if shapes is None else "product"
    return [
        name,
        dimension,
        run.cpu_seconds,
        round(run.peak_megabytes),
        miss,
        f"{np.max(bars / values):.0%}",
    ]


def main() -> None:
    dimensions = list(map(int, sys.argv[1:])) or [2, 3, 6, 10, 20]
    shapes = line_truth.flow_shapes(line_truth.Line(QUARTIC, (START[0], START[1] ** 0.5), END), 800)
    with tempfile.TemporaryDirectory() as folder:
        harness.print_table(
            ["Quartic", "d", "CPU, s", "Peak memory, MiB", "Error of W2", "Its error bar"],
            (row(Path(folder), d, truth) for truth in (shapes, None) for d in dimensions),
        )


if __name__ == "__main__":
    main()
