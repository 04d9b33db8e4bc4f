"""A logistic fit with its certificate, beside reading the file and 100 Newton steps in NumPy.

Usage: python3 tests/benchmarks/posterior.py [ROWSxCOLUMNS ...] [--ranks N]
"""

import argparse
import tempfile
import time
from pathlib import Path

import harness

# isort: split
import h5py
import numpy as np

PRIOR_SD = 10.0
SIZES = ["5000x10", "5000x30", "50000x10", "50000x30", "150000x30", "500000x30", "50000x100"]
SIZES += ["3000x101", "5000x500", "10000x1000"]


def write_case(folder: Path, rows: int, columns: int) -> Path:
    """`columns` counts the intercept."""
    generator = np.random.default_rng(0)
    predictors = generator.standard_normal((rows, columns - 1))
    coefficients = generator.standard_normal(columns - 1) / np.sqrt(columns)
    responses = generator.random(rows) < 1 / (1 + np.exp(-0.3 - predictors @ coefficients))
    names = [f"x{j}" for j in range(1, columns)]
    np.savetxt(
        folder / "data.csv",
        np.column_stack([responses, predictors]),
        fmt="%.6g",
        delimiter=",",
        header=",".join(["y", *names]),
        comments="",
    )
    (folder / "case.toml").write_text(
        f'[target]\nkind = "logistic"\ndata = "data.csv"\nresponse = "y"\n'
        f"predictors = {names}\nprior_sd = {PRIOR_SD}\n[posterior]\ncheck = false\n"
    )
    return folder / "case.toml"


def newton_seconds(path: Path) -> tuple[float, np.ndarray]:
    """CPU seconds and the mode. Past 50,000 x 30 it times 10 steps, which cost alike, for 100."""
    start = time.process_time()
    design = np.loadtxt(path, delimiter=",", skiprows=1)
    responses = design[:, 0].copy()
    design[:, 0] = 1
    read = time.process_time()
    steps = 100 if design.size * design.shape[1] <= 45_000_000 else 10
    mode = np.zeros(design.shape[1])
    for _ in range(steps):
        chances = 1 / (1 + np.exp(-(design @ mode)))
        scaled = design * np.sqrt(chances * (1 - chances))[:, None]
        hessian = scaled.T @ scaled + np.eye(mode.size) / PRIOR_SD**2
        mode -= np.linalg.solve(hessian, design.T @ (chances - responses) + mode / PRIOR_SD**2)
    return read - start + (time.process_time() - read) * 100 / steps, mode


def measure(size: str, ranks: int) -> list:
    with tempfile.TemporaryDirectory() as scratch:
        case = write_case(Path(scratch), *map(int, size.split("x")))
        run = harness.gaussgap("run", case, "-o", case.with_suffix(".h5"), ranks=ranks)
        peer_seconds, mode = newton_seconds(case.with_name("data.csv"))
        with h5py.File(case.with_suffix(".h5")) as result:
            posterior = result["posterior"]
            # With few rows a coefficient, the mean lies a fair part of an sd beyond the mode.
            assert np.mean(((posterior["mean"] - mode) / posterior["sd"]) ** 2) < 0.25
            upper, estimate = (posterior[f"{name}_whitened"][0] for name in ("upper", "estimate"))
    seconds = run.cpu_seconds if ranks == 1 else run.seconds
    timings = [seconds, peer_seconds, seconds / peer_seconds, round(run.peak_megabytes)]
    return [size.replace("x", ", "), *timings, upper, upper / estimate]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=SIZES)
    parser.add_argument("--ranks", type=int, default=1, help="above 1, times are wall times")
    arguments = parser.parse_args()
    harness.print_table(
        [
            "Rows, columns",
            "gaussgap (s)",
            "NumPy (s)",
            "Ratio",
            "MB",
            "Bound (sd)",
            "Bound / estimate",
        ],
        (measure(size, arguments.ranks) for size in arguments.sizes),
    )


if __name__ == "__main__":
    main()
