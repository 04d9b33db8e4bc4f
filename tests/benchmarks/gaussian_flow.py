"""The cost of the Gaussian flow with its bounds, as whole processes, and its error: the largest
difference of any recorded moment from a run at a tenth of the tolerance."""

import tempfile
from pathlib import Path

import harness

# isort: split
import h5py
import numpy as np


def total(term: str, dimension: int) -> str:
    return " + ".join(term.format(i=i, j=(i + 1) % dimension) for i in range(dimension))


def radial_quartic(dimension: int) -> str:
    squares = total("x{i}^2", dimension)
    return f"({squares})/2 + 0.01*({squares})^2"


# The potential, the starting mean and variances, and the end.
CASES: dict[str, tuple[str, list[float], object, float]] = {
    "2-D quartic": (radial_quartic(2), [3, 3], [1, 2], 10),
    "The thesis's generic target": (
        "0.1*((x0+5)^2 + (x1+5)^2)^2 + 1e-5*exp(-((x0+5)*(x1+5))^2)",
        *([5, 5], 2, 60),
    ),
    "Two wells, as a formula": (
        "-log(exp(-((x0+5)^2 + (x1+5)^2)/2) + exp(-((x0-5)^2 + (x1+5)^2)/2))",
        *([0, 5], 2, 10),
    ),
    "The thesis's banana": (
        "sqrt(x0^2 + (x1-2)^2 + x0^2/0.004 + (x1 - 2 + 0.5*(x0^2 - 0.004))^2/0.0004)",
        *([-5, -2], [25, 0.1], 30),
    ),
    "A kink along a circle": ("abs(x0^2 + x1^2 - 4)", [1, 0], [1, 2], 1),
    "3-D rounded cone": ("sqrt(1 + x0^2 + 2*x1^2 + x2^2) + x0^2/2", [1, 0, 0], [1, 2, 3], 10),
    "100-D radial quartic": (radial_quartic(100), [1] * 100, 1, 10),
    "100-D Gaussian": (total("x{i}^2 + x{i}*x{j}/2", 100), [1] * 100, 1, 10),
    "100-D ring of softplus terms": (
        total("x{i}^2/2 + log(1 + exp(x{i} - x{j}))", 100),
        *([1] * 100, 1, 10),
    ),
}


def write_case(
    path: Path, potential: str, mean: list[float], variances: object, end: float
) -> None:
    path.write_text(f"""
        start = {{ mean = {mean}, covariance = {variances} }}
        time = {{ end = {end} }}
        target = {{ kind = "formula", dimension = {len(mean)}, potential = "{potential}" }}
    """)


def run(case: Path, *settings: str) -> tuple[float, np.ndarray]:
    output = case.with_suffix(".h5")
    cost = harness.gaussgap("run", case, "-o", output, "--force", *settings)
    with h5py.File(output) as result:
        flow = result["gaussian_flow"]
        return cost.cpu_seconds, np.append(flow["mean"], flow["covariance"])


def row(folder: Path, name: str) -> tuple[str, float, float]:
    case = folder / "case.toml"
    write_case(case, *CASES[name])
    seconds, moments = run(case)
    _, closer = run(case, "--set", "gaussian_flow.tolerance=1e-7")
    return name, seconds, float(np.abs(moments - closer).max())


def milliseconds_a_member(folder: Path, name: str, members: int = 1000) -> float:
    case = folder / "sweep.toml"
    write_case(case, *CASES[name])
    with case.open("a") as file:
        file.write(f"[sweep]\nbeta = {{ from = 0.5, to = 2, count = {members} }}\n")
    cost = harness.gaussgap("run", case, "-o", case.with_suffix(".h5"))
    return 1000 * cost.cpu_seconds / members


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        harness.print_table(["Target", "CPU seconds", "Error"], (row(folder, c) for c in CASES))
        cost = milliseconds_a_member(folder, "2-D quartic")
        print(f"A sweep of the 2-D quartic takes {cost:.2g} ms a member, its output included.")


if __name__ == "__main__":
    main()
