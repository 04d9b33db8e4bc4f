"""The flow on a line, by a solver that shares nothing with the product's.

Its cells are graded around the places that it is told of, its fluxes are central, and its steps are
backward Euler's, extrapolated.
"""

import numpy as np
from scipy.linalg import solve_banded


def graded_edges(lower, upper, features, cells):
    """Equal cells, with more around each (place, width) of `features`."""
    edges = [np.linspace(lower, upper, cells + 1)]
    for place, width in features:
        reach = np.arcsinh((upper - lower) / width)
        edges.append(place + width * np.sinh(np.linspace(-reach, reach, 2500)))
    edges = np.unique(np.concatenate(edges))
    return edges[(edges >= lower) & (edges <= upper)]


def line_moments(potential, log_start, end, box, features=(), cells=3000):
    """The mean and the standard deviation at `end`, for beta = 1."""
    edges = graded_edges(*box, features, cells)
    x, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    rise = np.diff(potential(x))
    up = np.exp(-rise / 2) / np.diff(x) / widths[:-1]
    down = np.exp(rise / 2) / np.diff(x) / widths[1:]
    bands = np.array([np.r_[0, -down], np.r_[up, 0] + np.r_[0, down], np.r_[-up, 0]])
    start = np.exp(log_start(x) - log_start(x).max()) * widths

    def run(steps):
        mass = start
        for step in np.diff(end * np.linspace(0, 1, steps + 1) ** 2):
            mass = solve_banded((1, 1), step * bands + [[0], [1], [0]], mass, check_finite=False)
        return mass / mass.sum()

    mass = (8 * run(160) - 6 * run(80) + run(40)) / 3
    mean = mass @ x
    return mean, np.sqrt(mass @ (x - mean) ** 2)
