"""[posterior], the flow and MALA on posteriordb's data, against independent values.

Usage: python3 tests/long/posteriordb.py FOLDER, where FOLDER holds wells.csv (wells_data),
nes_logit.csv (nes_logit_data) and peregrine_counts.csv (GLM_Poisson_Data), one column a variable.
"""

import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "benchmarks"))

import h5py
import harness
import numpy as np

# Means and standard deviations under flat priors, by product Gauss-Hermite quadrature.
MALA_CASES = [
    {
        "file": "nes_logit.csv",
        "kind": "logistic",
        "response": "vote",
        "predictors": ["income"],
        "step": 0.0003,
        "steps": 700,
        "particles": 2000,
        "mean": [-1.406325, 0.3270826],
        "sd": [0.1897718, 0.05697021],
    },
    {
        "file": "peregrine_counts.csv",
        "kind": "poisson",
        "response": "C",
        "predictors": ["year", "year^2", "year^3"],
        "step": 0.00001,
        "steps": 2500,
        "particles": 10000,
        "mean": [4.284578, 1.246171, 0.06933669, -0.2296048],
        "sd": [0.02935303, 0.04477146, 0.02351726, 0.0233699],
    },
]


def run(folder: Path, case: dict, tables: str) -> h5py.File:
    precision = case.get("prior_precision", 0)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "case.toml"
        path.write_text(f"""
[target]
kind = "{case["kind"]}"
data = "{folder / case["file"]}"
response = "{case["response"]}"
predictors = {case["predictors"]}
prior_sd = {precision**-0.5 if precision else "inf"}
{tables}""")
        harness.gaussgap("run", path, "-o", path.with_suffix(".h5"))
        return h5py.File(path.with_suffix(".h5"))


def relative_error(found: object, expected: object) -> float:
    return float(np.max(np.abs(np.asarray(found) / np.asarray(expected) - 1)))


def check_posterior(folder: Path, case: dict) -> list:
    # The flow starts at the optimum, and its bounds need a few times 1 / alpha to settle.
    end = 20 / (case["prior_precision"] or 1)
    start = f"[start]\nmean = {case['mean']}\ncovariance = {case['covariance']}\n"
    result = run(folder, case, f"[posterior]\n{start}[time]\nend = {end}\nrecord_every = {end}")
    posterior = result["posterior"]
    close = max(
        relative_error(result["gaussian_flow/residual"][-1], case["residual"]),
        *(
            relative_error(posterior[name], case[name])
            for name in ("mean", "covariance", "estimate", "estimate_whitened")
        ),
    )
    errors = [relative_error(posterior[name], case[name]) for name in ("upper", "upper_whitened")]
    if "gronwall" in case:
        errors.append(relative_error(result["bound/gronwall"][-1], case["gronwall"]))
    if "stein" in case:
        # The reference has only the isotropic Stein bound, which ours may improve on.
        assert result["bound/stein"][-1] > case["true"]
        errors.append(result["bound/stein"][-1] / case["stein"] - 1)
    bounds = max(errors)
    upper, true = posterior["upper"][0], case["true"]
    return [
        f"{case['file'][:-4]}, {len(case['mean'])} coefficients",
        f"{case['prior_precision'] ** -0.5:g}" if case["prior_precision"] else "flat",
        true,
        upper / true,
        posterior["upper_whitened"][0] / case["true_whitened"],
        posterior["estimate"][0] / true,
        close,
        bounds,
        close < 1e-5 and bounds < 1e-3 and true < upper < 3 * true,
    ]


def check_mala(folder: Path, case: dict) -> list:
    mean, sd, count = np.array(case["mean"]), np.array(case["sd"]), case["particles"]
    end = case["step"] * case["steps"]
    result = run(
        folder,
        case,
        f"[start]\nmean = {list(mean + sd)}\ncovariance = {list(sd**2 / 100)}\n"
        f"[time]\nend = {end}\nrecord_every = {end}\n[gaussian_flow]\nenabled = false\n"
        f"[mala]\nparticles = {count}\nstep = {case['step']}",
    )["mala"]
    mean_error = np.max(np.abs(result["mean"][-1] - mean) / sd) * np.sqrt(count)
    sd_error = relative_error(np.sqrt(np.diag(result["covariance"][-1])), sd) * np.sqrt(2 * count)
    rate = result["acceptance_rate"][-1]
    return [case["file"][:-4], count, rate, mean_error, sd_error, max(mean_error, sd_error) < 3.5]


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    cases = json.loads((harness.ROOT / "tests/reference/posterior.json").read_text())["cases"]
    posteriors = [check_posterior(folder, case) for case in cases]
    ratios = ["Bound / true", "Whitened", "Estimate / true"]
    errors = ["Error of fit, b and estimate", "Error of bounds"]
    harness.print_table(["Model", "prior_sd", "True W2", *ratios, *errors, "Passes"], posteriors)
    samples = [check_mala(folder, case) for case in MALA_CASES]
    errors = ["Error of means (standard errors)", "Error of sds (standard errors)"]
    harness.print_table(["MALA on", "Particles", "Acceptance", *errors, "Passes"], samples)
    sys.exit(0 if all(row[-1] for row in posteriors + samples) else 1)


if __name__ == "__main__":
    main()
