"""Seeded problems with features that sampling misses, and whose truth is that of one or two lines.

Each is drawn in a variable u in which the bulk has a width near 1, and is then moved, scaled and
turned.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
from line_truth import Line


@dataclass(frozen=True)
class Factor:
    line: Line
    slope: str = ""  # the potential's derivative, if the problem is to be posed as a drift
    components: tuple = ()  # weight, mean and deviation of each, if it is to be posed as a mixture
    has_variance: bool = True


class Draw:
    """Numbers of four digits, so that a case is short and says exactly what the solver is given."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def even(self, lower, upper):
        return float(f"{self.random.uniform(lower, upper):.4g}")

    def scale(self, lower, upper):
        return float(f"{lower * (upper / lower) ** self.random.random():.4g}")

    def chance(self, probability):
        return self.random.random() < probability

    def one_of(self, *choices):
        return choices[self.random.integers(len(choices))]

    def sign(self):
        return self.one_of(-1, 1)


def about(place, width=1):
    return f"((u - ({place}))/{width})"


def at_rest(beta):
    return 0, beta**-0.5


def bulk(draw, line):
    """A confining potential and its derivative. Where a Gaussian starts at rest in its own, nothing
    but the feature makes the program take care, and a bound that misses it is 0."""
    if line.start == at_rest(line.beta):
        return "u^2/2", "u"
    k, c = draw.scale(0.5, 2), draw.scale(0.02, 0.5)
    return draw.one_of(
        (f"{k}*u^2/2", f"{k}*u"),
        (f"{k}*u^2/2", f"{k}*u"),
        (f"{k}*u^2/2 + {c}*u^4/4", f"{k}*u + {c}*u^3"),
        (f"{c}*u^4/4 - {c}*{k}*u^2", f"{c}*u^3 - 2*{c}*{k}*u"),
        (f"{k}*u^2/2 + {c}*cos(2*u)", f"{k}*u - 2*{c}*sin(2*u)"),
    )


def with_bump(draw, line, narrowest, height):
    potential, slope = bulk(draw, line)
    place, width = draw.even(0 if line.radial else -3, 3), draw.scale(narrowest, 0.3)
    y, size = about(place, width), f"({height / line.beta:.4g})"
    if not line.radial and draw.chance(0.15):
        slope += f" - {size}*{y}/{width}*exp(-{y}^2/2)"
        bump = f"exp(-{y}^2/2)"
    else:
        slope = ""
        bump = draw.one_of(
            f"exp(-{y}^2/2)",
            f"exp(-{y}^2/2)",
            f"exp(-{y}^4)",
            f"1/(1 + {y}^2)",
            f"(1 - tanh({y})^2)",
            f"exp(-abs({y}))",
            f"max(0, 1 - {y}^2)^2",
            f"(1 + tanh({y}))/8",
        )
    features = ((place, width / 4),)
    return Factor(replace(line, potential=f"{potential} + {size}*{bump}", features=features), slope)


def well(draw, line, narrowest):
    return with_bump(
        draw, line, narrowest, -draw.scale(1, 25) if draw.chance(0.7) else -draw.scale(0.02, 1)
    )


def barrier(draw, line, narrowest):
    return with_bump(
        draw, line, narrowest, draw.scale(1, 40) if draw.chance(0.7) else draw.scale(0.02, 1)
    )


def pulse(draw, line, _):
    potential, slope = bulk(draw, line)
    time = draw.even(0.05 * line.end, 0.95 * line.end)
    duration = draw.scale(1e-4 * line.end, 0.05 * line.end)
    s, impulse = f"((t - {time})/{duration})", draw.scale(0.1, 2)
    height, stop = f"{impulse / duration / 2:.4g}", time + 2 * duration
    schedule, events = draw.one_of(
        (f"{height}*exp(-{s}^2)", ((time, duration),)),
        (f"{height}/(1 + {s}^2)/2", ((time, duration),)),
        (f"{height}*max(0, 1 - abs({s}))", ((time - duration, 0), (time, 0), (time + duration, 0))),
        (f"{height}*(sign(t - {time}) - sign(t - {stop}))/2", ((time, 0), (stop, 0))),
        (f"{impulse}*(1 + sign(t - {time}))/2", ((time, 0),)),
        (f"{impulse}*(1 + tanh({s}))/2", ((time, duration),)),
    )
    push = draw.one_of("2", "2", "u/2", "sin(u)", "tanh(u)", "exp(-u^2/2)")
    push = f"({draw.sign()})*{push}"
    line = replace(line, potential=potential, push=push, schedule=schedule, events=events)
    return Factor(line, slope)


