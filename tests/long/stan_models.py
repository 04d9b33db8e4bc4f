"""Real Stan programs against posteriordb's reference draws, and against CmdStan's own methods.

Usage: CMDSTAN=FOLDER python3 tests/long/stan_models.py DATA WORK [PART ...]

DATA holds eight_schools.csv, kidiq.csv, mesquite.csv, kilpisjarvi.csv and reference_moments.csv
(posterior, parameter, mean, sd), from posteriordb. WORK keeps the compiled models between runs.
The parts are moments, speed, fits and features; by default all.
"""

import csv
import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "benchmarks"))

import harness

# isort: split
import h5py
import numpy as np

PROGRAMS = Path(__file__).resolve().with_name("stan")
FLAT = 1e7
NUTS_CHAINS = 4
SEEDS = int(os.environ.get("SEEDS", 5))


@dataclass(frozen=True)
class Model:
    name: str
    program: str
    data: dict
    reference: str = ""
    may_be_good: bool = True


def line(x: np.ndarray, y: np.ndarray, mean=(0, 0), sd=(FLAT, FLAT), noise=FLAT) -> dict:
    priors = {"prior_mean": mean, "prior_sd": sd, "noise_scale": noise}
    return {"N": len(x), "x": x.tolist(), "y": y.tolist(), **priors}


def simulated_returns(count: int = 200) -> dict:
    generator = np.random.default_rng(3)
    variance, returns = 0.25, []
    for _ in range(count):
        returns.append(5 + np.sqrt(variance) * generator.standard_normal())
        variance = 1.5 + 0.5 * (returns[-1] - 5) ** 2 + 0.3 * variance
    return {"N": count, "y": returns}


def models(folder: Path) -> list[Model]:
    schools, kids, trees, lake = (
        np.genfromtxt(folder / f"{name}.csv", delimiter=",", names=True)
        for name in ("eight_schools", "kidiq", "mesquite", "kilpisjarvi")
    )
    effects = {"J": 8, "y": schools["y"].tolist(), "sigma": schools["sigma"].tolist()}
    volumes = np.log(trees["diam1"] * trees["diam2"] * trees["canopy_height"])
    summers = line(lake["x"], lake["y"], (lake["y"].mean(), 0), (100, 0.1 / 3))
    return [
        Model("centred", "schools", effects | {"centred": 1}, "eight_schools_mu_tau", False),
        Model("noncentred", "schools", effects | {"centred": 0}, "eight_schools_mu_tau", False),
        Model("kidiq", "line", line(kids["mom_iq"], kids["kid_score"], noise=2.5), "kidiq_momiq"),
        Model("mesquite", "line", line(volumes, np.log(trees["weight"])), "mesquite_logvolume"),
        Model("kilpisjarvi", "line", summers, "kilpisjarvi"),
        Model("garch", "volatility", simulated_returns()),
    ]


def run(work: Path, model: Model, keys: str = "") -> tuple[h5py.Group, harness.Measurement]:
    (work / f"{model.name}.json").write_text(json.dumps(model.data))
    case = work / f"{model.name}.toml"
    case.write_text(
        f'[target]\nkind = "stan"\nprogram = "{PROGRAMS / model.program}.stan"\n'
        f'data = "{model.name}.json"\n[posterior]\n{keys}\n'
    )
    measured = harness.gaussgap("run", case, "-o", case.with_suffix(".h5"), "--force")
    return h5py.File(case.with_suffix(".h5"), driver="core")["posterior"], measured


def cmdstan(work: Path, model: Model, *words: str) -> list[object]:
    """The command that runs CmdStan's own build of the model, and writes output.csv."""
    executable = work / model.program
    if not executable.exists():
        shutil.copy(PROGRAMS / f"{model.program}.stan", work)
        subprocess.run(["make", "-s", "-C", os.environ["CMDSTAN"], executable], check=True)
    data = f"file={work / model.name}.json"
    return [executable, *words, "data", data, "output", f"file={work}/output.csv"]


def moments(folder: Path, work: Path) -> bool:
    with open(folder / "reference_moments.csv") as file:
        references = list(csv.DictReader(file))
    rows = []
    for model in models(folder)[:-1]:
        wanted = [row for row in references if row["posterior"] == model.reference]
        truth = np.array([[float(row[name]) for row in wanted] for name in ("mean", "sd")])
        verdicts, misses = [], []
        for seed in range(SEEDS):
            result, _ = run(work, model, f"seed = {seed}")
            found = np.array([result["constrained"][name] for name in ("mean", "sd")])
            found = found[:, 8:10] if model.program == "schools" else found
            misses.append(np.max(np.abs(found - truth) / truth[1]))
            verdicts.append(result.attrs["verdict"])
            result.file.close()
        unknown = int(np.isnan(misses).sum())
        passes = not np.any(np.array(misses) > 0.05) and (unknown == 0 or model.name == "centred")
        passes = passes and (model.may_be_good or "good" not in verdicts)
        said = "/".join(sorted(set(verdicts)))
        rows.append([model.name, said, unknown, float(np.fmax.reduce(misses)), passes])
    harness.print_table(["Model", "Verdict", "Moments unknown", "Worst miss (sd)", "Passes"], rows)
    return all(row[-1] for row in rows)


