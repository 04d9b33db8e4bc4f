"""Every feature on a small and a large input, from the command line and from Python.

Usage: survey.py [--jobs N] [--limit SECONDS] [--keep FOLDER] [NAME...]
"""

import argparse
import functools
import os
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import harness

# isort: split
import numpy as np

os.environ["PYTHONPATH"] = str(harness.ROOT / "postprocess")

WELLS = "sum(i, 0, d - 1, x[i]^4/5 - x[i]^2/4 + x[i]/7 + (x[i] - x[(i + 1) % d])^2/3)"
SOFT = "sum(i, 0, d - 1, x[i]^2/3 + softplus(1.5*x[i] - x[(i + 1) % d]/2))"
QUARTIC = "sum(i, 0, d - 1, x[i]^2/2 + x[i]^4/30 + (x[i] - x[(i + 1) % d])^2/5)"
FLOW = "start = { mean = 0.7, covariance = 0.4 }\ntime.end = 3\n"
NO_FLOW = FLOW + "gaussian_flow.enabled = false\n"
BOX = "lower = -6, upper = 6"


@dataclass(frozen=True)
class Feature:
    """`case` gives the text of a case of some size, and may write its data into a folder."""

    name: str
    unit: str
    sizes: tuple[int, int]
    case: Callable[[int, Path], str]


def formula(potential: str, dimension: int) -> str:
    return f'target = {{ kind = "formula", dimension = {dimension}, potential = "{potential}" }}\n'


def by_dimension(name: str, sizes: tuple[int, int], potential: str, rest: str) -> Feature:
    return Feature(name, "d", sizes, lambda size, _: formula(potential, size) + rest)


def by_count(name: str, unit: str, sizes: tuple[int, int], case: str) -> Feature:
    return Feature(name, unit, sizes, lambda size, _: case.replace("SIZE", str(size)))


def by_cells(name: str, sizes: tuple[int, int], target: str, keys: str = "", rest: str = ""):
    grid = f"fokker_planck = {{ {BOX}, cells = SIZE{keys and ', ' + keys} }}\n"
    return by_count(name, "cells an axis", sizes, target + FLOW + grid + rest)


def drift(terms: list[str], diffusion: str) -> str:
    keys = f"dimension = {len(terms)}, drift = {terms}, diffusion = {diffusion}"
    return f'target = {{ kind = "drift", {keys} }}\n'


def swirl(size: int) -> list[str]:
    return [f"tanh(x{(i + 1) % size}) - x{i} - x{i}^3/9 + sin(2*t)/3" for i in range(size)]


def regression(name: str, kind: str, keys: str, rest: str, rows: tuple[int, int]) -> Feature:
    def case(count: int, folder: Path) -> str:
        random = np.random.default_rng(5)
        columns = random.normal(size=(count, 8)).round(4)
        group = random.integers(12, size=count)
        mean = columns @ random.normal(size=8) / 4 + group / 12 - 0.5
        noisy = mean + random.normal(size=count)
        counts = random.poisson(np.exp(mean))
        response = {"logistic": noisy > 0, "probit": noisy > 0, "linear": noisy}.get(kind, counts)
        names = [f"c{k}" for k in range(8)]
        table = np.column_stack([response, columns, group])
        np.savetxt(folder / "data.csv", table, "%g", ",", header=",".join(["y", *names, "group"]))
        return f"""{rest}
            [target]
            kind = "{kind}"
            data = "data.csv"
            response = "y"
            predictors = {[*names, "group"]}
            factors = ["group"]
            prior_sd = 3
            {keys}"""

    return Feature(name, "rows", rows, case)


def mixture(count: int, _: Path) -> str:
    means = np.random.default_rng(2).normal(0, 1.5, (count, 3)).tolist()
    keys = f"weights = {[1] * count}, means = {means}, covariances = 0.8"
    return f'target = {{ kind = "mixture", {keys} }}\n' + FLOW


def samples(count: int, folder: Path) -> str:
    np.save(folder / "points.npy", np.random.default_rng(3).gamma(3, 0.3, (count, 3)))
    return formula(SOFT, 3) + 'start.exact.samples = "points.npy"\ntime.end = 3\ncoupling = {}'


def filtered(count: int, folder: Path) -> str:
    times = np.linspace(0, 3 * count / 100, count + 1)[1:]
    noise = np.random.default_rng(4).normal(0, 0.3, count)
    np.savetxt(folder / "seen.csv", np.column_stack([times, np.sin(times) / 3 + noise]), "%g", ",")
    return f"""{drift(swirl(3), "0.2")}{NO_FLOW.replace("= 3", f"= {times[-1]}")}
        kalman = {{ observation = ["x0 + x1/2"], noise = 0.1, data = "seen.csv" }}"""


