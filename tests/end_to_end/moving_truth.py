"""The flow on a line under a potential and a beta that depend on time, by SciPy alone."""

import numpy as np
from line_truth import evaluate, fitted_rate, normal_scores
from scipy.linalg import solve_banded


def case(potential, beta="1", more="", dimension=1, end=2):
    return f"""
        beta = {beta}
        start = {{ mean = 1.0, covariance = 0.5 }}
        time = {{ end = {end}, record_every = {end / 4} }}
        [target]
        kind = "formula"
        dimension = {dimension}
        potential = "{potential}"
        {more}
    """


def true_masses(potential, beta, cells=800, steps=400):
    """The centres of the cells, and their masses at the recorded times of `case`, by Crank and
    Nicolson."""
    x, spacing = np.linspace(-7, 7, cells, retstep=True)
    mass = np.exp(-((x - 1) ** 2))
    masses = [mass / mass.sum()]
    for time in (np.arange(steps) + 0.5) * 2 / steps:
        coldness = evaluate(beta, t=time)
        rise = coldness * np.diff(evaluate(potential, x0=x, t=time))
        up, down = (fitted_rate(way * rise) / (coldness * spacing**2 * steps) for way in (1, -1))
        bands = np.array([np.r_[0, -down], 1 + np.r_[up, 0] + np.r_[0, down], np.r_[-up, 0]])
        masses.append(2 * solve_banded((1, 1), bands, masses[-1]) - masses[-1])
    return x, np.maximum(masses[:: steps // 4], 1e-300)


def distances_to_flow(x, masses, result):
    """W2 to the Gaussian flow at the recorded times after 0."""
    deviation = np.sqrt(result["gaussian_flow/covariance"][:, 0])
    gaps = x - result["gaussian_flow/mean"][:] - deviation * normal_scores(masses)
    return np.sqrt(np.sum(masses * gaps**2, axis=1))[1:]


def random_schedule(seed):
    """A potential and a beta, with waves, ramps and pulses in time."""
    random = np.random.default_rng([seed, 3])

    def clock():
        size, rate = random.uniform(0.1, 1), random.uniform(1, 4)
        shapes = [f"sin({rate}*t)", "t/2", f"exp(-{rate}*t)", f"4*exp(-200*(t - {rate / 3})^2)"]
        return f"({size}*{random.choice(shapes)})"

    terms = [
        f"(x0 - {clock()})^4/4",
        f"{clock()}^2*x0^4",
        f"(x0^2 - {clock()})^2/4",
        f"{clock()}*cos(2*x0)",
        f"2*log1p(exp(2*x0 - {clock()}))",
        f"{clock()}*log(1 + (x0 - {clock()})^2)",
    ]
    strength = 10 ** random.uniform(-1.5, 0)
    chosen = " + ".join(random.choice(terms, size=random.integers(1, 3), replace=False))
    return f"(x0 - {clock()})^2/2 + {strength}*({chosen})", f"1.2 + {clock()}"
