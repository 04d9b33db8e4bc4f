"""The Fokker-Planck flow and its W2 to a Gaussian, by SciPy alone, on random problems."""

from dataclasses import dataclass

import numpy as np
from line_truth import (
    Line,
    evaluate,
    fitted_rate,
    flow_shapes,
    normal_scores,
    squared_distance_range,
)
from scipy import sparse
from scipy.sparse.linalg import splu


@dataclass(frozen=True)
class Problem:
    potential: str
    start: tuple  # mean and covariance, of the Gaussian flow
    exact_start: tuple
    end: float
    beta: float = 1.0
    declared: str = ""
    reach: float = 9.0  # in a plane, the exact flow stays within this of the origin
    records: int = 4

    @property
    def dimension(self):
        return len(self.start[0])

    def case(self):
        """The exact flow's table is there to give its start; its grid is never looked at."""
        text = f"""
            beta = {self.beta}
            start = {gaussian_table(self.start)}
            time = {{ end = {self.end}, record_every = {self.end / self.records} }}
            [target]
            kind = "formula"
            dimension = {self.dimension}
            potential = "{self.potential}"
            {self.declared}
        """
        if self.exact_start is self.start:
            return text
        return f"""{text}
            [fokker_planck]
            start = {gaussian_table(self.exact_start)}
            lower = -4
            upper = 4
            cells = 8
            boundary = "reflecting"
        """


def gaussian_table(law):
    mean, covariance = (np.asarray(part, float).tolist() for part in law)
    return f"{{ mean = {mean}, covariance = {covariance} }}"


def random_gaussian(random, dimension):
    axes = np.linalg.qr(random.normal(size=(dimension, dimension)))[0]
    covariance = axes * random.uniform(0.15, 1.2, dimension) @ axes.T
    return random.uniform(-1.5, 1.5, dimension), (covariance + covariance.T) / 2


def random_problem(seed, dimension):
    """A quadratic plus up to three ridges, from barely to strongly non-Gaussian."""
    random = np.random.default_rng([seed, dimension])
    curvatures = random.uniform(0.7, 2.0, dimension)
    terms = [f"{k:.17g}*x{i}^2/2" for i, k in enumerate(curvatures)]
    alpha = curvatures.min()
    strength = 10 ** random.uniform(-1.5, 0)
    for kind in random.choice(5, size=random.integers(1, 4), replace=False):
        direction = random.normal(size=dimension)
        direction /= np.linalg.norm(direction)
        line = " + ".join(f"({w:.17g})*x{i}" for i, w in enumerate(direction))
        line = f"({line} + ({random.uniform(-1, 1):.3f}))"
        size, rate = strength * random.uniform(0.3, 1.5), random.uniform(1, 3)
        shapes = [
            f"{line}^4/6",
            f"log1p(exp({rate}*{line}))",
            f"abs({line})",
            f"sqrt(0.2 + {line}^2)",
            f"cos({rate}*{line})/{rate**2}",
        ]
        terms.append(f"{size}*{shapes[kind]}")
        alpha -= size if kind == 4 else 0
    start = random_gaussian(random, dimension)
    return Problem(
        " + ".join(terms),
        start,
        start if random.random() < 0.6 else random_gaussian(random, dimension),
        end=float(random.choice([0.2, 1.0, 4.0])),
        beta=2 ** random.uniform(-0.5, 2),
        declared=f"alpha = {alpha - 1e-9}",
    )


def random_valley(seed):
    """A parabolic valley in the plane, or a funnel, whose curvature has no lower bound."""
    random = np.random.default_rng([seed, 4])
    bend, steepness = 10 ** random.uniform(-1.5, -0.5), random.uniform(0.5, 2)
    valley = f"(x1 - {bend}*(x0 - {random.uniform(-1, 1)})^2)"
    shapes = [
        f"x0^2/2 + {steepness}*{valley}^2",
        f"(x0^2 - 1)^2/4 + {steepness}*{valley}^2",
        f"3*sqrt(1 + x0^2 + x1^2 + {steepness}*{valley}^2)",
        f"x0^2/2 + {steepness}*x1^2*exp({2 * bend}*x0)",
    ]
    start = random_gaussian(random, 2)
    end = float(random.choice([0.2, 1.0, 4.0]))
    return Problem(shapes[seed % 4], start, start, end, beta=2 ** random.uniform(0, 2))


