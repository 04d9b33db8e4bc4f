"""What enclosing the integrals costs, in time and in tightness, beside version 0.1.0, which
estimated them. Usage: enclosures.py PATH_OF_THAT_PROGRAM"""

import sys
import tempfile
from pathlib import Path

import harness
from gaussian_flow import radial_quartic, total, write_case

# isort: split
import h5py
import numpy as np

PLANE = "(x0^2 + x1^2)/2"
POTENTIALS: dict[str, tuple[int, str]] = {
    "1-D quartic": (1, "x0^2/2 + x0^4/4"),
    "1-D double well": (1, "x0^4/4 - x0^2"),
    "2-D quartic": (2, radial_quartic(2)),
    "40-D ring of quartic springs": (40, total("x{i}^2/2 + 0.01*(x{i} - x{j})^4", 40)),
    "100-D radial quartic": (100, radial_quartic(100)),
    "1-D softplus, weak prior": (1, "0.005*x0^2 + 8*log(1 + exp(x0)) - 5*x0"),
    "2-D softplus, anisotropic": (2, "x0^2/2 + 4*x1^2 + 4*log(1 + exp(x0 + 2*x1))"),
    "100-D ring of softplus terms": (100, total("x{i}^2/2 + log(1 + exp(x{i} - x{j}))", 100)),
    "20-D lasso": (20, total("x{i}^2/2 + (x{i} - x{j})^2/2 + abs(x{i})", 20)),
    "10-D ring of terms in two variables": (10, total("x{i}^2/2 + 0.2*sin(x{i})*cos(x{j})", 10)),
    "2-D log-sum-exp": (2, f"{PLANE} + log(exp(x0) + exp(x1) + exp(-x0 - x1))"),
    "2-D rounded cone": (2, f"{PLANE} + sqrt(1 + x0^2 + 2*x1^2)"),
    "2-D cone": (2, f"{PLANE} + sqrt(x0^2 + x1^2)"),
    "2-D kink along a circle": (2, f"{PLANE} + max(x0^2 + x1^2, 1)"),
    "3-D rounded cone": (3, f"{PLANE} + x2^2/2 + sqrt(1 + x0^2 + x1^2 + x2^2)"),
}


def write_regression(path: Path, rows: int, columns: int) -> None:
    random = np.random.default_rng(0)
    design = random.normal(size=(rows, columns - 1))
    odds = np.exp(design @ random.normal(size=columns - 1) / np.sqrt(columns))
    names = [f"v{i}" for i in range(columns - 1)]
    table = np.column_stack([random.random(rows) < odds / (1 + odds), design])
    data = path.with_suffix(".csv")
    np.savetxt(data, table, "%.6g", ",", header=",".join(["y", *names]), comments="")
    path.write_text(f"""
        start = {{ mean = 0.0, covariance = 0.1 }}
        time = {{ end = 0.1 }}
        [target]
        kind = "logistic"
        data = "{data.name}"
        response = "y"
        predictors = {names}
        prior_sd = 1.0
    """)


def timed(program: object, case: Path) -> tuple[float, np.ndarray]:
    output = case.with_suffix(".h5")
    command = [program, "run", case, "-o", output, "--force"]
    seconds = min(harness.measure(command).cpu_seconds for _ in range(2))
    with h5py.File(output) as result:
        return seconds, result["bound/upper"][1:]


def row(name: str, case: Path) -> tuple[object, ...]:
    before, estimated = timed(sys.argv[1], case)
    after, enclosed = timed(harness.PROGRAM, case)
    with h5py.File(case.with_suffix(".h5")) as result:
        if result["bound"].attrs["integrals"] != "enclosed":
            raise RuntimeError(f"{name} is not enclosed")
    return name, before, after, after / before, f"{100 * np.max(enclosed / estimated - 1):.1f}%"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        case = Path(folder) / "case.toml"
        rows = []
        for name, (dimension, potential) in POTENTIALS.items():
            write_case(case, potential, [1.0] * dimension, 1.0, 10)
            rows.append(row(name, case))
        for size in ((800, 4), (10_000, 30)):
            write_regression(case, *size)
            rows.append(row("Logistic, {:,} by {}".format(*size), case))
    harness.print_table(["Target", "Estimated, s", "Enclosed, s", "Ratio", "Most loosened"], rows)


if __name__ == "__main__":
    main()
