"""Cases for the bracket: those with recorded truths, and seeded ones that SciPy solves."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import flow_truth
import numpy as np
import random_features
from feature_study import true_distance
from line_truth import Line, evaluate, flow_shapes
from random_features import Draw, Factor, Problem

RECORDED = json.loads((Path(__file__).parents[1] / "reference" / "bracket.json").read_text())[
    "cases"
]
# At t = 5. Beyond three sites these are the stationary law's: the marginals' distance from below,
# and a sampled triangular coupling from above.
RING_TRUTHS = {3: (0.0467, 0.0467), 8: (0.067, 0.071), 64: (0.188, 0.202)}


def inline(table):
    return "{ " + ", ".join(f"{key} = {json.dumps(value)}" for key, value in table.items()) + " }"


def exact_start_table(start):
    """[fokker_planck] is there to give its start; its grid is never looked at."""
    grid = 'lower = -8\nupper = 8\ncells = 8\nboundary = "reflecting"'
    return f"[fokker_planck]\nstart = {inline(start)}\n{grid}\n"


def recorded_case(name):
    entry = RECORDED[name]
    text = "".join(f"{table} = {inline(entry[table])}\n" for table in ("target", "start", "time"))
    apart = exact_start_table(entry["exact_start"]) if "exact_start" in entry else ""
    return f"{text}{apart}[bracket]\n"


def recorded_truth(name, result):
    """The rows of the result that have a recorded truth, that truth, and its error."""
    times, truth, error = np.transpose(RECORDED[name]["truth"])
    return [np.abs(result["time"][()] - time).argmin() for time in times], truth, error


def formula_case(potential, dimension, end=1.0, mean=1.0, covariance=1.0, records=4):
    target = {"kind": "formula", "dimension": dimension, "potential": potential}
    start = {"mean": [mean] * dimension, "covariance": covariance}
    time = {"end": end, "record_every": end / records}
    return f"target = {inline(target)}\nstart = {inline(start)}\ntime = {inline(time)}\n[bracket]\n"


def ring_case(sites):
    terms = (f"x{i}^4/4 + x{i}^2/2 + (x{i} - x{(i + 1) % sites})^2/2" for i in range(sites))
    return formula_case(" + ".join(terms), sites, end=5.0, covariance=0.25, records=5)


@dataclass(frozen=True)
class Trial:
    family: str
    case: str
    # From the Gaussian flow's means and covariances after time 0, the least and the most that W2
    # can be at each time.
    truth: object


def by_lines(family, problem, case, spin=0.0):
    """The law is that of the problem, turned about the origin at the rate `spin`."""

    def truth(means, covariances, cells=800):
        lines = [factor.line for factor in problem.factors]
        shapes = np.stack([flow_shapes(line, cells, tolerance=1e-4) for line in lines], axis=1)
        angles = spin * np.linspace(0, lines[0].end, lines[0].records + 1)[1:]
        turned = [
            replace(problem, axes=turning(a) @ problem.axes) if a else problem for a in angles
        ]
        states = zip(turned, shapes, means, covariances, strict=True)
        return np.array([true_distance(*state) for state in states])

    return Trial(family, case + "[bracket]\n", truth)


def turning(angle):
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def blank_line(draw, longest):
    start = draw.even(-1.5, 1.5), draw.scale(0.4, 1.3)
    return Line("", start, draw.scale(0.1, longest), draw.scale(0.5, 3))


def smooth_factor(draw, line):
    """A quartic with one well or two, or a well with ripples; it comes with its slope."""
    k, c = draw.scale(0.5, 2), draw.scale(0.05, 0.5)
    potential, slope = draw.one_of(
        (f"{k}*u^2/2 + {c}*u^4/4", f"{k}*u + {c}*u^3"),
        (f"{c}*u^4/4 - {c}*{k}*u^2", f"{c}*u^3 - 2*{c}*{k}*u"),
        (f"{k}*u^2/2 + {c}*cos(2*u)", f"{k}*u - 2*{c}*sin(2*u)"),
    )
    return Factor(replace(line, potential=potential), slope)


def line_trial(draw, family):
    factor = family(draw, blank_line(draw, 3), 0.05)
    unit = draw.scale(0.01, 100) if draw.chance(0.3) else 1.0
    problem = Problem("", (factor,), np.array([draw.even(-3 * unit, 3 * unit)]), unit, np.eye(1))
    return by_lines(family.__name__, problem, problem.case())


def smooth_trial(draw):
    """Half of these start the two flows apart."""
    factor = replace(smooth_factor(draw, blank_line(draw, 3)), slope="")
    problem = Problem("", (factor,), np.zeros(1), 1.0, np.eye(1))
    if draw.chance(0.5):
        return by_lines("smooth", problem, problem.case())
    other = replace(factor, line=replace(factor.line, start=blank_line(draw, 3).start))
    mean, covariance = problem.gaussian([factor.line.start])
    apart = exact_start_table({"mean": mean, "covariance": covariance})
    return by_lines("smooth", problem, replace(problem, factors=(other,)).case() + apart)


def with_drift(problem, drift, declared=""):
    target = f'kind = "drift"\ndimension = 2\ndrift = {json.dumps(drift)}\n{declared}'
    return problem.case().replace(problem.target(), target)


def spinning_trial(draw):
    """A product of two lines whose axes turn, which no gradient does. A third of them stand."""
    line = blank_line(draw, 0.6)
    starts = line.start, blank_line(draw, 1).start
    factors = [smooth_factor(draw, replace(line, start=start)) for start in starts]
    angle = draw.even(0, np.pi)
    problem = Problem("", tuple(factors), np.zeros(2), 1.0, turning(angle))
    if draw.chance(1 / 3):
        problem = replace(problem, factors=tuple(replace(f, slope="") for f in factors))
        return by_lines("turned", problem, problem.case())
    spin = draw.even(-2, 2)
    cos, sin = (f"{name}({angle} + ({spin})*t)" for name in ("cos", "sin"))
    places = f"({cos}*x0 + {sin}*x1)", f"({cos}*x1 - {sin}*x0)"
    first, second = (f"({f.slope.replace('u', u)})" for f, u in zip(factors, places, strict=True))
    drift = [
        f"-({spin})*x1 - {cos}*{first} + {sin}*{second}",
        f"({spin})*x0 - {sin}*{first} - {cos}*{second}",
    ]
    # No rule finds the constants of a formula that turns.
    u = np.linspace(-4, 4, 801)
    alpha = min(np.min(np.diff(evaluate(f.slope, u=u)) / np.diff(u)) for f in factors) - 0.01
    return by_lines("spinning", problem, with_drift(problem, drift, f"alpha = {alpha}"), spin)


def vortex_trial(draw):
    """A round well or a ring, stirred at a rate that varies with the radius."""
    line = blank_line(draw, 1)
    k, c = draw.even(-1, 1.5), draw.scale(0.05, 0.5)
    line = replace(
        line, potential=f"({k})*u^2/2 + {c}*u^4/4", start=(0, line.start[1]), radial=True
    )
    problem = Problem("", (Factor(line),), np.zeros(2), 1.0, np.eye(2))
    pull = f"({k} + {c}*(x0^2 + x1^2))"
    rate = f"({draw.even(-2, 2)} + ({draw.even(-0.3, 0.3)})*(x0^2 + x1^2))"
    drift = [f"-{pull}*x0 - {rate}*x1", f"-{pull}*x1 + {rate}*x0"]
    return by_lines("vortex", problem, with_drift(problem, drift))


def chain_trial(draw):
    """Two coupled sites. A third is all but free and at rest, so the truth is a plane's."""
    sites = [f"{draw.scale(0.5, 2)}*x{i}^2/2 + {draw.scale(0.03, 0.6)}*x{i}^4/4" for i in (0, 1)]
    potential = " + ".join([*sites, f"{draw.scale(0.1, 1.5)}*(x0 - ({draw.sign()})*x1)^2/2"])
    mean = [draw.even(-1, 1), draw.even(-1, 1)]
    variances = [draw.scale(0.2, 0.7), draw.scale(0.2, 0.7)]
    start, end = (mean, np.diag(variances)), draw.scale(0.3, 3)
    plane = flow_truth.Problem(potential, start, start, end, reach=4.5)
    wider = ([*mean, 0], np.diag([*variances, 1]))
    whole = flow_truth.Problem(f"{potential} + x2^2/2 + 1e-9*x1*x2", wider, wider, end)

    def truth(means, covariances):
        fine, coarse = (
            np.array(
                [
                    flow_truth.distance_bracket(*state, mean[:2], covariance[:2, :2])
                    for state, mean, covariance in zip(flow, means, covariances, strict=True)
                ]
            )
            for flow in (flow_truth.exact_flow(plane, 112, 12), flow_truth.exact_flow(plane, 56, 6))
        )
        return (fine + np.abs(fine - coarse) * [-1, 1]).clip(0)

    return Trial("chain", whole.case() + "\n[bracket]\n", truth)


def random_trial(seed):
    """Of every 50, three are in a plane and one is a chain."""
    draw = Draw([seed, 1])
    rare = {12: spinning_trial, 24: vortex_trial, 36: chain_trial, 48: spinning_trial}
    if seed % 50 in rare:
        return rare[seed % 50](draw)
    if seed % 4 == 3:
        return smooth_trial(draw)
    return line_trial(draw, draw.one_of(*random_features.FAMILIES))


def ends_and_truth(trial, result):
    """One row a time after 0: the bracket's two ends, and the least and the most of the truth."""
    flow = result["gaussian_flow"]
    lower, upper = result["bracket/lower"][1:], result["bracket/upper"][1:]
    least, most = trial.truth(flow["mean"][1:], flow["covariance"][1:]).T
    # Under a strong pulse the solver is of first order, and its own error is no guide until small.
    if trial.family == "pulse" and np.any(most > 1.1 * least + 1e-4):
        least, most = trial.truth(flow["mean"][1:], flow["covariance"][1:], 9600).T
    return np.column_stack([lower, upper, least, most])