def generator(energy, spacing, beta):
    """Exponentially fitted rates between neighbouring cells."""
    index = np.arange(energy.size).reshape(energy.shape)
    pairs = [
        (np.delete(index, -1, axis).ravel(), np.delete(index, 0, axis).ravel())
        for axis in range(energy.ndim)
    ]
    source, sink = np.concatenate(pairs + [pair[::-1] for pair in pairs], axis=1)
    rates = fitted_rate(energy.flat[sink] - energy.flat[source]) / (beta * spacing**2)
    flows = sparse.csc_matrix((rates, (sink, source)), shape=(energy.size,) * 2)
    return flows - sparse.diags(np.asarray(flows.sum(axis=0)).ravel())


def exact_flow(problem, cells, steps=40):
    """Yields the cell centres and the masses at each recorded time after 0, by TR-BDF2."""
    spacing = 2 * problem.reach / cells
    axis = spacing * (np.arange(cells) + 0.5) - problem.reach
    points = np.stack(np.meshgrid(*[axis] * problem.dimension, indexing="ij"), axis=-1)
    names = {f"x{i}": points[..., i] for i in range(problem.dimension)}
    energy = problem.beta * evaluate(problem.potential, **names)
    offsets = points - problem.exact_start[0]
    mass = np.exp(-np.sum(offsets @ np.linalg.inv(problem.exact_start[1]) * offsets, -1) / 2)
    mass = mass.ravel() / mass.sum()

    gamma = 2 - np.sqrt(2)
    step = problem.end / problem.records / steps
    matrix = gamma / 2 * step * generator(energy, spacing, problem.beta)
    solve = splu((sparse.identity(mass.size) - matrix).tocsc(), permc_spec="MMD_AT_PLUS_A").solve
    for _ in range(problem.records):
        for _ in range(steps):
            stage = solve(mass + matrix @ mass)
            mass = solve((stage - (1 - gamma) ** 2 * mass) / (gamma * (2 - gamma)))
        yield points, np.maximum(mass, 1e-300).reshape(energy.shape)


def distance_bracket(points, mass, mean, covariance):
    """Bounds on W2 from below, by the marginals, and from above, by Knothe's couplings."""
    lower, upper = 0.0, np.inf
    for order in ([0, 1], [1, 0]):
        masses = mass.transpose(order)
        offsets = (points - mean).transpose(*order, 2)[..., order]
        factor = np.linalg.cholesky(covariance[np.ix_(order, order)])
        first = normal_scores(masses.sum(axis=1))[:, None]
        along = np.sum(masses * (offsets[..., 0] - factor[0, 0] * first) ** 2)
        second = factor[1, 0] * first + factor[1, 1] * normal_scores(masses)
        lower += along
        upper = min(upper, along + np.sum(masses * (offsets[..., 1] - second) ** 2))
    return np.sqrt(lower), np.sqrt(upper)


def line_distances(problem, means, deviations, cells):
    mean, variance = (np.ravel(part)[0] for part in problem.exact_start)
    potential, start = problem.potential.replace("x0", "u"), (mean, np.sqrt(variance))
    line = Line(potential, start, problem.end, problem.beta, records=problem.records)
    states = zip(flow_shapes(line, cells, tolerance=1e-3), means, deviations, strict=True)
    ends = np.sqrt([squared_distance_range(*state) for state in states])
    return np.column_stack([ends.mean(axis=1), ends.mean(axis=1), np.ptp(ends, axis=1) / 2])


def true_distances(problem, result, cells):
    """One row a recorded time after 0: W2 from below, from above, and the error of the solve. In
    a plane that is the change from one with half the cells and half the steps."""
    means, covariances = (result[f"gaussian_flow/{name}"][1:] for name in ("mean", "covariance"))
    if problem.dimension == 1:
        return line_distances(problem, means[:, 0], np.sqrt(covariances[:, 0, 0]), cells)
    fine, coarse = (
        np.array(
            [
                distance_bracket(*state, mean, covariance)
                for state, mean, covariance in zip(flow, means, covariances, strict=True)
            ]
        )
        for flow in (exact_flow(problem, cells), exact_flow(problem, cells // 2, steps=20))
    )
    return np.column_stack([fine, np.abs(fine - coarse).max(axis=1)])
