"""The coefficients of the Gaussians, with what is known of the target's own."""

import numpy as np

from .. import posterior, text
from ..arrays import Array
from ..distances import assumptions
from ..grid import chosen_axes
from ..result import Run
from .sheet import BLUE, GREEN, ORANGE, Axes, Sheet, coordinate_label

_USUAL_ROWS = 40


def _draw_intervals(
    axes: Axes, rows: Array, mean: Array, ends: tuple[Array, Array], **look: object
) -> None:
    # A heavy tail can pull a mean out of its interval.
    reach = np.maximum([mean - ends[0], ends[1] - mean], 0)
    axes.errorbar(mean, rows, xerr=reach, linestyle="", capsize=2.5, linewidth=1.2, **look)


def intervals(sheet: Sheet, run: Run) -> None:
    dimension = run["posterior"].sizes["coordinate"]
    shown = chosen_axes(sheet.options.axes, dimension, _USUAL_ROWS)
    fits = posterior.fits(run)
    leading = fits[0]
    mean, sd, error = (leading.group[name].values[shown] for name in ("mean", "sd", "error"))
    rows = np.arange(len(shown))
    target = posterior.sampled(run)
    drawn = [(fit.name.removeprefix("the "), fit.group, fit.interval) for fit in fits]
    looks = [(BLUE, "o"), (GREEN, "s")][: len(fits)]
    if target is not None:
        drawn.append(("target, by sampling", target, posterior.sampled_interval(target)))
        looks.append(("#444444", "D"))
    axes = sheet.panels(height=1.0 + 0.14 * max(len(drawn), 2) * max(len(shown), 3))[0, 0]
    for place, (label, group, (lower, upper)) in enumerate(drawn):
        _draw_intervals(
            axes,
            rows + 0.24 * place,
            group["mean"].values[shown],
            (lower[shown], upper[shown]),
            color=looks[place][0],
            marker=looks[place][1],
            label=label if place else f"{label}: mean and 95% interval",
        )
    left, right = axes.get_xlim()
    if np.isfinite(error).all():
        ground = " and ".join(assumptions(run, f"{leading.path}/upper")) or "proved"
        label = f"range of the true mean ({ground})"
        axes.barh(rows, 2 * error, 0.5, mean - error, color=ORANGE, alpha=0.6, label=label)
        # A loose bound may widen the axis only so far.
        room = right - left
        reach = np.clip([(mean - error).min(), (mean + error).max()], left - room, right + room)
        left, right = min(left, reach[0] - 0.03 * room), max(right, reach[1] + 0.03 * room)
    else:
        sheet.notes.append("No proved bound applies to these coefficients.")
    axes.axvline(0, color="#999999", linewidth=0.8, zorder=0)
    names = posterior.labels(run)
    axes.set_yticks(rows, [coordinate_label(names[k]) for k in shown])
    axes.set(xlim=(left, right), ylim=(len(shown) - 0.3, -0.6), xlabel="coefficient")
    axes.grid(True, axis="x")
    # The numbers keep legible a coefficient that is tiny beside the others.
    numbers = axes.secondary_yaxis("right")
    numbers.set_ticks(rows, list(map(text.with_error, mean, posterior.Z_95 * sd)), size=8)
    numbers.tick_params(length=0)
    numbers.spines["right"].set_visible(False)
    if len(shown) < dimension:
        sheet.notes.append(f"{len(shown)} of {dimension} coefficients are shown.")
