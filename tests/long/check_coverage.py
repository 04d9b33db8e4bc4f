"""The check's verdicts, errors and bracket on random targets in one dimension, against quadrature.

Usage: python3 tests/long/check_coverage.py [COUNT]
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "benchmarks"))

import harness

# isort: split
import h5py
import numpy as np
from scipy import special

# In u = (x0 - centre) / scale, with a and b uniform on (0, 1).
FAMILIES = {
    "skewed": "exp(u) - 10^(2.5*a - 0.5)*u",
    "student": "(2.5 + 20*a^2)*log(1 + u^2/(4 + 40*a^2))",
    "two wells": "-log(exp(-u^2/2) + 10^(-5*a)*exp(-(u - 30*b^2)^2/2))",
    "contaminated": "-log(exp(-u^2/2) + 10^(-1 - 5*a)*exp(-u^2/(2*(1 + 30*b)^2)))",
    "kinked": "u^2/2 + 3*a*abs(u - b)",
    "rippled": "u^2/2 + 2*a*cos((1 + 6*b)*u)",
}


def truth(family: str, a: float, b: float, mean: float, sd: float) -> np.ndarray:
    """The mean and sd of u, and its W2 to the Gaussian."""
    u = np.sinh(np.linspace(-6.3, 6.3, 200_001))
    names = {"exp": np.exp, "log": np.log, "cos": np.cos, "u": u, "a": a, "b": b}
    with np.errstate(all="ignore"):
        values = eval(FAMILIES[family].replace("^", "**"), names)
    masses = np.exp(values.min() - values) * np.gradient(u)
    masses /= masses.sum()
    normals = special.ndtri(np.clip(np.cumsum(masses) - masses / 2, 1e-300, 1 - 1e-16))
    centre = masses @ u
    return np.array(
        [centre, *np.sqrt([(u - centre) ** 2, (u - mean - sd * normals) ** 2] @ masses)]
    )


def trial(folder: Path, family: str, seed: int) -> dict:
    generator = np.random.default_rng(seed)
    a, b = generator.random(2)
    scale = 10 ** generator.uniform(-3, 3)
    centre = scale * generator.normal(0, 3)
    potential = FAMILIES[family].replace("u", f"((x0 - ({centre}))/{scale})")
    case = folder / "case.toml"
    case.write_text(
        f'[target]\nkind = "formula"\ndimension = 1\npotential = "{potential}"\n'
        f"parameters = {{ a = {a}, b = {b} }}\n[posterior]\ncheck = true\nseed = {seed}\n"
    )
    harness.gaussgap("run", case, "-o", folder / "out.h5", "--force")
    with h5py.File(folder / "out.h5") as file:
        fit, check = file["posterior"], file["posterior/check"]
        mean, sd = (fit["mean"][0] - centre) / scale, fit["sd"][0] / scale
        *moments, distance = truth(family, a, b, mean, sd)
        error = np.hypot(moments[0] - mean, moments[1] - sd) / sd
        misses = np.array([check["mean"][0] - centre, check["sd"][0]]) / scale - moments
        errors = np.array([check["mean_error"][0], check["sd_error"][0]]) / scale
        lower, upper = (check[f"{end}_whitened"][0] for end in ("lower", "upper"))
        verdict = fit.attrs["verdict"]
    if max(np.abs(misses)) > 0.06 * moments[1] or distance / sd > upper + 1e-3:
        print(f"{family}, seed {seed}: a = {a:.3f}, b = {b:.3f}, error {error:.3f}, {verdict}")
    return {
        "Unknown": verdict == "unknown",
        "Wrong": verdict == ("good" if error > 0.1 else "poor"),
        "No moments": np.isnan(misses[0]),
        "Over 4 errors and 0.01 sd off": any(np.abs(misses) > np.fmax(4 * errors, 0.01 * sd)),
        "W2 outside the bracket": lower > distance / sd + 1e-3 or distance / sd > upper + 1e-3,
    }


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for family in FAMILIES:
            trials = [trial(Path(scratch), family, seed) for seed in range(count)]
            rows.append([family, count, *(sum(int(t[name]) for t in trials) for name in trials[0])])
    harness.print_table(["Family", "Targets", *trials[0]], rows)
    sys.exit(0 if all(row[3] <= count / 200 for row in rows) else 1)


if __name__ == "__main__":
    main()
