"""Flows whose moments are known to nine digits, by a method that shares nothing with the grid's.

On a line the backward equation is solved by Chebyshev collocation. Linear images of products of
lines give cases in more dimensions.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

RECORDS = 5


@dataclass(frozen=True)
class Line:
    """du = drift dt + sqrt(2 diffusion) dB. Open ends lie where the flow never goes."""

    drift: str
    start: tuple  # ("gaussian", mean, deviation), ("uniform", lower, upper) or ("point", place)
    diffusion: str = "1"
    ends: tuple = (-9.0, 9.0)
    absorbing: tuple = (False, False)

    def backward(self, degree=240):
        """The inner nodes, the generator on them, and the weights that average over the start."""
        lower, upper = self.ends
        unit = -np.cos(np.pi * np.arange(degree + 1) / degree)
        nodes = lower + (upper - lower) * (unit + 1) / 2
        signs = (-1.0) ** np.arange(degree + 1) * np.r_[0.5, np.ones(degree - 1), 0.5]
        slope = signs / signs[:, None] / (nodes[:, None] - nodes + np.eye(degree + 1))
        slope -= np.diag(slope.sum(axis=1))

        def column(formula):
            return (eval(formula.replace("^", "**"), vars(np), {"u": nodes}) + 0 * nodes)[:, None]

        generator = column(self.drift) * slope + column(self.diffusion) * (slope @ slope)
        rows = np.eye(degree + 1)
        walls = np.array([(rows if self.absorbing[i] else slope)[i] for i in (0, -1)])
        completed = rows[:, 1:-1].copy()
        completed[[0, -1]] = -np.linalg.solve(walls[:, [0, -1]], walls[:, 1:-1])

        kind, *numbers = self.start
        points, weights = np.array(numbers[:1]), np.ones(1)
        if kind != "point":
            reach = numbers[0] + np.array([-8, 8]) * numbers[1] if kind == "gaussian" else numbers
            first, last = np.clip(reach, lower, upper)
            points, weights = np.polynomial.legendre.leggauss(100)
            points = first + (last - first) * (points + 1) / 2
        if kind == "gaussian":
            weights = weights * np.exp(-(((points - numbers[0]) / numbers[1]) ** 2) / 2)
        cardinal = signs / (points[:, None] - nodes + 1e-300)
        average = weights @ (cardinal / cardinal.sum(axis=1, keepdims=True)) / weights.sum()
        return nodes[1:-1], generator[1:-1] @ completed, average @ completed

    def moments(self, end):
        """The survival, and the survivors' mean and variance, at each recorded time after 0."""
        nodes, generator, average = self.backward()
        step = linalg.expm(generator * end / RECORDS)
        powers, rows = nodes[:, None] ** np.arange(3), []
        for _ in range(RECORDS):
            powers = step @ powers
            alive, first, second = average @ powers
            rows.append((alive, first / alive, second / alive - (first / alive) ** 2))
        return np.array(rows).T

    def mean_exit_time(self):
        nodes, generator, average = self.backward()
        return average @ np.linalg.solve(generator, -np.ones_like(nodes))


