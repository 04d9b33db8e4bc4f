"""The main job beside SciPy's expm_multiply and POT's emd2: 50 x 50 cells, W2 every 0.01.

The peer does what FPlanck's users do: one exponential action and one dense LP a step. It is handed
the Gaussian flow's moments for nothing, and its Python start-up is not counted.
"""

import argparse
import tempfile
import time
from pathlib import Path

import harness  # isort: skip

import h5py
import numpy as np
import ot
from scipy import special, stats
from scipy.sparse.linalg import expm_multiply

from fokker_planck import generator

CELLS, SPACING, STEP = 50, 0.4, 0.01
CENTRES = (np.arange(CELLS) - (CELLS - 1) / 2) * SPACING
POINTS = np.stack(np.meshgrid(CENTRES, CENTRES, indexing="ij"), axis=-1).reshape(-1, 2)

GAUSSIAN = "(x0**2 - 2*x0*(x1+2) + 3*(x1+2)**2)/4"
BIMODAL = "-log(exp(-((x0+5)**2 + (x1+5)**2)/2) + exp(-((x0-5)**2 + (x1+5)**2)/2))"
QUARTIC = "0.1*((x0+5)**2 + (x1+5)**2)**2"
# Each thesis case, its potential for the peer, and whether gaussgap gets that as a formula too.
CASES = [
    ("gaussian_same", GAUSSIAN, False),
    ("gaussian_separate", GAUSSIAN, True),
    ("bimodal_symmetric", BIMODAL, True),
    ("generic", QUARTIC, True),
]


def peer(result: h5py.File, formula: str, stride: int) -> tuple[float, float]:
    """The peer's seconds, and the largest difference between its W2 and gaussgap's."""
    names = {"log": np.log, "exp": np.exp}
    began = time.perf_counter()
    potential = eval(formula, names, {"x0": POINTS[:, 0], "x1": POINTS[:, 1]})
    step = STEP * generator(potential.reshape(CELLS, CELLS), SPACING)
    cost = ot.dist(POINTS, POINTS)
    masses = [result["fokker_planck/mass"][0].ravel()]
    for _ in result["time"][1:]:
        masses.append(expm_multiply(step, masses[-1]))
    flow_seconds = time.perf_counter() - began

    rows = range(stride // 2, len(masses), stride)
    difference = 0.0
    began = time.perf_counter()
    for row in rows:
        law = [result[f"gaussian_flow/{name}"][row] for name in ("mean", "covariance")]
        gaussian = special.softmax(stats.multivariate_normal(*law).logpdf(POINTS))
        squared, log = ot.emd2(
            masses[row] / masses[row].sum(), gaussian, cost, numItermax=10**9, log=True
        )
        if log["warning"]:
            raise RuntimeError(log["warning"])
        difference = max(difference, abs(np.sqrt(squared) - result["w2/grid"][row]))
    return flow_seconds + (time.perf_counter() - began) * len(masses) / len(rows), difference


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--end", type=float, default=10.0, help="the time at which each case ends")
    parser.add_argument(
        "--stride", type=int, default=1, help="POT solves every Nth LP, and its time is scaled up"
    )
    parser.add_argument("--cases", nargs="+", default=[case[0] for case in CASES])
    options = parser.parse_args()

    def row(name: str, formula: str, as_formula: bool, folder: str) -> list[object]:
        output = Path(folder) / f"{name}.h5"
        settings = [f"time.end={options.end}", f"w2.every={STEP}"]
        if as_formula:
            settings.append(f'target={{kind="formula", dimension=2, potential="{formula}"}}')
        case = harness.ROOT / "inputs" / "thesis" / f"{name}.toml"
        overrides = [word for setting in settings for word in ("--set", setting)]
        ours = harness.gaussgap("run", case, "-o", output, *overrides).seconds
        with h5py.File(output) as result:
            theirs, difference = peer(result, formula, options.stride)
        target = "formula" if as_formula else "gaussian"
        return [name, target, ours, round(theirs), round(theirs / ours), difference]

    with tempfile.TemporaryDirectory() as folder:
        harness.print_table(
            ["Case", "Target", "gaussgap, s", "SciPy + POT, s", "Ratio", "Largest W2 difference"],
            (row(*case, folder) for case in CASES if case[0] in options.cases),
        )


if __name__ == "__main__":
    main()
