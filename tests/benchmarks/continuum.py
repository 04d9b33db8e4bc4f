"""The accuracy and the cost of /w2/continuum, and the cost of a JKO step."""

import sys
import tempfile
from pathlib import Path

import harness

sys.path.append(str(harness.ROOT / "tests" / "end_to_end"))

import h5py
import numpy as np
from distance_cases import CORRELATED, NEAR, KnownCase, gaussian_pair, product

TRAVELLING = [([5.0, 5.0], np.diag([1.0, 2.0])), ([5.072, 5.0], np.diag([1.0, 2.0]))]
FAR = [([3.0, 3.0], np.diag([1.0, 2.0])), ([-3.0, 3.0], 2 * np.eye(2))]


def near_pair(dimension: int, cells: int) -> KnownCase:
    starts = [([shift] * dimension, np.eye(dimension)) for shift in (0.5, 0.6)]
    return gaussian_pair(0.8 * np.eye(dimension) + 0.2, starts, 7, cells, end=1.0)


CASES = {
    "Near Gaussians, 128²": gaussian_pair(CORRELATED, NEAR, 10, 128, end=1.5),
    "Near Gaussians, 50²": gaussian_pair(CORRELATED, NEAR, 10, 50, end=1.5),
    "Near Gaussians in a steep drift, 128²": gaussian_pair(np.eye(2), TRAVELLING, 12, 128, end=1.0),
    "Far Gaussians that meet, 128²": gaussian_pair(CORRELATED, FAR, 12, 128, end=8.0),
    "Near Gaussians, 32³": near_pair(3, 32),
    "Near Gaussians, 16⁴": near_pair(4, 16),
    "Quartic, 1000 cells": product([0], 7, 1000, count=6),
    "Double well, 1000 cells": product([5], 7, 1000, count=6),
    "Turned quartics, 128²": product([0, 2], 7, 128, angle=0.5),
    "Turned quartics, 50²": product([0, 2], 7, 50, angle=0.5),
    "Turned double wells, 128²": product([4, 4], 7, 128, angle=0.5),
}


def run(folder: Path, text: str, *settings: str) -> float:
    (folder / "case.toml").write_text(text)
    (folder / "out.h5").unlink(missing_ok=True)
    options = [word for setting in settings for word in ("--set", setting)]
    return harness.gaussgap(
        "run", folder / "case.toml", "-o", folder / "out.h5", *options
    ).cpu_seconds


def continuum_row(folder: Path, name: str, case: KnownCase) -> list[object]:
    without = run(folder, case.text, "w2.continuum=false")
    seconds = run(folder, case.text)
    with h5py.File(folder / "out.h5") as result:
        miss, stated = case.compare(result)
        grid_bias = result["w2/grid"][-1] / case.distances[-1] - 1
    percents = [grid_bias, np.max(miss / case.distances), np.max(stated / case.distances)]
    return [
        name,
        case.distances.min(),
        *(100 * share for share in percents),
        np.max(miss / stated),
        seconds,
        seconds / without,
    ]


def jko_row(folder: Path, cells: int, step: float) -> list[object]:
    steps = 20
    starts = [([2.0, 2.0], 0.5 * np.eye(2))] * 2
    text = gaussian_pair(np.eye(2), starts, 8, cells, end=steps * step).text
    settings = [f"time.record_every={steps * step}", "w2.continuum=false"]
    without = run(folder, text, *settings)
    seconds = run(folder, text, *settings, f"jko.step={step}")
    with h5py.File(folder / "out.h5") as result:
        miss = abs(result["jko/mean"][-1, 0] - 2 / (1 + step) ** steps)
    return [f"{cells}²", step, miss, 1000 * (seconds - without) / steps]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        errors = ["Grid's final bias, %", "True error, %", "Stated error, %", "True / stated"]
        harness.print_table(
            ["Case", "Least W2", *errors, "CPU s", "Over no continuum"],
            (continuum_row(folder, *entry) for entry in CASES.items()),
        )
        harness.print_table(
            ["JKO cells", "Step", "Error of the mean", "CPU ms a step, with its W2"],
            (jko_row(folder, cells, step) for cells in (64, 128) for step in (0.001, 0.01, 0.1)),
        )


if __name__ == "__main__":
    main()
