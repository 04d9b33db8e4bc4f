"""The Fokker-Planck solver beside SciPy's expm_multiply, which is what FPlanck calls.

Usage: fokker_planck.py [scipy] [ranks] [memory] [long] [--full] [--other PROGRAM]

SciPy takes ten minutes on a stiff problem, so it is timed over its first outputs, all of which
cost alike, unless --full is given. The rest of its answer then comes from the cells that still
hold mass.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import harness

# isort: split
import h5py
import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special
from scipy.sparse.linalg import expm_multiply

Array = NDArray[np.float64]
OUTPUTS = 100


@dataclass(frozen=True)
class Problem:
    name: str
    formula: str
    potential: Callable[[Array, Array], Array]
    mean: tuple[float, ...]
    variances: tuple[float, ...]
    timed_outputs: int
    cells: int = 512
    end: float = 1.0

    def case(self) -> str:
        return f"""
            target = {{ kind = "formula", dimension = 2, potential = "{self.formula}" }}
            start = {{ mean = {list(self.mean)}, covariance = {list(self.variances)} }}
            time = {{ end = {self.end} }}
            [fokker_planck]
            lower = -10
            upper = 10
            cells = {self.cells}
            boundary = "reflecting"
            """

    def label(self) -> str:
        return f"{self.name}, {self.cells}², T = {self.end:g}"


GAUSSIAN = Problem(
    "Gaussian",
    "(x0^2 - 2*x0*(x1+2) + 3*(x1+2)^2)/4",
    lambda x, y: (x**2 - 2 * x * (y + 2) + 3 * (y + 2) ** 2) / 4,
    mean=(3, 3),
    variances=(1, 2),
    timed_outputs=OUTPUTS,
)
QUARTIC = Problem(
    "quartic",
    "0.1*((x0+5)^2 + (x1+5)^2)^2",
    lambda x, y: 0.1 * ((x + 5) ** 2 + (y + 5) ** 2) ** 2,
    mean=(-5, 5),
    variances=(2, 2),
    timed_outputs=1,
)


def generator(potential: Array, spacing: float) -> sparse.csr_matrix:
    """Scharfetter-Gummel rates between reflecting walls."""
    index = np.arange(potential.size).reshape(potential.shape)
    low = np.concatenate([index[:-1].ravel(), index[:, :-1].ravel()])
    high = np.concatenate([index[1:].ravel(), index[:, 1:].ravel()])
    source, sink = np.concatenate([low, high]), np.concatenate([high, low])
    rates = 1 / special.exprel(potential.flat[sink] - potential.flat[source]) / spacing**2
    jumps = sparse.csr_matrix((rates, (sink, source)), shape=(potential.size, potential.size))
    return (jumps - sparse.diags(np.asarray(jumps.sum(axis=0)).ravel())).tocsr()


def scipy_run(problem: Problem, timed_outputs: int) -> tuple[float, Array]:
    """The CPU seconds of all outputs, leaving out set-up, and the final masses."""
    spacing = 20 / problem.cells
    centres = -10 + spacing * (np.arange(problem.cells) + 0.5)
    x, y = np.meshgrid(centres, centres, indexing="ij")
    potential = problem.potential(x, y)
    (mean_x, mean_y), (variance_x, variance_y) = problem.mean, problem.variances
    mass = np.exp(-((x - mean_x) ** 2) / variance_x / 2 - (y - mean_y) ** 2 / variance_y / 2)
    mass = mass.ravel() / mass.sum()
    step = generator(potential, spacing) * (problem.end / OUTPUTS)

    began = time.process_time()
    for _ in range(timed_outputs):
        mass = expm_multiply(step, mass)
    seconds = (time.process_time() - began) * OUTPUTS / timed_outputs
    for _ in range(timed_outputs, OUTPUTS):
        kept = potential.ravel() <= potential.ravel()[mass > 1e-20].max() + 10
        mass[kept] = expm_multiply(step[kept][:, kept], mass[kept])
        mass[~kept] = 0
    assert abs(mass.sum() - 1) < 1e-9, "the reference lost mass"
    return seconds, mass.reshape(potential.shape)


def run(
    case: str, ranks: int = 1, program: Path = harness.PROGRAM
) -> tuple[harness.Measurement, Array]:
    """A whole process, and the final masses."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "case.toml")
        path.write_text(case)
        output = Path(folder, "result.h5")
        measurement = harness.measure([program, "run", path, "-o", output], ranks)
        with h5py.File(output) as result:
            return measurement, result["fokker_planck/mass"][-1]