def cliff(draw, line):
    """The few paths that pass the edge fall into a far well."""
    side, edge, floor = draw.sign(), draw.even(3, 6), draw.scale(10, 40)
    potential = f"u^2/2 - {floor}*softplus(4*(({side})*u - {edge}))/4"
    features = ((side * edge, 0.5), (side * floor, 1))
    return Factor(replace(line, potential=potential, features=features))


def modes(draw, line, narrowest):
    if draw.chance(0.15):
        return cliff(draw, line)
    components = [(1.0, draw.even(-1, 1), draw.scale(0.6, 1.5))]
    for _ in range(draw.one_of(1, 1, 2)):
        place = draw.sign() * (draw.scale(5, 300) if draw.chance(0.7) else draw.even(0, 4))
        width = draw.scale(narrowest, 0.3) if draw.chance(0.5) else draw.scale(0.3, 2)
        components.append((draw.scale(1e-4, 3), place, width))
    logs = [f"log({weight}/{s}) - {about(m, s)}^2/2" for weight, m, s in components]
    line = replace(line, features=tuple((m, s) for _, m, s in components))
    line = replace(line, potential=f"-logsumexp({', '.join(logs)})")
    return Factor(line, components=tuple(components) if draw.chance(0.5) else ())


def tails(draw, line, _):
    """The density falls as a power. Near the border, where the variance converges too slowly for
    the solver's reach, no problem is drawn."""
    freedom = draw.scale(2.3, 12) if draw.chance(0.7) else draw.even(0.7, 1.95)
    place, width = 0 if line.radial else draw.even(-1, 1), draw.scale(0.3, 3)
    y, power = about(place, width), f"{(freedom + 1 + line.radial) / line.beta:.5g}"
    shapes = [f"log(1 + {y}^2)/2", f"log1p({y}^2)/2", f"log(1 + {y}^4)/4", f"log(1 + abs({y}))"]
    potential = f"{power}*{draw.one_of(*shapes)}"
    if not line.radial and draw.chance(0.25):
        potential += f" + {draw.even(-1, 1)}*tanh({y})"
    features = ((place, width * (1e-3 if "abs" in potential else 0.3)),)
    return Factor(replace(line, potential=potential, features=features), has_variance=freedom > 2)


def ordinary(draw, line, _):
    potential, slope = bulk(draw, line)
    if not line.radial and draw.chance(0.2):
        return Factor(replace(line, potential=potential), slope)
    place, size = draw.even(0 if line.radial else -1.5, 1.5), draw.scale(0.03, 2)
    y = about(place)
    term, width = draw.one_of(
        (f"{y}^4/6", 1),
        (f"softplus({draw.even(1, 4)}*{y})", 1),
        (f"sqrt(0.2 + {y}^2)", 1),
        (f"abs({y})", 1e-3),
        (f"max(0, {y})^2", 0.01),
    )
    line = replace(line, potential=f"{potential} + {size}*{term}", features=((place, width),))
    return Factor(line)


FAMILIES = (well, barrier, pulse, modes, tails, ordinary)


