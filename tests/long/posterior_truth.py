"""The posterior's bound over the true W2, measured on a grid, for random regressions with two
coefficients. Fails if a bound is below the truth.

Usage: python3 tests/long/posterior_truth.py [PROBLEMS_A_ROW]
"""

import itertools
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "benchmarks"))

import h5py
import harness
import numpy as np


def run(folder: Path, text: str) -> h5py.File:
    case = Path(tempfile.mkdtemp(dir=folder)) / "case.toml"
    case.write_text(text)
    harness.gaussgap("run", case, "-o", case.with_suffix(".h5"))
    return h5py.File(case.with_suffix(".h5"))


def measure(folder: Path, kind: str, rows: int, generator: np.random.Generator) -> list[float]:
    """The bound and the estimate over the truth, and the truth's relative error."""
    predictor = 0.5 + generator.standard_normal(rows)
    rate = np.exp(generator.uniform(-0.5, 1) + generator.uniform(-1, 1) * predictor)
    counts = generator.poisson(rate)
    responses = counts if kind == "poisson" else generator.binomial(1, rate / (1 + rate))
    table = np.column_stack([responses, predictor])
    np.savetxt(folder / "data.csv", table, delimiter=",", header="y,x", comments="")
    target = (
        f'[target]\nkind = "{kind}"\ndata = "../data.csv"\nresponse = "y"\npredictors = ["x"]\n'
        "prior_sd = 2.5\n"
    )
    posterior = run(folder, target + "[posterior]")["posterior"]
    mean, sd = posterior["mean"][:], posterior["sd"][:]
    covariance = posterior["covariance"][:].tolist()
    reach = (7 + 30 * np.nan_to_num(posterior["estimate_whitened"][0], nan=0.5)) * sd
    truth = run(
        folder,
        f"{target}[start]\nmean = {list(mean)}\ncovariance = {covariance}\n"
        "[time]\nend = 1e-9\nrecord_every = 1e-9\n[w2]\nto_target = true\n[fokker_planck]\n"
        f"lower = {list(mean - reach)}\nupper = {list(mean + reach)}\ncells = 80",
    )["w2"]
    true, error = (truth[f"gaussian_to_target_continuum{end}"][0] for end in ("", "_error"))
    return [posterior["upper"][0] / true, posterior["estimate"][0] / true, error / true]


def main() -> None:
    problems = int(sys.argv[1]) if len(sys.argv) > 1 else 4
    generator = np.random.default_rng(0)
    lines = []
    violations = 0
    with tempfile.TemporaryDirectory() as scratch:
        for kind, rows in itertools.product(("logistic", "poisson"), (10, 30, 100, 1000)):
            bounds, estimates, errors = np.transpose(
                [measure(Path(scratch), kind, rows, generator) for _ in range(problems)]
            )
            violations += np.sum(bounds < 1 - errors)
            spans = [
                f"{np.nanmin(each):.3g} to {np.nanmax(each):.3g}" for each in (bounds, estimates)
            ]
            lines.append([kind, rows, *spans, errors.max()])
    harness.print_table(
        ["Model", "Rows", "Bound / true", "Estimate / true", "Relative error of the truth"], lines
    )
    sys.exit(1 if violations else 0)


if __name__ == "__main__":
    main()
