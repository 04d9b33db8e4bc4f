"""Seeded problems on a line whose potentials hide a barrier, a well, a step or a ripple."""

from dataclasses import dataclass

import numpy as np
from line_truth import Line, deviation_range, flow_shapes

BACKGROUNDS = ("x0^2/2", "x0^4/4 - x0^2", "2*log(1 + x0^2/3)", "sqrt(1 + x0^2)")
SHAPES = ("exp(-U^2)", "-exp(-U^2)", "1/(1 + U^2)", "-1/cosh(tanh(U/30)*30)", "tanh(U)/4", "ripple")


@dataclass
class Problem:
    potential: str
    mean: float
    variance: float
    end: float
    features: list

    def truth(self):
        """The mean and the standard deviation at the end."""
        start = self.mean, np.sqrt(self.variance)
        line = Line(
            self.potential.replace("x0", "u"),
            start,
            self.end,
            features=tuple(self.features),
            records=1,
        )
        # A ripple is everywhere, so no place can be given more cells than the rest.
        (shape,) = flow_shapes(line, cells=2400 if self.features else 24000)
        return shape[0][0], deviation_range(shape).mean()


def hidden_problem(seed, narrowest=1e-3):
    random = np.random.default_rng(seed)

    def between(low, high):
        return round(float(np.exp(random.uniform(np.log(low), np.log(high)))), 5)

    place, width = round(random.uniform(-2, 2), 3), between(narrowest, 0.1)
    shape = SHAPES[seed % len(SHAPES)]
    if shape == "ripple":
        term, features = f"{between(0.05, 1)}*cos(x0/{3 * width})", []
    else:
        term = f"{between(1, 12)}*({shape})".replace("U", f"((x0 - ({place}))/{width})")
        features = [(place, width / 4)]
    potential = f"{random.choice(BACKGROUNDS)} + {term}"
    return Problem(
        potential, round(random.uniform(-2, 2), 2), between(0.02, 0.5), between(0.2, 5), features
    )