@dataclass(frozen=True)
class Problem:
    """x = origin + unit * axes @ u, and time is stretched by unit²."""

    family: str
    factors: tuple
    origin: np.ndarray
    unit: float
    axes: np.ndarray

    @property
    def dimension(self):
        return len(self.origin)

    @property
    def radial(self):
        return self.factors[0].line.radial

    @property
    def is_drift(self):
        return bool(self.factors[0].slope)

    def in_x(self, formula, axis):
        moved = [f"(x{i} - ({x}))" if x else f"x{i}" for i, x in enumerate(self.origin)]
        if self.radial:
            u = f"sqrt({moved[0]}^2 + {moved[1]}^2)"
        else:
            terms = zip(self.axes[:, axis], moved, strict=True)
            u = " + ".join(x if w == 1 else f"({w})*{x}" for w, x in terms if w)
        u, t = (f"({u})", "t") if self.unit == 1 else (f"(({u})/{self.unit})", f"(t/{self.unit}^2)")
        return re.sub(r"\bu\b", u, re.sub(r"\bt\b", t, formula))

    def gaussian(self, laws):
        """The mean and the covariance in x, from each factor's mean and deviation."""
        means, deviations = np.resize(laws, (self.dimension, 2)).T
        factor = self.unit * self.axes * deviations
        return (self.origin + self.unit * self.axes @ means).tolist(), (factor @ factor.T).tolist()

    def target(self):
        first, *others = self.factors
        if first.components:
            rest = [factor.components[0][1:] for factor in others]
            laws = [self.gaussian([law[1:], *rest]) for law in first.components]
            return (
                f'kind = "mixture"\nweights = {[law[0] for law in first.components]}\n'
                f"means = {[law[0] for law in laws]}\ncovariances = {[law[1] for law in laws]}"
            )
        size = f"dimension = {self.dimension}"
        if not self.is_drift:
            terms = [self.in_x(f.line.potential, axis) for axis, f in enumerate(self.factors)]
            return f'kind = "formula"\n{size}\npotential = "{" + ".join(terms)}"'
        forces = []
        for axis, factor in enumerate(self.factors):
            line = factor.line
            pushed = f" + {line.push}*{line.schedule}" if line.events else ""
            forces.append(self.in_x(f"-({factor.slope}){pushed}", axis))
        drift = [
            " + ".join(f"({w / self.unit})*({f})" for w, f in zip(row, forces, strict=True) if w)
            for row in self.axes
        ]
        return f'kind = "drift"\n{size}\ndrift = {drift}'

    def case(self, flows=True):
        line = self.factors[0].line
        text = f"beta = {line.beta}\n[target]\n{self.target()}\n"
        if not flows:
            return text
        mean, covariance = self.gaussian([factor.line.start for factor in self.factors])
        end = line.end * self.unit**2
        return (
            f"{text}[start]\nmean = {mean}\ncovariance = {covariance}\n"
            f"[time]\nend = {end}\nrecord_every = {end / line.records}\n"
        )


def random_problem(seed):
    """The families take turns. Every eleventh problem is in a plane, where features are wider."""
    draw = Draw(seed)
    family = FAMILIES[seed % len(FAMILIES)]
    plane = seed % 11 == 10
    radial = plane and family not in (pulse, modes) and draw.chance(0.35)
    beta = draw.scale(0.5, 4) if draw.chance(0.7) else 1.0
    end = draw.scale(1e-3, 0.1) if family is not pulse and draw.chance(0.2) else draw.scale(0.1, 8)
    blank = Line("", (), end, beta, radial=radial)
    resting = draw.chance(0.3)

    def start():
        if resting:
            return at_rest(beta)
        return 0 if radial else draw.even(-2.5, 2.5), draw.scale(0.3 if plane else 0.15, 1.5)

    factors = [family(draw, replace(blank, start=start()), 0.02 if plane else 3e-4)]
    axes = np.eye(1 + plane)
    if plane and not radial:
        width = draw.scale(0.7, 1.4)
        line = replace(blank, start=start())
        potential, slope = (f"(u/{width})^2/2", "") if factors[0].components else bulk(draw, line)
        factors.append(Factor(replace(line, potential=potential), slope, ((1, 0, width),)))
        if draw.chance(0.7):
            angle = draw.even(0, np.pi)
            axes = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    unit, origin = 1.0, np.zeros(1 + plane)
    if draw.chance(0.4):
        unit = draw.scale(0.01, 100)
        origin = np.array([draw.even(-30 * unit, 30 * unit) for _ in origin])
    return Problem(family.__name__, tuple(factors), origin, unit, axes)
