"""Whole runs of the methods that have no peer, beside another build.

Usage: whole_runs.py [--other PROGRAM] [NAME...]
"""

import argparse
import tempfile
from pathlib import Path

import harness

SCHOOLS = zip((28, 8, -3, 7, -1, 1, 18, 12), (15, 10, 16, 11, 9, 11, 10, 18), strict=True)
PLANE = "x0^4/4 - x0^2 + (x1 - x0/2)^2/2"
BALL = "(x0^2 + x1^2 + x2^2)/2 + 0.1*(x0^2 + x1^2 + x2^2)^2"
DISTANCES = "[fokker_planck]\n[w2]"
# The dimension, the potential and the methods.
CASES = {
    "schools": (
        10,
        "x0^2/50 + log(1 + exp(2*x1)/25) - x1"
        + "".join(
            f" + x{k}^2/2 + ({effect} - x0 - exp(x1)*x{k})^2/{2 * error**2}"
            for k, (effect, error) in enumerate(SCHOOLS, 2)
        ),
        "",
    ),
    "funnel": (
        100,
        "x0^2/18 + 49.5*x0 + exp(-x0)*(" + " + ".join(f"x{k}^2" for k in range(1, 100)) + ")/2",
        "",
    ),
    "mixture": (3, f"{PLANE} + (x2 - x1/2)^2/2", "[mixture_flow]\ncomponents = 4"),
    "jko": (2, PLANE, "[fokker_planck]\nlower = -6\nupper = 6\ncells = 128\n[jko]\nstep = 0.02"),
    "w2_plane": (2, PLANE, DISTANCES),
    "w2_cells": (2, PLANE, "[fokker_planck]\nlower = -7\nupper = 7\ncells = 256\n[w2]"),
    "w2_space": (3, BALL, DISTANCES),
}


def row(name: str, other: Path | None) -> list[object]:
    size, potential, tables = CASES[name]
    with tempfile.TemporaryDirectory() as folder:
        case = Path(folder, "case.toml")
        case.write_text(f"""
            target = {{ kind = "formula", dimension = {size}, potential = "{potential}" }}
            start = {{ mean = {[0.5] * size}, covariance = 0.5 }}
            time = {{ end = 2 }}
            {tables}
            """)

        def seconds(program: Path, *more: str) -> float:
            command = [program, "run", case, "-o", Path(folder, "out.h5"), "--force", *more]
            return harness.measure(command).cpu_seconds

        own = seconds(harness.PROGRAM)
        gridless = seconds(harness.PROGRAM, "--set", "w2.grid=false") if "w2" in tables else "-"
        return [name, own, gridless, seconds(other) if other else "-"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CASES))
    parser.add_argument("--other", type=Path, help="another gaussgap, such as version 0.1.0")
    arguments = parser.parse_args()
    harness.print_table(
        ["Case", "gaussgap, s", "With `w2.grid = false`, s", "Other, s"],
        (row(name, arguments.other) for name in arguments.names),
    )


if __name__ == "__main__":
    main()
