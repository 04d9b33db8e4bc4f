"""Times `gaussgap w2` beside POT's emd2, on one core and on two ranks.

Usage: transport.py [--images FOLDER] [--other PROGRAM] [PART...], where a part is peer, scaling,
ranks or memory (default: all). FOLDER holds MultiScaleOT's example images, as 000_064.csv,
000_256.dat and the same for 001.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import harness  # isort: skip
import numpy as np
import ot
from numpy.typing import NDArray

Array = NDArray[np.float64]
Row = Sequence[object]
SMOOTH = ("far", "near", "bimodal")
PAIRS = (*SMOOTH, "rough")


@dataclass(frozen=True)
class Pair:
    name: str
    source: Array
    target: Array
    spacing: float

    @property
    def grid(self) -> str:
        return "x".join(map(str, self.source.shape))


@dataclass(frozen=True)
class Solve:
    w2_squared: float
    seconds: float
    megabytes: float = 0


def rough_masses(seed: int, points: int, dimension: int) -> Array:
    """A random field with the spectrum of a photograph, averaged over the cells."""
    finest = max(points, 1024 if dimension == 2 else 64)
    noise = np.random.default_rng(seed).standard_normal([finest] * dimension)
    squares = sum(np.ix_(*[np.fft.fftfreq(finest, 1 / finest) ** 2] * dimension))
    field = np.fft.ifftn(np.fft.fftn(noise) * (1 + squares) ** (-dimension / 4)).real
    blocks = (field - field.min()).reshape([points, finest // points] * dimension)
    return np.asarray(blocks.mean(axis=tuple(range(1, 2 * dimension, 2))))


def standard_pair(name: str, points: int, dimension: int = 2) -> Pair:
    if name == "rough":
        source, target = (rough_masses(seed, points, dimension) for seed in (1, 2))
        return Pair(name, source, target, 20 / points)
    axis = np.linspace(-10, 10, points)
    x = np.stack(np.meshgrid(*[axis] * dimension, indexing="ij"), axis=-1)

    def gaussian(mean: list[int], variances: list[float], c01: float = 0, c12: float = 0) -> Array:
        full = np.diag(variances) + np.diag([c01, c12], 1) + np.diag([c01, c12], -1)
        covariance = full[:dimension, :dimension]
        offset = x - mean[:dimension]
        exponent = (offset @ np.linalg.inv(covariance) * offset).sum(axis=-1)
        return np.asarray(np.exp(-exponent / 2) / np.sqrt(np.linalg.det(covariance)))

    if name == "far":
        source, target = gaussian([3, 3, 0], [1, 2, 3]), gaussian([-3, 3, 1], [2, 2, 2])
    elif name == "near":
        source = gaussian([0, 0, 0], [3, 1, 2], 1, 0.3)
        target = source * (1 + 0.1 * np.tanh(x[..., 0]))
    else:
        source = gaussian([0, 0, 0], [9, 4, 4])
        target = 0.4 * gaussian([-4, -1, 0], [1, 1, 1])
        target += 0.6 * gaussian([3, 2, 1], [1, 1.5, 1], 0.5)
    return Pair(name, source, target, 20 / (points - 1))


def image_pair(folder: Path, side: int) -> Pair:
    source, target = (
        np.loadtxt(folder / f"{image}_064.csv", delimiter=",")
        if side == 64
        else np.fromfile(folder / f"{image}_256.dat", "<f8").reshape(side, side)
        for image in ("000", "001")
    )
    return Pair("images", source, target, 1)


def solve(pair: Pair, ranks: int = 1, repeats: int = 1, program: Path = harness.PROGRAM) -> Solve:
    """The fastest solve, without start-up and reading; the memory is the whole process's."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("a.npy", "b.npy")]
        np.save(files[0], pair.source)
        np.save(files[1], pair.target)
        solves = []
        for _ in range(repeats):
            command = [program, "w2", *files, "--spacing", pair.spacing, "--json"]
            run = harness.measure(command, ranks)
            result = json.loads(run.output)
            solves.append(Solve(result["w2_squared"], result["seconds"], run.peak_megabytes))
    return min(solves, key=lambda solve: solve.seconds)