PLANE = formula(WELLS, 2)
LINE = formula(WELLS, 1)
CYCLE = drift(["x1 + x0 - x0^3/2", "-x0 - x1/2"], "0.4")
FIT = "posterior = {}"
NARROW_FLOW = "start = { mean = 0, covariance = 0.1 }\ntime.end = 1"
ROWS = (400, 40_000)
SWEEP = "sweep.sobol = { count = SIZE, beta = { from = 0.5, to = 3 } }"
FEATURES = [
    by_dimension("Flow: polynomial", (6, 120), WELLS, FLOW),
    by_dimension("Flow: softplus terms", (6, 120), SOFT, FLOW),
    by_dimension("Flow: annealed", (2, 40), SOFT, 'beta = "1 + t"\n' + FLOW),
    Feature("Flow: driven drift", "d", (2, 40), lambda size, _: drift(swirl(size), "0.3") + FLOW),
    Feature("Flow: mixture target", "components", (3, 30), mixture),
    by_count(
        "Flow: long record", "times", (100, 50_000), f'{PLANE}{FLOW}time.record_every = "3/SIZE"'
    ),
    regression("Flow: Poisson", "poisson", "", NARROW_FLOW, (400, 10_000)),
    by_dimension("Bracket: map", (1, 2), WELLS, FLOW + "bracket = {}"),
    by_dimension("Bracket: chain", (6, 120), QUARTIC, FLOW + "bracket = {}"),
    by_dimension("Hermite", (2, 8), QUARTIC, FLOW + "hermite = {}"),
    by_dimension("Coupling", (2, 100), WELLS, FLOW + "coupling = {}"),
    Feature("Coupling from samples", "samples", (1000, 1_000_000), samples),
    by_dimension("Posterior: convex formula", (6, 120), SOFT, FIT),
    by_dimension("Posterior: with wells", (2, 40), WELLS, FIT),
    regression("Posterior: probit", "probit", "", FIT, ROWS),
    regression("Posterior: negative binomial", "negative_binomial", "size = 3", FIT, ROWS),
    regression("Posterior: Student-t priors", "logistic", "prior_df = 4", FIT, ROWS),
    regression("Posterior: unknown sigma", "linear", "", FIT, ROWS),
    regression("Posterior: Laplace's fit", "poisson", "", 'posterior.certify = "laplace"', ROWS),
    by_dimension("Grid: automatic", (1, 3), WELLS, FLOW + "fokker_planck = {}"),
    by_cells("Grid: given", (64, 512), PLANE),
    by_cells("Grid: spectrum", (48, 192), PLANE, "eigenvalues = 6"),
    by_cells("Grid: steady drift", (48, 192), CYCLE, "steady_state = true"),
    by_cells("Grid: driven", (32, 128), drift(swirl(2), "0.3")),
    by_cells("Grid: inertia", (48, 192), drift(["x1", "-x0 - x0^3/5 - x1"], "[0, 0.5]")),
    by_cells("Grid: exit time", (48, 192), PLANE, 'boundary = "absorbing", exit_time = true'),
    by_cells("W2: to the target too", (32, 128), PLANE, rest="w2.to_target = true"),
    by_cells("W2: continuum alone", (24, 64), formula(WELLS, 3), rest="w2.grid = false"),
    by_cells("JKO", (32, 96), PLANE, rest="jko = {}"),
    by_cells("ULA beside a grid", (32, 128), PLANE, rest="ula = {}"),
    by_dimension("ULA", (2, 100), SOFT, NO_FLOW + "ula = {}"),
    by_dimension("MALA", (2, 100), SOFT, NO_FLOW + "mala = {}"),
    by_dimension("SVGD", (2, 100), SOFT, NO_FLOW + "svgd = {}"),
    by_dimension("Bures-JKO", (2, 40), SOFT, NO_FLOW + "bures_jko = {}"),
    by_dimension("Forward-backward", (2, 40), SOFT, NO_FLOW + "forward_backward = {}"),
    by_dimension(
        "Descents", (2, 200), SOFT, NO_FLOW + "gradient_descent = {}\nproximal_point = {}"
    ),
    by_dimension("Mixture flow", (2, 12), WELLS, NO_FLOW + "mixture_flow = {}"),
    Feature("Filter", "readings", (200, 20_000), filtered),
    by_count("Sweep", "members", (16, 2048), LINE + FLOW + SWEEP),
]


def row(feature: Feature, scratch: Path, limit: float) -> list[object]:
    seconds = functools.partial(harness.cpu_seconds_within, limit)
    times, report = [], []
    for size in feature.sizes:
        folder = scratch / f"{FEATURES.index(feature)}_{size}"
        folder.mkdir(parents=True, exist_ok=True)
        case, result = folder / "case.toml", folder / "out.h5"
        case.write_text(feature.case(size, folder))
        times.append(seconds([harness.PROGRAM, "run", case, "-o", result, "--force"]))
        if isinstance(times[-1], float):
            report = [sys.executable, "-m", "gaussgap", "report", result]
    sizes = "{:,} and {:,} ".format(*feature.sizes) + feature.unit
    return [feature.name, sizes, *times, seconds(report) if report else "-"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the beginnings of the features' names")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--limit", type=float, default=60, help="on each command, in seconds")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the cases")
    arguments = parser.parse_args()
    chosen = [each for each in FEATURES if each.name.startswith(tuple(arguments.names) or "")]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(arguments.jobs) as pool:
        folder = arguments.keep or Path(scratch)
        harness.print_table(
            ["Feature", "Sizes", "Small (s)", "Large (s)", "Its report (s)"],
            pool.map(lambda feature: row(feature, folder, arguments.limit), chosen),
        )


if __name__ == "__main__":
    main()