@dataclass(frozen=True)
class Product:
    """x = mixing u, where the coordinates of u follow independent lines."""

    lines: tuple
    end: float
    mixing: np.ndarray
    walls: bool = False  # whether the lines' ends are; the mixing is then the identity

    def case(self, grid=""):
        size, mixing = len(self.lines), self.mixing
        names = [
            "(" + " + ".join(f"({float(c)!r})*x{k}" for k, c in enumerate(row)) + ")"
            for row in np.linalg.inv(mixing)
        ]
        pairs = list(zip(self.lines, names, strict=True))
        own = [line.drift.replace("u", name) for line, name in pairs]
        drift = [
            " + ".join(f"({float(c)!r})*({f})" for c, f in zip(row, own, strict=True) if c)
            for row in mixing
        ]
        diffusion = [line.diffusion.replace("u", name) for line, name in pairs]
        if not any("x" in formula for formula in diffusion):
            diffusion = ((mixing * np.array(diffusion, float)) @ mixing.T).round(13).tolist()
        kind = self.lines[0].start[0]
        first, *second = np.array([line.start[1:] for line in self.lines], float).T
        start = f"mean = {(mixing @ first).tolist()}, covariance = 1"
        if kind == "gaussian":
            start = start[:-1] + str(((mixing * second[0] ** 2) @ mixing.T).round(15).tolist())
        elif kind == "point":
            grid += f"\nstart = {{ point = {(mixing @ first).tolist()} }}"
        else:
            grid += f"\nstart = {{ lower = {first.tolist()}, upper = {second[0].tolist()} }}"
        if self.walls:
            lower, upper = np.array([line.ends for line in self.lines], float).T.tolist()
            kinds = [
                ["absorbing" if absorbs else "reflecting" for absorbs in line.absorbing]
                for line in self.lines
            ]
            grid += f"\nlower = {lower}\nupper = {upper}\nboundary = {kinds}"
        return f"""
            target.kind = "drift"
            target.dimension = {size}
            target.drift = {drift}
            target.diffusion = {diffusion}
            start = {{ {start} }}
            time = {{ end = {self.end}, record_every = {self.end / RECORDS} }}
            gaussian_flow = {{ enabled = false }}
            [fokker_planck]
            {grid}
            """

    def truth(self):
        """By the names of the datasets, at each recorded time after 0."""
        alive, means, variances = np.array(
            [line.moments(self.end) for line in self.lines]
        ).swapaxes(0, 1)
        return {
            "survival": alive.prod(axis=0),
            "mean": (self.mixing @ means).T,
            "covariance": np.einsum("ik,kt,jk->tij", self.mixing, variances, self.mixing),
        }

    def misses(self, flow):
        """The largest error of the continuum values, their largest error bar, and the largest share
        of its bar that an error takes."""
        errors, bars = [], []
        for name, expected in self.truth().items():
            if name in flow:
                errors.append(np.abs(flow[f"continuum_{name}"][1:] - expected).ravel())
                bars.append(flow[f"continuum_{name}_error"][1:].ravel())
        errors, bars = np.concatenate(errors), np.concatenate(bars)
        return errors.max(), bars.max(), (errors / (bars + 1e-9)).max()


def random_product(seed, dimension):
    """Half are smooth and open, and the others have walls, a rough start or a varying diffusion."""
    random = np.random.default_rng(seed)
    trait = random.choice(["none"] * 5 + ["walls", "uniform", "point", "narrow", "diffusion"])

    def line():
        a, b = random.uniform(0.2, 1.5, 2).round(3)
        drift = random.choice(
            [
                f"-{a}*u - {b / 2}*u^3",
                f"{a}*u - {b / 2}*u^3 + 0.3",
                f"-(0.7 + {a})*u + {b}*sin(2*u)",
                f"-{a + 0.7}*u - {2 * b}*tanh(2*u - 1)",
            ]
        )
        place, width = round(random.uniform(-1.5, 1.5), 3), round(random.uniform(0.4, 0.9), 3)
        start = {
            "uniform": ("uniform", place - width, place + width),
            "point": ("point", place),
            "narrow": ("gaussian", place, width / 10),
        }.get(trait, ("gaussian", place, width))
        diffusion = f"0.7 + 0.4*cos({a}*u)" if trait == "diffusion" else "1"
        return Line(str(drift), start, diffusion, (-2.0, 2.5) if trait == "walls" else (-9.0, 9.0))

    mixing = np.eye(dimension)
    if trait in ("none", "point", "narrow"):
        mixing = np.linalg.qr(random.normal(size=(dimension, dimension)))[0]
    lines = tuple(line() for _ in range(dimension))
    return Product(lines, round(random.uniform(0.5, 3), 2), mixing, trait == "walls")
