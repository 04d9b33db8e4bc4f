"""`gaussgap check`'s estimate of memory against the peak of the run, for each method. Fails if
an estimate is more than a tenth below the peak, or over three times it.

Usage: python3 tests/long/memory.py [WORD]..., to run only the cases with one of these words.
"""

import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "benchmarks"))

import harness
import numpy as np


def flow(dimension: int, tables: str, records: int = 2, end: float = 0.02, quartic=False) -> str:
    target = f'kind = "gaussian", mean = {[0.0] * dimension}, covariance = 1.0'
    if quartic:
        terms = " + ".join(f"x{k}^2/2 + 0.1*x{k}^4" for k in range(dimension))
        target = f'kind = "formula", dimension = {dimension}, potential = "{terms}"'
    return (
        f"target = {{ {target} }}\nstart = {{ mean = 0.5, covariance = 0.5 }}\n"
        f"time = {{ end = {end}, record_every = {end / records} }}\n{tables}\n"
    )


def grid(cells: int, more: str = "") -> str:
    return f"[fokker_planck]\nlower = -6\nupper = 6\ncells = {cells}\n{more}\n"


def regression(columns: int, rows: str, tables: str) -> str:
    predictors = [f"p{k}" for k in range(columns)]
    return (
        f'target = {{ kind = "logistic", data = "{rows}.csv", response = "y", prior_sd = 2.5, '
        f"predictors = {predictors} }}\n{tables}"
    )


ALONE = "gaussian_flow.enabled = false\n"
BRIEF = "start = { mean = 0, covariance = 1e-5 }\ntime = { end = 1e-7, record_every = 1e-7 }\n"
CASES = {
    "small": flow(1, ""),
    "long series": flow(60, "", records=2000),
    "many times": flow(1, "", records=200_000),
    "many dimensions": flow(400, ""),
    "many dimensions, quartic": flow(200, "", quartic=True),
    "ula": flow(10, ALONE + "ula = { particles = 1e6, step = 0.01 }"),
    "ula in one dimension": flow(1, ALONE + "ula = { particles = 4e6, step = 0.01 }"),
    "ula snapshots": flow(
        10, ALONE + "ula = { particles = 2e5, step = 0.002, save_every = 0.002 }"
    ),
    "ula series": flow(60, ALONE + "ula = { particles = 100, step = 2e-5 }", records=1000),
    "mala": flow(10, ALONE + "mala = { particles = 1e6, step = 0.01 }"),
    "svgd": flow(200, ALONE + "svgd = { particles = 3000, step = 0.01 }"),
    "coupling": flow(5, "coupling.particles = 3e5", quartic=True),
    "two schemes": flow(300, ALONE + "bures_jko.step = 0.01\nforward_backward.step = 0.01"),
    "mixture": flow(30, ALONE + "mixture_flow.components = 16", end=0.002),
    "descent": flow(500, ALONE + "gradient_descent.step = 5e-6", records=4000),
    "filter": flow(40, ALONE + 'kalman = { observation = ["x0"], noise = 1, data = "seen.csv" }'),
    "grid in 1-D": flow(1, ALONE + grid(500_000), end=1e-3),
    "grid in 2-D": flow(2, grid(1000), end=1e-4),
    "grid in 3-D": flow(3, grid(100), end=1e-3),
    "grid snapshots": flow(2, grid(500, "save_every = 5e-6\ncurrents = true"), end=1e-4),
    "grid, implicit": flow(2, grid(250, 'propagator = "shift-invert"'), end=1e-5),
    "grid, krylov": flow(2, grid(500, 'propagator = "krylov"'), end=1e-5),
    "grid spectrum": flow(2, grid(300, "eigenvalues = 6\nsteady_state = true"), end=1e-3),
    "w2": flow(2, grid(256) + "[w2]\nevery = 0.02", quartic=True),
    "jko": flow(2, ALONE + grid(128) + "[jko]\nstep = 0.01"),
    "tall posterior": regression(20, "tall", "[posterior]"),
    "wide posterior": regression(200, "wide", "[posterior]"),
    "tall flow": regression(20, "tall", BRIEF),
}


def write_data(folder: Path) -> None:
    generator = np.random.default_rng(1)
    for name, shape in {"tall": (300_000, 20), "wide": (5000, 200)}.items():
        rows = np.c_[generator.integers(2, size=shape[0]), generator.standard_normal(shape)]
        header = ",".join(["y", *(f"p{k}" for k in range(shape[1]))])
        np.savetxt(folder / f"{name}.csv", rows, "%.4g", ",", header=header)
    np.savetxt(folder / "seen.csv", np.c_[np.linspace(0, 0.02, 1500), np.zeros(1500)])


def measure(case: Path) -> tuple[float, float]:
    """The estimate and the peak, in MB."""
    printed = harness.gaussgap("check", case).output
    number, unit = re.search(r"Estimated memory: (\S+) (.)B", printed).groups()
    run = harness.gaussgap("run", case, "-o", case.with_suffix(".h5"), "--force")
    return float(number) * 1000 ** "MGT".index(unit), run.peak_megabytes * 2**20 / 1e6


def main(words: list[str]) -> int:
    misses = 0
    with tempfile.TemporaryDirectory() as name:
        case = Path(name) / "case.toml"
        write_data(case.parent)
        for title, text in CASES.items():
            if words and not any(word in title for word in words):
                continue
            case.write_text(text)
            estimate, peak = measure(case)
            missed = not 0.9 * peak <= estimate <= 3 * peak
            misses += missed
            print(f"{title:26}{estimate:6.0f} MB for {peak:4.0f}{'  MISS' * missed}", flush=True)
    return misses > 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