def solve_with_pot(pair: Pair) -> Solve:
    """Without the time to build the cost matrix, and with no limit on iterations."""
    cells = np.indices(pair.source.shape).reshape(pair.source.ndim, -1).T * pair.spacing
    costs = ot.dist(cells.astype(float))
    source, target = (masses.ravel() / masses.sum() for masses in (pair.source, pair.target))
    start = time.perf_counter()
    value = ot.emd2(source, target, costs, numItermax=2**31 - 1)
    return Solve(value, time.perf_counter() - start)


def peer_rows(images: Path | None) -> Iterator[Row]:
    pairs = [standard_pair(name, 50) for name in SMOOTH]
    pairs += [image_pair(images, 64)] if images else []
    for pair in [*pairs, standard_pair("bimodal", 80), standard_pair("bimodal", 100)]:
        ours, theirs = solve(pair, repeats=3), solve_with_pot(pair)
        difference = abs(ours.w2_squared / theirs.w2_squared - 1)
        ratio = round(theirs.seconds / ours.seconds)
        yield pair.name, pair.grid, ours.seconds, theirs.seconds, ratio, f"{difference:.0e}"


def scaling_rows(images: Path | None, other: Path | None) -> Iterator[Row]:
    def row(pair: Pair, coarser: float) -> list[object]:
        repeats = 3 if pair.source.size < 100_000 else 1
        ours = solve(pair, repeats=repeats)
        earlier = solve(pair, repeats=repeats, program=other).seconds if other else "-"
        growth = ours.seconds / coarser if coarser else "-"
        return [pair.name, pair.grid, ours.seconds, growth, round(ours.megabytes), earlier]

    for dimension, sides in ((2, (128, 256, 512, 1024)), (3, (32, 64))):
        for name in PAIRS:
            seconds = 0.0
            for points in sides:
                found = row(standard_pair(name, points, dimension), seconds)
                seconds = found[2]
                yield found
    if images:
        yield row(image_pair(images, 256), 0)


def memory_rows() -> Iterator[Row]:
    for name in ("far", "bimodal"):
        pair = standard_pair(name, 1024)
        one, eight = solve(pair), solve(pair, ranks=8)
        share = eight.megabytes / one.megabytes
        yield name, pair.grid, round(one.megabytes), round(eight.megabytes), share


def rank_rows() -> Iterator[Row]:
    for name in PAIRS:
        pair = standard_pair(name, 512)
        one, two = solve(pair, repeats=2), solve(pair, ranks=2, repeats=2)
        speed_up = one.seconds / two.seconds
        same = one.w2_squared == two.w2_squared
        yield name, pair.grid, one.seconds, two.seconds, speed_up, 2 / speed_up - 1, same


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path)
    parser.add_argument("--other", type=Path, help="another gaussgap, such as version 0.1.0")
    parser.add_argument("parts", nargs="*", default=["peer", "scaling", "ranks", "memory"])
    arguments = parser.parse_args()
    tables = {
        "peer": (
            ["gaussgap (s)", f"POT {ot.__version__} (s)", "Ratio", "Relative difference"],
            peer_rows(arguments.images),
        ),
        "scaling": (
            ["Seconds", "Over the row above", "Peak MB", "Other (s)"],
            scaling_rows(arguments.images, arguments.other),
        ),
        "memory": (["1 rank (MB)", "The largest of 8 (MB)", "Share"], memory_rows()),
        "ranks": (
            ["1 rank (s)", "2 ranks (s)", "Speed-up", "Serial fraction", "Same value"],
            rank_rows(),
        ),
    }
    for part in arguments.parts:
        header, rows = tables[part]
        harness.print_table(["Pair", "Grid", *header], rows)


if __name__ == "__main__":
    main()
