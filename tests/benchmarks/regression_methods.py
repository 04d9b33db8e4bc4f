"""The Gaussian flow and MALA on logistic regressions, beside another build and beside JAX.

Usage: python3 tests/benchmarks/regression_methods.py [--other PROGRAM] [--jax PYTHON] [--quick]
"""

import argparse
import tempfile
from pathlib import Path

import harness

# isort: split
from posterior import PRIOR_SD, write_case

PARTICLES = 256
STEPS = 50
PATIENCE = 10  # The other build is stopped after so many times our own time.
STEP = 2e-4
TABLES = {
    "fit": "[posterior]",
    "flow": "[start]\nmean = {origin}\ncovariance = 1\n[time]\nend = 1",
    "MALA": f"[start]\nmean = {{origin}}\ncovariance = 0.001\n[time]\nend = {STEPS * STEP}\n"
    f"record_every = {STEPS * STEP}\n[gaussian_flow]\nenabled = false\n"
    f"[mala]\nparticles = {PARTICLES}\nstep = {STEP}",
}
CASES = [("flow", 10_000, 30), ("MALA", 5000, 300), ("fit", 5000, 500), ("flow", 100_000, 100)]

# Prints the CPU seconds of the compiled loop alone.
JAX_MALA = f"""
import sys, time
import jax, jax.numpy as jnp, numpy as np
jax.config.update("jax_enable_x64", True)
design = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
responses = design[:, 0].copy()
design[:, 0] = 1

def evaluate(points, design):
    t = points @ design.T
    values = (jnp.logaddexp(0, t) - responses * t).sum(1) + (points**2).sum(1) / {2 * PRIOR_SD**2}
    return points, values, (jax.nn.sigmoid(t) - responses) @ design + points / {PRIOR_SD**2}

@jax.jit
def run(points, design):
    def step(now, key):
        first, second = jax.random.split(key)
        kicks = {(2 * STEP) ** 0.5} * jax.random.normal(first, points.shape)
        new = evaluate(now[0] - {STEP} * now[2] + kicks, design)
        sums = now[2] + new[2]
        logs = now[1] - new[1] + (sums * (kicks / 2 - {STEP / 4} * sums)).sum(1)
        taken = jnp.log(jax.random.uniform(second, logs.shape)) < logs
        return tuple(jnp.where(taken, a.T, b.T).T for a, b in zip(new, now)), None
    keys = jax.random.split(jax.random.key(0), {STEPS})
    return jax.lax.scan(step, evaluate(points, design), keys)[0][0]

start = 0.001**0.5 * np.random.default_rng(0).standard_normal(({PARTICLES}, design.shape[1]))
compiled = run.lower(start, design).compile()
began = time.process_time()
compiled(start, design).block_until_ready()
print(time.process_time() - began)
"""


def measure(method: str, rows: int, columns: int, arguments: argparse.Namespace) -> list:
    with tempfile.TemporaryDirectory() as scratch:
        case = write_case(Path(scratch), rows, columns)
        target = case.read_text().partition("[posterior]")[0]
        case.write_text(target + TABLES[method].format(origin=[0] * columns))
        # Version 0.1.0 has no statistical check, and no key to switch it off.
        own = ["--set", "posterior.check=false"] if method == "fit" else []
        seconds = harness.gaussgap("run", case, "-o", Path(scratch, "own.h5"), *own).cpu_seconds
        other = jax = "-"
        if arguments.other:
            command = [arguments.other, "run", case, "-o", Path(scratch, "other.h5")]
            other = harness.cpu_seconds_within(PATIENCE * seconds, command)
        if arguments.jax and method == "MALA":
            command = ["taskset", "-c", "0", arguments.jax, "-c", JAX_MALA]
            jax = float(harness.measure([*command, case.with_name("data.csv")]).output)
    return [method, f"{rows}, {columns}", seconds, other, jax]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--other", help="another gaussgap, such as version 0.1.0")
    parser.add_argument("--jax", help="a Python that has JAX")
    parser.add_argument("--quick", action="store_true", help="only the first two cases")
    arguments = parser.parse_args()
    harness.print_table(
        ["Method", "Rows, columns", "gaussgap (s)", "Other (s)", "JAX (s)"],
        (measure(*case, arguments) for case in CASES[: 2 if arguments.quick else None]),
    )


if __name__ == "__main__":
    main()
