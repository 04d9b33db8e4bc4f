"""Each propagator's example, a metastable grid of 128³, and a model of 4,096 ranks.

Usage: propagators.py [examples] [metastable] [model]
"""

import math
import re
import sys
import tempfile
from pathlib import Path

import harness

sys.path.append(str(harness.ROOT / "tests" / "end_to_end"))

# isort: split
import h5py
import numpy as np
from grid_references import bent_well, crossing_error, shaken_trap

EXAMPLES = harness.ROOT / "inputs" / "propagators"
ONLY_THE_GRID = ("--set", "gaussian_flow.enabled=false", "--set", "fokker_planck.continuum=false")
BLOCK = 64  # cells an axis on each rank, as for 1,024³ on 4,096
MODELLED_RANKS = 4096
# Latency in seconds, and bytes a second for each rank.
NETWORKS = {
    "2 µs, 1 GB/s": (2e-6, 1e9),
    "2 µs, 0.2 GB/s": (2e-6, 2e8),
    "30 µs, 0.05 GB/s": (3e-5, 5e7),
}


def error_of(name: str, flow: h5py.Group) -> float:
    """In L1, against SciPy; across a barrier, of the masses summed over the other axes."""
    if name in ("automatic", "multigrid"):
        return crossing_error(flow["x0"][()], flow["mass"], 20, 3e8)[0]
    if name == "magnus":
        expected = shaken_trap(flow["x0"][()], flow["mass"][0], 2)
    else:
        expected = bent_well(flow["x0"][()], flow["x1"][()], flow["mass"][0])
    return float(np.abs(flow["mass"][-1] - expected).sum())


def example(folder: Path, name: str, *more: str) -> list[object]:
    output = folder / "result.h5"
    case = EXAMPLES / f"{name}.toml"
    run = harness.gaussgap("run", case, "-o", output, "--force", *ONLY_THE_GRID, *more)
    with h5py.File(output) as result:
        flow = result["fokker_planck"]
        cells = " x ".join(map(str, flow["mass"].shape[1:]))
        return [name, cells, run.cpu_seconds, round(run.peak_megabytes), error_of(name, flow)]


def counts(folder: Path, blocks: int) -> dict[str, float]:
    """PETSc's counts for the steps in time, a rank, on a torus of `blocks` blocks an axis."""
    case = folder / "torus.toml"
    case.write_text(f"""
        start = {{ mean = [0, 0, 0], covariance = 1e4 }}
        time = {{ end = 0.05, record_every = 0.05 }}
        [target]
        kind = "formula"
        dimension = 3
        potential = "cos(pi*x0) + cos(pi*(x0 + x1)) + cos(pi*x2)"
        [fokker_planck]
        lower = {-blocks}
        upper = {blocks}
        cells = {BLOCK * blocks}
        boundary = "periodic"
        propagator = "uniformization"
        """)
    ranks = blocks**3
    command = ["run", case, "-o", folder / "result.h5", "--force", *ONLY_THE_GRID]
    log = harness.gaussgap(*command, "--", "-log_view", ranks=ranks).output
    stage = re.search(r"^ *\d+: +Time steps:(.*)", log, re.MULTILINE)
    assert stage, log
    seconds, flops, messages, length, reductions = map(float, stage[1].split()[::2])
    return {
        "seconds": seconds,
        "flops": flops / ranks,
        "messages": messages / ranks,
        "bytes": messages * length / ranks,
        "reductions": reductions,
    }


def model(folder: Path) -> None:
    alone, inner = counts(folder, 1), counts(folder, 3)
    names = list(alone)[1:]
    rows = ([ranks, *(found[name] for name in names)] for ranks, found in ((1, alone), (27, inner)))
    harness.print_table(["Ranks", *(f"{name.capitalize()} a rank" for name in names)], rows)
    computing = alone["seconds"] * inner["flops"] / alone["flops"]

    def row(name: str) -> list[object]:
        latency, bandwidth = NETWORKS[name]
        hops = inner["messages"] + 2 * math.log2(MODELLED_RANKS) * inner["reductions"]
        talking = hops * latency + inner["bytes"] / bandwidth
        return [name, computing, talking, f"{alone['seconds'] / (computing + talking):.0%}"]

    harness.print_table(
        ["Network", "Computing, s", "Messages, s", "Efficiency"], map(row, NETWORKS)
    )


def main() -> None:
    parts = sys.argv[1:] or ["examples", "metastable", "model"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        header = ["Example", "Cells", "CPU, s", "Peak MB", "Error"]
        if "examples" in parts:
            names = sorted(case.stem for case in EXAMPLES.glob("*.toml"))
            harness.print_table(header, (example(folder, name) for name in names))
        if "metastable" in parts:
            large = example(folder, "multigrid", "--set", "fokker_planck.cells=128")
            harness.print_table(header, [large])
        if "model" in parts:
            model(folder)


if __name__ == "__main__":
    main()
