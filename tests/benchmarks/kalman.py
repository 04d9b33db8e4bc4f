"""The filter with and without its bound, beside another build and beside JAX.

Usage: python3 tests/benchmarks/kalman.py [--other PROGRAM] [--jax PYTHON] [--keep FOLDER] [NAME...]
"""

import argparse
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import harness

# isort: split
import h5py
import numpy as np

NOISE = 0.01
REPEATS = 3
# Of nine updated means in ten, in standard deviations.
# JAX takes the fewest fixed steps that reach it.
ACCURACY = 1e-5


@dataclass(frozen=True)
class Model:
    """`drift` and `observation` are array expressions of x, and `terms` the same as formulas."""

    drift: str
    observation: str
    terms: list[str]
    observed_terms: list[str]
    diffusion: list[float]
    mean: list[float]
    interval: float
    readings: int
    other_readings: int  # The other build runs on so many, and its time is scaled up.

    def case(self, readings: int) -> str:
        return f"""
            start = {{ mean = {self.mean}, covariance = 0.2 }}
            time.end = {readings * self.interval}
            gaussian_flow.enabled = false
            [target]
            kind = "drift"
            dimension = {len(self.mean)}
            drift = {self.terms}
            diffusion = {self.diffusion}
            [kalman]
            observation = {self.observed_terms}
            noise = {NOISE}
            data = "seen.csv"
        """


def pendulum(interval: float, readings: int) -> Model:
    return Model(
        "xp.array([x.T[1], -xp.sin(x.T[0]) - 0.1*x.T[1]]).T",
        "xp.sin(x[..., :1])",
        ["x1", "-sin(x0) - 0.1*x1"],
        ["sin(x0)"],
        [0.0, 0.02],
        [1.0, 0.0],
        interval,
        readings,
        2000,
    )


MODELS = {
    "Lorenz-96": Model(
        "(xp.roll(x, -1, -1) - xp.roll(x, 2, -1))*xp.roll(x, 1, -1) - x + 8",
        "x[..., ::2]",
        [f"(x{(i + 1) % 40} - x{(i - 2) % 40})*x{(i - 1) % 40} - x{i} + 8" for i in range(40)],
        [f"x{i}" for i in range(0, 40, 2)],
        [0.05] * 40,
        np.random.default_rng(0).normal(3, 1, 40).tolist(),
        0.05,
        200,
        5,
    ),
    "Pendulum": pendulum(0.01, 100_000),
    "Pendulum, seldom seen": pendulum(0.25, 10_000),
    "Double well": Model(
        "x - x**3", "x", ["x0 - x0^3"], ["x0"], [0.25], [1.0], 0.02, 100_000, 2000
    ),
    "Ring of sines": Model(
        "xp.sin(xp.roll(x, -1, -1) - x) + xp.sin(xp.roll(x, 1, -1) - x) - x/2",
        "x[..., ::2]",
        [f"sin(x{(i + 1) % 20} - x{i}) + sin(x{(i - 1) % 20} - x{i}) - x{i}/2" for i in range(20)],
        [f"x{i}" for i in range(0, 20, 2)],
        [0.05] * 20,
        np.random.default_rng(0).normal(0, 1, 20).tolist(),
        0.05,
        2000,
        20,
    ),
}

# The same filter, by Runge and Kutta's classical steps. It prints the CPU seconds of compiling and
# of running, for the fewest steps an interval that match the reference.
JAX_FILTER = f"""
import json, sys, time
import jax, jax.numpy as xp, numpy as np
jax.config.update("jax_enable_x64", True)
model, seen, reference = json.loads(sys.argv[1]), np.load(sys.argv[2]), np.load(sys.argv[3])
drift, observe = (eval("lambda x: " + model[name]) for name in ("drift", "observation"))
size, diffusion = len(model["mean"]), np.diag(model["diffusion"])

def fit(function, mean, covariance):
    offsets = size**0.5 * xp.linalg.cholesky(covariance).T
    offsets = xp.concatenate([offsets, -offsets])
    values = function(mean + offsets)
    average = values.mean(0)
    return average, values - average, offsets.T @ values / (2 * size)

def rate(law):
    average, _, cross = fit(drift, *law)
    return average, cross + cross.T + 2 * diffusion

def run(steps, seen):
    length = model["interval"] / steps
    moved = lambda law, time, by: jax.tree.map(lambda a, b: a + time * b, law, by)

    def step(_, law):
        rates = [rate(law)]
        for share in (0.5, 0.5, 1):
            rates.append(rate(moved(law, share * length, rates[-1])))
        return moved(law, length / 6, jax.tree.map(lambda a, b, c, d: a + 2*b + 2*c + d, *rates))

    def cycle(law, value):
        predicted = mean, covariance = jax.lax.fori_loop(0, steps, step, law)
        average, spread, cross = fit(observe, mean, covariance)
        forecast = spread.T @ spread / (2 * size) + {NOISE} * xp.eye(len(value))
        gain = xp.linalg.solve(forecast, cross.T).T
        law = mean + gain @ (value - average), covariance - gain @ cross.T
        return law, (predicted, law)

    return jax.lax.scan(cycle, (xp.array(model["mean"]), 0.2 * xp.eye(size)), seen)[1]

for steps in (1, 2, 3, 4, 6, 8, 12, 16):
    began = time.process_time()
    compiled = jax.jit(run, static_argnums=0).lower(steps, seen).compile()
    compiling = time.process_time() - began
    seconds = []
    for _ in range({REPEATS}):
        began = time.process_time()
        means, covariances = jax.block_until_ready(compiled(seen))[1]
        seconds.append(time.process_time() - began)
        errors = abs(np.array(means) - reference) / np.einsum("kii->ki", covariances) ** 0.5
        if not np.quantile(errors.max(1), 0.9) < {ACCURACY}:
            break
    else:
        print(steps, compiling, min(seconds))
        break
"""


