"""What the benchmarks share: timing the program and printing Markdown tables."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
PROGRAM = Path(os.environ.get("GAUSSGAP", BUILD / "gaussgap"))

# Peers and gaussgap alike get one core a process. Import this module before NumPy.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["OMPI_ALLOW_RUN_AS_ROOT"] = "1"
os.environ["OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"] = "1"


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float  # of the largest process
    output: str


def measure(command: Sequence[object], ranks: int = 1) -> Measurement:
    """Runs a whole process, start-up included."""
    launcher = ["mpirun", "--oversubscribe", "-n", str(ranks)] if ranks > 1 else []
    with tempfile.NamedTemporaryFile("r") as usage:
        # GNU time, since a child of this process would inherit its peak memory.
        timer = ["/usr/bin/time", "-o", usage.name, "-f", "%U %S %M"]
        start = time.perf_counter()
        process = subprocess.run(
            [*timer, *launcher, *map(str, command)], capture_output=True, text=True
        )
        seconds = time.perf_counter() - start
        if process.returncode != 0:
            raise RuntimeError(f"{command} failed:\n{process.stderr}")
        user, system, kilobytes = map(float, usage.read().split())
    return Measurement(seconds, user + system, kilobytes / 1024, process.stdout)


def cpu_seconds_within(limit: float, command: Sequence[object]) -> float | str:
    """A process that is still running after `limit` seconds is stopped."""
    start = time.perf_counter()
    try:
        return measure(["timeout", "-s", "KILL", limit, *command]).cpu_seconds
    except RuntimeError:
        if time.perf_counter() - start < limit:
            raise
        return f"Over {limit:.0f}"


def gaussgap(*arguments: object, ranks: int = 1) -> Measurement:
    return measure([PROGRAM, *arguments], ranks)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    def line(cells: Sequence[object]) -> str:
        texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
        return "| " + " | ".join(texts) + " |"

    print(line(header), line(["---"] * len(header)), sep="\n")
    for row in rows:
        print(line(row), flush=True)
    print()
