"""The coefficients of the optimal Gaussian, with the bounds on the target's own."""

import numpy as np
import xarray as xr

from .. import text
from ..arrays import Array
from ..distances import assumptions
from ..grid import chosen_axes
from ..result import Run
from .sheet import BLUE, GREEN, ORANGE, Axes, Sheet, coordinate_label

_USUAL_ROWS = 40
_Z_95 = 1.959964


def _moments(group: xr.Dataset, shown: list[int]) -> tuple[Array, Array, Array]:
    return group["mean"].values[shown], group["sd"].values[shown], group["error"].values[shown]


def _draw_interval(axes: Axes, rows: Array, mean: Array, sd: Array, **look: object) -> None:
    axes.errorbar(mean, rows, xerr=_Z_95 * sd, linestyle="", capsize=2.5, linewidth=1.2, **look)


def intervals(sheet: Sheet, run: Run) -> None:
    dimension = run["posterior"].sizes["coordinate"]
    shown = chosen_axes(sheet.options.axes, dimension, _USUAL_ROWS)
    mean, sd, error = _moments(run["posterior"], shown)
    rows = np.arange(len(shown))
    axes = sheet.panels(height=1.0 + 0.28 * max(len(shown), 3))[0, 0]
    label = "optimal Gaussian: mean and 95% interval"
    _draw_interval(axes, rows, mean, sd, color=BLUE, marker="o", label=label)
    if "posterior/certified" in run:
        given_mean, given_sd, _ = _moments(run["posterior/certified"], shown)
        label = "given Gaussian"
        _draw_interval(axes, rows + 0.3, given_mean, given_sd, color=GREEN, marker="s", label=label)
    left, right = axes.get_xlim()
    if np.isfinite(error).all():
        ground = " and ".join(assumptions(run, "posterior/upper")) or "proved"
        label = f"range of the true mean ({ground})"
        axes.barh(rows, 2 * error, 0.5, mean - error, color=ORANGE, alpha=0.6, label=label)
        # A loose bound may widen the axis only so far.
        room = right - left
        reach = np.clip([(mean - error).min(), (mean + error).max()], left - room, right + room)
        left, right = min(left, reach[0] - 0.03 * room), max(right, reach[1] + 0.03 * room)
    else:
        sheet.notes.append("No proved bound applies to these coefficients.")
    axes.axvline(0, color="#999999", linewidth=0.8, zorder=0)
    names = run.coordinate_names(dimension)
    axes.set_yticks(rows, [coordinate_label(names[k]) for k in shown])
    axes.set(xlim=(left, right), ylim=(len(shown) - 0.4, -0.6), xlabel="coefficient")
    axes.grid(True, axis="x")
    # The numbers keep legible a coefficient that is tiny beside the others.
    numbers = axes.secondary_yaxis("right")
    numbers.set_ticks(rows, list(map(text.with_error, mean, _Z_95 * sd)), size=8)
    numbers.tick_params(length=0)
    numbers.spines["right"].set_visible(False)
    if len(shown) < dimension:
        sheet.notes.append(f"{len(shown)} of {dimension} coefficients are shown.")