def speed(folder: Path, work: Path) -> None:
    """CPU seconds of whole processes. Starting gaussgap is mostly loading MPI and PETSc."""
    starting = min(harness.gaussgap("keys", "posterior").cpu_seconds for _ in range(3))
    rows = []
    for model in models(folder):
        ours, peers = [], []
        for seed in range(SEEDS):
            result, measured = run(work, model, f"seed = {seed}")
            verdict = result.attrs["verdict"]
            result.file.close()
            ours.append(measured.cpu_seconds)
            command = cmdstan(work, model, "sample", f"num_chains={NUTS_CHAINS}")
            peers.append(harness.measure([*command, "random", f"seed={seed + 1}"]).cpu_seconds)
        own, peer = float(np.median(ours)), float(np.median(peers))
        rows.append([model.name, verdict, own, peer, own / peer])
    print(f"Starting gaussgap takes {starting:.2f} s.")
    harness.print_table(["Model", "Verdict", "gaussgap (s)", "NUTS (s)", "Ratio"], rows)


def fits(folder: Path, work: Path) -> bool:
    """The Gaussian that is read from CmdStan's output has the moments of the draws in it."""
    model = models(folder)[3]
    run(work, model)[0].file.close()
    rows = []
    for method, exact in (
        ("variational algorithm=meanfield", True),
        ("variational algorithm=fullrank", True),
        ("pathfinder num_paths=1", True),
        ("pathfinder", False),
        ("laplace", True),
    ):
        words = method.split()
        if method == "laplace":
            harness.measure(cmdstan(work, model, "optimize", "jacobian=1"))
            words.append(f"mode={shutil.copy(work / 'output.csv', work / 'mode.csv')}")
        harness.measure([*cmdstan(work, model, *words), "random", "seed=1"])
        lines = (work / "output.csv").read_text().splitlines()
        draws = np.loadtxt([text for text in lines if text[:1] != "#"][1:], delimiter=",")[:, -3:]
        draws[:, 2] = np.log(draws[:, 2])
        result, _ = run(work, model, 'certify = { draws = "output.csv" }')
        given = result["certified"]
        apart = np.hypot(draws.mean(0) - given["mean"], draws.std(0) - given["sd"]) / given["sd"]
        passes = apart.max() < 0.12 and (given.attrs["noise"] == 0) == exact
        error = given["check/fit_error"][:].max()
        rows.append([method, given.attrs["verdict"], error, given.attrs["noise"], passes])
        result.file.close()
    harness.print_table(["Fit of mesquite", "Verdict", "Worst error", "Noise", "Passes"], rows)
    return all(row[-1] for row in rows)


def features(folder: Path, work: Path) -> bool:
    generator = np.random.default_rng(0)
    counts = np.array([31, 51, 121])
    draws = np.column_stack([generator.dirichlet(counts, 4000), generator.normal(2, 0.1, 4000)])
    header = "shares.1,shares.2,shares.3,rate"
    np.savetxt(work / "rounded.csv", draws, "%.6g", ",", header=header, comments="")
    result, _ = run(work, Model("features", "features", {}), 'certify = { draws = "rounded.csv" }')
    shares = counts / counts.sum()
    sds = np.append(np.sqrt(shares * (1 - shares) / (counts.sum() + 1)), 0.1)
    found = result["constrained"]
    miss = np.max(np.hypot(found["mean"] - np.append(shares, 2), found["sd"] - sds) / sds)
    print(f"A simplex and a solver: {miss:.3f} sd from the closed form, {result.attrs['verdict']}.")
    return bool(miss < 0.05 and result.attrs["verdict"] == "good")


def main() -> None:
    folder, work = (Path(word).resolve() for word in sys.argv[1:3])
    work.mkdir(exist_ok=True)
    os.environ["GAUSSGAP_CACHE"] = str(work / "cache")
    parts = {part.__name__: part for part in (moments, speed, fits, features)}
    outcomes = [parts[name](folder, work) for name in sys.argv[3:] or parts]
    sys.exit(1 if False in outcomes else 0)


if __name__ == "__main__":
    main()
