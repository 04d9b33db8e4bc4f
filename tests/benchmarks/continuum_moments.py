"""What a covariance good to 1e-4 costs, beside another build, and the error of default grids.

Usage: continuum_moments.py [--other PROGRAM] [costs] [defaults]
"""

import argparse
import tempfile
from pathlib import Path

import harness

# isort: split
import h5py
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
ACCURACY = 1e-4
PLANES = {
    "Quartic": ("(x0^2 + x1^2)/2 + 0.1*(x0^2 + x1^2)^2", "lower = -5\nupper = 7"),
    "Banana": ("x0^2/2 + 2*(x1 - x0^2/4)^2", "lower = [-5.5, -5]\nupper = [7, 10]"),
}
NO_GAUSSIAN = "gaussian_flow.enabled = false\n"


def run(program: Path, potential: str, size: int, tables: str) -> tuple[float, dict[str, Array]]:
    """The CPU seconds, and each dataset whose name speaks of a covariance."""
    with tempfile.TemporaryDirectory() as folder:
        case, output = Path(folder, "case.toml"), Path(folder, "result.h5")
        case.write_text(f"""
            target = {{ kind = "formula", dimension = {size}, potential = "{potential}" }}
            start = {{ mean = {[1.0] * size}, covariance = 1.0 }}
            time = {{ end = 2.0, record_every = 0.2 }}
            {tables}
            """)
        seconds = harness.measure([program, "run", case, "-o", output]).cpu_seconds
        with h5py.File(output) as result:
            group = result["hermite" if "hermite" in result else "fokker_planck"]
            return seconds, {name: group[name][()] for name in group if "covariance" in name}


def costs(name: str, other: Path | None) -> list[object]:
    potential, box = PLANES[name]

    def on_cells(program: Path, cells: int) -> tuple[float, dict[str, Array]]:
        return run(program, potential, 2, f"{NO_GAUSSIAN}[fokker_planck]\n{box}\ncells = {cells}")

    truth = on_cells(harness.PROGRAM, 400)[1]["continuum_covariance"]

    def cheapest(program: Path, dataset: str, order: float) -> tuple[int, float, float]:
        cells = 32
        while (error := np.abs(on_cells(program, cells)[1][dataset] - truth).max()) > ACCURACY:
            cells = int(cells * np.clip(1.01 * (error / ACCURACY) ** (1 / order), 1.04, 4))
        seconds = min(on_cells(program, cells)[0] for _ in range(1 if cells > 300 else 5))
        return cells, float(error), seconds

    own = cheapest(harness.PROGRAM, "continuum_covariance", 12)
    if other is None:
        return [name, *own]
    earlier = cheapest(other, "covariance", 2)
    return [name, *own, *earlier, earlier[2] / own[2]]


def default_grid(size: int) -> list[object]:
    square = "sum(i, 0, d - 1, x[i]^2)"
    potential = f"{square}/2 + 0.1*{square}^2"
    _, truth = run(harness.PROGRAM, potential, size, "hermite.degree = 24")
    seconds, found = run(harness.PROGRAM, potential, size, "[fokker_planck]")
    errors = (found[name] - truth["covariance"] for name in ("covariance", "continuum_covariance"))
    bars = found["continuum_covariance_error"], truth["covariance_error"]
    return [size, seconds, *(float(np.abs(values).max()) for values in (*errors, *bars))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["costs", "defaults"])
    parser.add_argument("--other", type=Path, help="another gaussgap, such as version 0.1.0")
    arguments = parser.parse_args()
    if "costs" in arguments.parts:
        header = ["Case", "Cells an axis", "Error", "CPU, s"]
        header += ["Other's cells", "Error", "CPU, s", "Ratio"] if arguments.other else []
        harness.print_table(header, (costs(name, arguments.other) for name in PLANES))
    if "defaults" in arguments.parts:
        header = ["d", "CPU, s", "The grid's error", "Extrapolated", "Its bar", "The truth's bar"]
        harness.print_table(header, map(default_grid, (2, 3, 4)))


if __name__ == "__main__":
    main()
