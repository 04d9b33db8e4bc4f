"""Seeded random sums of ridges, and their true flows from the grid."""

from dataclasses import dataclass

import numpy as np

SHAPES = (
    "{c}*({u})^4/4",
    "{c}*({u})^4/4 + {b}*({u})^3/3",
    "{c}*({u})^6/30",
    "{c}*(({u})^2 - 2)^2/4",
    "3*{c}*log(1 + exp(2*({u})))",
    "2*{c}*log(cosh({u}))",
    "{c}*cos({u})",
    "{c}*exp({u})",
    "2*{c}*log(1 + ({u})^2)",
)


@dataclass(frozen=True)
class RidgeProblem:
    potential: str
    mean: np.ndarray
    covariance: np.ndarray
    end: float
    beta: float = 1.0

    def case(self, tables):
        return f"""
            beta = {self.beta}
            start = {{ mean = {self.mean.tolist()}, covariance = {self.covariance.tolist()} }}
            time = {{ end = {self.end}, record_every = {self.end / 4} }}
            bound.enabled = false
            {tables}
            [target]
            kind = "formula"
            dimension = {self.mean.size}
            potential = "{self.potential}"
        """

    def case_with_grid(self):
        cells = [1200, 128, 48][self.mean.size - 1]
        return self.case(
            f"hermite = {{}}\nfokker_planck.cells = {cells}\nw2.every = {self.end / 4}"
        )


def hermite_miss(result):
    """The largest gap to the grid's own range for W2, in error bars of [hermite]."""
    gaps = np.abs(result["hermite/w2"][1:] - result["w2/continuum"][1:])
    return np.max((gaps - result["w2/continuum_error"][1:]) / result["hermite/w2_error"][1:])


def form(weights, offset=0.0):
    return " + ".join([f"{weight}*x{k}" for k, weight in enumerate(weights)] + [f"{offset}"])


def random_problem(seed, dimension):
    """One in eight of those in several dimensions is a banana, and as many are radial."""
    random = np.random.default_rng([seed, dimension])
    terms = [f"{2 ** random.uniform(-2, 0.5)}*x{k}^2" for k in range(dimension)]
    kind = random.integers(8) if dimension > 1 else None
    size = 10 ** random.uniform(-1.5, 0)
    if kind == 0:
        terms.append(f"(x1 - {size / 2}*x0^2)^2")
    elif kind == 1:
        terms.append(f"{size / 3}*sum(i, 0, d - 1, x[i]^2)^2")
    for _ in range(random.integers(1, dimension + 2) if kind not in (0, 1) else 0):
        weights = random.normal(size=dimension)
        weights *= random.uniform(0.6, 1.4) / np.linalg.norm(weights)
        strength = 10 ** random.uniform(-1.3, 0.2)
        shape = SHAPES[random.integers(len(SHAPES))]
        terms.append(shape.format(c=strength, b=strength, u=form(weights, random.normal() / 2)))
    turn = np.linalg.qr(random.normal(size=(dimension, dimension)))[0]
    covariance = turn * 10 ** random.uniform(-1, 0.3, dimension) @ turn.T
    return RidgeProblem(
        " + ".join(terms),
        random.normal(size=dimension),
        (covariance + covariance.T) / 2,
        float(random.choice([0.5, 2, 6])),
        float(random.choice([0.5, 1, 1, 3])),
    )


def rotated_product(potential, dimension, start, end):
    """The sum of a potential in `u` along randomly turned axes, from (mean, variance) on each."""
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(dimension, dimension)))[0]
    terms = [potential.replace("u", f"({form(row)})") for row in turn]
    problem = RidgeProblem(
        " + ".join(terms), start[0] * turn.sum(0), start[1] * np.eye(dimension), end
    )
    return problem, turn