def against_scipy(full: bool) -> None:
    def row(problem: Problem) -> list[object]:
        timed = OUTPUTS if full else problem.timed_outputs
        seconds, expected = scipy_run(problem, timed)
        ours, mass = run(problem.case())
        theirs = f"{seconds:.3g}" + (" (extrapolated)" if timed < OUTPUTS else "")
        error = float(np.abs(mass - expected).sum())
        return [problem.label(), theirs, ours.cpu_seconds, seconds / ours.cpu_seconds, error]

    small = replace(GAUSSIAN, cells=50)
    problems = [GAUSSIAN, QUARTIC, replace(QUARTIC, cells=256, end=10.0), small]
    header = ["Problem", "SciPy, CPU s", "gaussgap, CPU s", "Ratio", "L1 error"]
    harness.print_table(header, map(row, problems))


def two_ranks(other: Path | None) -> None:
    launches = [(1, harness.PROGRAM), (2, harness.PROGRAM), *([(1, other)] if other else [])]

    def seconds(problem: Problem) -> list[float]:
        """The best of five, taken by turns, since the machine's speed drifts."""
        times = [[run(problem.case(), *launch)[0].seconds for launch in launches] for _ in range(5)]
        return list(np.min(times, axis=0))

    launch_one, launch_two, *_ = seconds(replace(GAUSSIAN, cells=4))
    print(f"Start-up: {launch_one:.2f} s alone, and {launch_two:.2f} s under mpirun.\n")

    def row(problem: Problem) -> list[object]:
        one, two, *earlier = seconds(problem)
        gains = [one / two, (one - launch_one) / (two - launch_two)]
        return [problem.label(), one, two, *gains, *(earlier or "-")]

    problems = [GAUSSIAN, replace(GAUSSIAN, end=10.0), QUARTIC, replace(QUARTIC, end=10.0)]
    header = ["Problem", "One rank, s", "Two ranks, s", "Ratio", "Without start-up", "Other, s"]
    harness.print_table(header, map(row, problems))


def memory() -> None:
    def row(boundary: str) -> list[object]:
        ours, mass = run(f"""
            target = {{ kind = "gaussian", mean = [0, 0, 0], covariance = 1 }}
            start = {{ mean = [0.2, 0, 0], covariance = 1 }}
            time = {{ end = 0.001, record_every = 0.001 }}
            fokker_planck = {{ lower = -5.6, upper = 5.6, cells = 256, boundary = "{boundary}" }}
            """)
        return [boundary, round(ours.peak_megabytes), ours.peak_megabytes * 2**20 / mass.size]

    header = ["256³, walls", "Peak memory, MiB", "Bytes a cell"]
    harness.print_table(header, map(row, ["reflecting", "open"]))


def long_runs() -> None:
    def row(dimension: int, cells: int) -> list[object]:
        well = "(x0^2 - 1)^2" + "".join(f" + x{k}^2" for k in range(1, dimension))
        ours, mass = run(f"""
            beta = 20
            target = {{ kind = "formula", dimension = {dimension}, potential = "{well}" }}
            start = {{ mean = {[1] + [0] * (dimension - 1)}, covariance = 0.01 }}
            time = {{ end = 3e8 }}
            fokker_planck = {{ lower = -2, upper = 2, cells = {cells}, boundary = "reflecting" }}
            """)
        crossed = float(mass[: cells // 2].sum())
        return [" x ".join([str(cells)] * dimension), ours.cpu_seconds, crossed]

    header = ["Double well, barrier 20 kT, T = 3e8", "CPU, s", "Mass that crossed"]
    harness.print_table(header, (row(*size) for size in [(1, 2000), (2, 128), (2, 256), (3, 32)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["scipy", "ranks", "memory", "long"])
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--other", type=Path, help="another gaussgap, such as version 0.1.0")
    arguments = parser.parse_args()
    parts: dict[str, Callable[[], None]] = {
        "scipy": lambda: against_scipy(arguments.full),
        "ranks": lambda: two_ranks(arguments.other),
        "memory": memory,
        "long": long_runs,
    }
    for part in arguments.parts:
        parts[part]()


if __name__ == "__main__":
    main()
