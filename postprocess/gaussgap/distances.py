"""What counts as the truth, and what may be set against it."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array
from .result import Run

# Values of W2 between the flows, each with its error; the more trusted first.
ON_ALL_OF_SPACE = ("w2/continuum", "hermite/w2")
THESIS_CURVES = ("u1", "u2", "u3")
# The thesis's curves are integrated to 1%, so a smaller shortfall shows nothing.
_CURVE_ACCURACY = 0.01


@dataclass(frozen=True)
class Truth:
    """W2 between the two flows. Only a value on R^d may be set against a bound."""

    time: Array
    value: Array
    error: Array
    continuum: bool
    cut_short: bool  # by a method that failed

    def exceeds(self, time: Array, curve: Array) -> Array:
        """At which of its own times it is surely above one of the thesis's curves."""
        # Equal starts are a rounding error apart on a grid.
        least = self.value - self.error - 1e-4 * np.nanmax(self.value)
        return falls_below(np.interp(self.time, time, curve, right=np.nan), least)


def falls_below(curve: Array | float, least_truth: Array | float) -> Array:
    return np.less(curve, (1 - _CURVE_ACCURACY) * least_truth)


def has_finite(run: Run, path: str) -> bool:
    return path in run and bool(np.isfinite(run[path].values).any())


def has_finite_after_start(run: Run, path: str) -> bool:
    """A bound that applies nowhere else is still finite at time 0."""
    return path in run and bool(np.isfinite(run[path].values[1:]).any())


def truth_of(run: Run) -> Truth | None:
    path = next((path for path in (*ON_ALL_OF_SPACE, "w2/grid") if has_finite(run, path)), None)
    if path is None:
        return None
    value, continuum = run[path], path in ON_ALL_OF_SPACE
    error = run[f"{path}_error"].values if continuum else np.zeros(len(value))
    return Truth(value["time"].values, value.values, error, continuum, "cut_short" in value.attrs)


def assumptions(run: Run, path: str = "bound/upper") -> list[str]:
    """What keeps a bound from being proved."""
    given = run[path].attrs if path in run else {}
    unproved = {
        "declared constants": given.get("constants") == "declared",
        "estimated integrals": given.get("integrals") != "enclosed",
    }
    return [ground for ground, applies in unproved.items() if applies]
