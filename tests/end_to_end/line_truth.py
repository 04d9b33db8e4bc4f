"""Flows and stationary laws on a line, or on the radius of a plane, by SciPy alone.

Finite volumes with exponentially fitted rates lie on nodes that crowd around the features that the
solver is told of. Three meshes, each twice as fine as the last, give a value and its error.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import special
from scipy.linalg import lapack

FUNCTIONS = {
    **vars(np),
    "max": np.maximum,
    "min": np.minimum,
    "softplus": lambda x: np.logaddexp(0, x),
    "logsumexp": lambda *terms: np.logaddexp.reduce(terms),
}
# Light tails end far sooner, but the variance of one that falls as x^-3.3 needs all of this.
TARGET_REACH = 1e40


def evaluate(formula, **variables):
    return eval(formula.replace("^", "**"), FUNCTIONS, variables)


@dataclass(frozen=True)
class Line:
    """du = (push(u) schedule(t) - potential'(u)) dt + sqrt(2/beta) dB, from a Gaussian."""

    potential: str
    start: tuple  # mean and standard deviation
    end: float
    beta: float = 1.0
    features: tuple = ()  # the place and the width of each
    push: str = "0"
    schedule: str = "0"
    events: tuple = ()  # the time and the duration of each; a jump has none
    radial: bool = False  # u is the distance from the centre of a plane
    records: int = 4


def graded(lower, upper, features, count, even_share=0.5):
    """count + 1 nodes, equally spaced in a smooth function that is steep at each feature."""
    places, widths = np.array(features, float).T

    def stretch(x):
        crowded = np.arcsinh((x[:, None] - places) / widths).sum(axis=1)
        crowded = (crowded - crowded[0]) / (crowded[-1] - crowded[0])
        return even_share * (x - lower) / (upper - lower) + (1 - even_share) * crowded

    ends = np.arcsinh((np.array([[lower], [upper]]) - places) / widths)
    nodes = (places + widths * np.sinh(np.linspace(*ends, 1000))).ravel()
    nodes = np.unique(np.r_[lower, nodes.clip(lower, upper), upper])
    for _ in range(3):
        nodes = np.interp(np.linspace(0, 1, count + 1), stretch(nodes), nodes)
    return nodes


def faces_and_volumes(nodes, radial):
    faces = (nodes[1:] + nodes[:-1]) / 2
    edges = np.r_[nodes[0], faces, nodes[-1]]
    return faces, np.diff(edges) * ((edges[1:] + edges[:-1]) / 2 if radial else 1)


def fitted_rate(rise):
    """Of a jump that climbs by `rise` in units of the temperature, relative to a level one."""
    return 1 / special.exprel(np.minimum(rise, 700))


def steps_between(line, first, last, fineness):
    """The middle and the length of each step. None straddles a jump."""
    moments = [(0, 1e-5 * line.end)]
    moments += [(time, duration or 1e-3 * line.end) for time, duration in line.events]
    jumps = [time for time, duration in line.events if not duration and first < time < last]
    for lower, upper in pairwise([first, *sorted(jumps), last]):
        folds = sum(np.ptp(np.arcsinh((np.array([lower, upper]) - t) / w)) for t, w in moments)
        times = graded(lower, upper, moments, fineness * int(10 + 3 * folds), 3 / (3 + folds))
        yield from zip((times[1:] + times[:-1]) / 2, np.diff(times), strict=True)


def flow_masses(line, nodes, fineness):
    """The masses at each recorded time after 0, and the most that each node ever held. The steps
    are those of the L-stable diagonally implicit Runge-Kutta method of order two."""
    faces, volumes = faces_and_volumes(nodes, line.radial)
    conductance = (faces if line.radial else 1) / (line.beta * np.diff(nodes))
    rise = line.beta * np.diff(evaluate(line.potential, u=nodes))
    work = line.beta * evaluate(line.push, u=faces) * np.diff(nodes)
    schedule = compile(line.schedule.replace("^", "**"), "schedule", "eval")
    mass = np.exp(-(((nodes - line.start[0]) / line.start[1]) ** 2) / 2) * volumes
    mass /= mass.sum()
    gamma = 1 - np.sqrt(0.5)
    recorded, most, strength = [], mass, None
    for first, last in pairwise(np.linspace(0, line.end, line.records + 1)):
        for time, step in steps_between(line, first, last, fineness):
            if strength != (strength := eval(schedule, FUNCTIONS, {"t": time})):
                up = conductance * fitted_rate(rise - strength * work) / volumes[:-1]
                down = conductance * fitted_rate(strength * work - rise) / volumes[1:]
                leaving = np.append(up, 0) + np.append(0, down)
            bands = -gamma * step * up, 1 + gamma * step * leaving, -gamma * step * down
            factors = lapack.dgttrf(*bands)[:-1]
            stage = lapack.dgttrs(*factors, mass)[0]
            mass = lapack.dgttrs(*factors, mass + (1 / gamma - 1) * (stage - mass))[0]
            most = np.maximum(most, mass)
        recorded.append(mass)
    return recorded, most


def normal_scores(mass, radial=False):
    """The standard normal point, or radius in a plane, of the same rank as each cell's middle,
    along the last axis. Each tail is summed from its own end."""
    share = mass / mass.sum(axis=-1, keepdims=True)
    below = np.cumsum(share, axis=-1) - share / 2
    above = np.cumsum(share[..., ::-1], axis=-1)[..., ::-1] - share / 2
    if radial:
        return np.sqrt(-2 * np.log(above.clip(1e-300, 1)))
    return np.sign(above - below) * special.ndtri(np.minimum(below, above).clip(1e-300, 0.5))


def shape_of(nodes, mass, radial):
    """Three numbers that give a law's W2 to every Gaussian, or every centred round one: the mean m
    and the deviation s of the nearest, and the squared distance r to it. In d dimensions
    W2² = (mean - m)² + d (deviation - s)² + r, and the law's own total variance is d s² + r."""
    mass = mass.clip(0) / mass.clip(0).sum()
    scores = normal_scores(mass, radial)
    mean = 0 if radial else mass @ nodes
    scores -= 0 if radial else mass @ scores
    scores *= np.sqrt((1 + radial) / (mass @ scores**2))
    deviation = mass @ ((nodes - mean) * scores) / (1 + radial)
    return mean, deviation, mass @ (nodes - mean - deviation * scores) ** 2


def extrapolated(shapes_at, tolerance=1e-6):
    """Richardson's value from the two finest meshes, and its distance from that of the two before.
    Meshes are added, twice at most, until that moves no distance by `tolerance` of the spread."""
    levels = [shapes_at(1), shapes_at(2)]
    for fineness in (4, 8, 16):
        levels.append(shapes_at(fineness))
        before, value = ((4 * fine - coarse) / 3 for coarse, fine in pairwise(levels[-3:]))
        error = np.abs(value - before)
        spread = np.sqrt(value[..., 1] ** 2 + np.abs(value[..., 2]))
        if np.all(error[..., 0] + error[..., 1] + error[..., 2] / spread < tolerance * spread):
            break
    return np.stack([value, error], axis=-2)


def flow_shapes(line, cells=2400, tolerance=1e-5):
    """For each recorded time after 0, the shape and its error."""
    features = (line.start, *line.features)
    reach = 100 + 2 * max(abs(place) for place, _ in features)
    nodes = graded(0 if line.radial else -reach, reach, features, 1000)
    held = np.flatnonzero(flow_masses(line, nodes, 1)[1] > 1e-18)
    lower, upper = (0 if line.radial else nodes[held[0] - 1]), nodes[held[-1] + 1]
    assert lower < upper, "the flow has reached the end of the mesh"

    def shapes_at(fineness):
        nodes = graded(lower, upper, features, cells // 4 * fineness)
        recorded = flow_masses(line, nodes, fineness)[0]
        return np.array([shape_of(nodes, mass, line.radial) for mass in recorded])

    return extrapolated(shapes_at, tolerance)


def target_shape(line):
    """The shape of exp(-beta potential), which must have a variance, and its error."""

    def shapes_at(fineness):
        lower = 0 if line.radial else -TARGET_REACH
        nodes = graded(lower, TARGET_REACH, ((0, 1), *line.features), 10000 * fineness, 0)
        energy = line.beta * evaluate(line.potential, u=nodes)
        mass = np.exp(energy.min() - energy) * faces_and_volumes(nodes, line.radial)[1]
        return np.array(shape_of(nodes, mass, line.radial))

    return extrapolated(shapes_at)


def squared_distance_range(shape, mean, deviation, radial=False):
    """The least and the most that W2² to a Gaussian can be, given the error of the shape."""
    value, error = shape
    signs = np.array([[-1], [1]])
    gaps = (np.abs(value[:2] - (mean, deviation)) + signs * error[:2]).clip(0)
    return gaps**2 @ (1, 1 + radial) + (value[2] + signs[:, 0] * error[2]).clip(0)


def deviation_range(shape, radial=False):
    """Likewise for the law's own standard deviation along an axis."""
    return np.sqrt(squared_distance_range(shape, shape[0][0], 0, radial) / (1 + radial))