def simulate(model: Model) -> np.ndarray:
    """Readings of one path, by Euler's steps of at most 0.01."""
    drift, observe = (
        eval("lambda x: " + text, {"xp": np}) for text in (model.drift, model.observation)
    )
    random = np.random.default_rng(1)
    steps = int(np.ceil(model.interval / 0.01 - 1e-9))
    length = model.interval / steps
    kicks = random.normal(size=(model.readings * steps, len(model.mean)))
    path = [np.array(model.mean)]
    for kick in kicks * np.sqrt(2 * length * np.array(model.diffusion)):
        path.append(path[-1] + length * drift(path[-1]) + kick)
    values = observe(np.array(path[steps::steps]))
    return (values + NOISE**0.5 * random.normal(size=values.shape)).round(6)


def run(program: object, folder: Path, model: Model, seen: np.ndarray, *more: str) -> float:
    """The CPU seconds of the whole process, which leaves its result in out.h5."""
    times = model.interval * np.arange(1, len(seen) + 1)
    np.savetxt(folder / "seen.csv", np.column_stack([times, seen]), "%.10g", ",")
    (folder / "case.toml").write_text(model.case(len(seen)))
    command = [program, "run", folder / "case.toml", "-o", folder / "out.h5", "--force", *more]
    repeats = REPEATS if program == harness.PROGRAM else 1
    return min(harness.measure(command).cpu_seconds for _ in range(repeats))


def read(folder: Path, name: str) -> np.ndarray:
    with h5py.File(folder / "out.h5") as result:
        return result["kalman"][name][:]


def row(name: str, folder: Path, arguments: argparse.Namespace) -> list[object]:
    model = MODELS[name]
    seen = simulate(model)
    other = loosening = steps = compiling = jax = "-"
    if arguments.other:
        short = run(arguments.other, folder, model, seen[: model.other_readings])
        other_upper = read(folder, "predicted_upper")
        start_up = run(arguments.other, folder, model, seen[:1])
        other = start_up + (short - start_up) * (model.readings - 1) / (model.other_readings - 1)
    bounded = run(harness.PROGRAM, folder, model, seen)
    upper = read(folder, "predicted_upper")
    if arguments.other and np.isfinite(upper).all():
        ratios = upper[: len(other_upper)] / other_upper
        loosening = f"{np.median(ratios):.2f}, {ratios.max():.2f}"
    plain = run(harness.PROGRAM, folder, model, seen, "--set", "bound.enabled=false")
    if arguments.jax:
        np.save(folder / "seen.npy", seen)
        np.save(folder / "means.npy", read(folder, "updated_mean"))
        command = ["taskset", "-c", "0", arguments.jax, "-c", JAX_FILTER, json.dumps(vars(model))]
        output = harness.measure([*command, folder / "seen.npy", folder / "means.npy"]).output
        steps, compiling, jax = map(float, output.split())
    bound = "finite" if np.isfinite(upper).all() else "`inf`"
    sizes = f"{len(model.mean)}, {model.readings}, {model.interval}"
    return [name, sizes, plain, bounded, bound, jax, compiling, steps, other, loosening]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=MODELS, help="the models to run")
    parser.add_argument("--other", help="another gaussgap, such as version 0.1.0")
    parser.add_argument("--jax", help="a Python that has JAX")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the last inputs")
    arguments = parser.parse_args()
    header = ["Model", "d, readings, interval", "No bound, s", "With it, s", "Bound"]
    header += ["JAX, s", "Compiling, s", "Its steps", "Other, s", "Bound over other's"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        harness.print_table(header, (row(name, folder, arguments) for name in arguments.names))


if __name__ == "__main__":
    main()
