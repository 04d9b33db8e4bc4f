"""W2 between the flows, and its bounds, over time."""

import math

import numpy as np

from .. import text
from ..arrays import Array
from ..distances import Truth, assumptions, has_finite, has_finite_after_start, truth_of
from ..grid import has_walls
from ..result import Run
from .endings import Trace
from .sheet import (
    BLACK,
    BLUE,
    GREEN,
    ORANGE,
    PURPLE,
    SKY,
    VERMILLION,
    Axes,
    Sheet,
    drawable,
    shared_times,
)

W2 = "$W_2$ between the flows"
# A curve is followed to this multiple of the truth; some grow to 1e150.
_HEADROOM = 1e4
# A bracket narrower than this share of the truth gets a panel of its own.
_CLOSE = 0.2
_SINGLE_BOUNDS = {
    "gronwall": ("Grönwall", GREEN, "--"),
    "profile": ("convex profile", PURPLE, "-."),
    "stein": ("Stein", ORANGE, ":"),
    "moment": ("moments", BLUE, (0, (5, 1, 1, 1, 1, 1))),
    "statistical": ("statistical, not proved", BLACK, (0, (2, 3))),
}


def peak(series: list[Array]) -> float:
    return max((float(np.nanmax(values)) for values in series if (values > 0).any()), default=0)


def draw_truth(sheet: Sheet, axes: Axes, truth: Truth) -> list[Array]:
    marker = "o" if sheet.shown(truth.time).sum() <= 25 else ""
    label = "computed $W_2$" if truth.continuum else "$W_2$ on the grid"
    nan_means = "" if truth.cut_short else "could not be estimated"
    look = {"color": BLUE, "marker": marker, "zorder": 3}
    drawn = sheet.curve(axes, truth.time, truth.value, label, nan_means, **look)
    if not truth.continuum:
        return [drawn]
    low, high = truth.value - truth.error, truth.value + truth.error
    largest = text.bound(peak([truth.error[sheet.shown(truth.time)]]), 2)
    sheet.band(axes, truth.time, low, high, f"its error (up to {largest})", color=SKY, alpha=0.45)
    edge = drawable(high[sheet.shown(truth.time)])
    if np.isnan(truth.value).any():
        sheet.notes.append("At some times the distance could not be estimated.")
    if (truth.error > truth.value)[sheet.shown(truth.time)].all():
        sheet.notes.append("The distance is below its error throughout.")
        return [edge]
    return [drawn, edge]


def _labelled(name: str, run: Run, path: str) -> str:
    grounds = " and ".join(assumptions(run, path))
    return f"{name} from {grounds}" if grounds else f"proved {name}"


def draw_upper(
    sheet: Sheet, axes: Axes, run: Run, width: float = 2.6, alpha: float = 1
) -> list[Array]:
    """Wider than the truth, so that a sharp bound still shows beneath it."""
    if "bound/upper" not in run:
        return []
    time, upper = run["time"].values, run["bound/upper"].values
    label = _labelled("bound", run, "bound/upper")
    if not np.isfinite(upper[1:] if len(upper) > 1 else upper).any():
        if not has_finite_after_start(run, "bracket/upper"):
            sheet.notes.append("No proved bound applies.")
        return []
    if has_walls(run):
        sheet.notes.append("The bound speaks of the flows without walls.")
    if len(upper) > 1 and not upper.any():
        sheet.notes.append("The bound is zero throughout.")
    return [sheet.curve(axes, time, upper, label, color=VERMILLION, linewidth=width, alpha=alpha)]


def _draw_bracket(sheet: Sheet, axes: Axes, run: Run) -> list[Array]:
    if not has_finite(run, "bracket/upper"):
        return []
    time, lower, upper = (run[path].values for path in ("time", "bracket/lower", "bracket/upper"))
    label = _labelled("bracket", run, "bracket/upper")
    sheet.follow(axes, time, upper, label, PURPLE)
    return [_draw_edged_band(sheet, axes, time, lower, upper, label)]


def _draw_edged_band(
    sheet: Sheet, axes: Axes, time: Array, lower: Array, upper: Array, label: str
) -> Array:
    """With its edges, since a close bracket is thinner than a line. Returns the upper one."""
    sheet.band(axes, time, lower, upper, label, color=PURPLE, alpha=0.3)
    sheet.line(axes, time, lower, color=PURPLE, linewidth=0.8)
    return sheet.line(axes, time, upper, color=PURPLE, linewidth=0.8)


def _close_bracket(sheet: Sheet, run: Run, truth: Truth | None) -> list[Array] | None:
    """Times, and the bracket's ends and the truth's error then, as multiples of the truth.
    None unless the bracket is too thin to be seen around the truth."""
    if truth is None or not truth.continuum or not has_finite(run, "bracket/upper"):
        return None
    time, here, there = shared_times(run["time"].values, truth.time)
    value, error = truth.value[there], truth.error[there]
    # At first the distance is nothing, and no ratio to it means anything.
    kept = (error < _CLOSE * value) & sheet.shown(time)
    if kept.sum() < 2:
        return None
    ends = (run[f"bracket/{end}"].values[here] for end in ("lower", "upper"))
    lower, upper, error = (values[kept] / value[kept] for values in (*ends, error))
    return [time[kept], lower, upper, error] if np.median(upper - lower) < _CLOSE else None


def _draw_close_up(
    sheet: Sheet, axes: Axes, time: Array, lower: Array, upper: Array, error: Array
) -> None:
    _draw_edged_band(sheet, axes, time, lower, upper, "")
    sheet.band(axes, time, 1 - error, 1 + error, "", color=SKY, alpha=0.7)
    sheet.line(axes, time, np.ones(len(time)), color=BLUE)
    sheet.traces.append(Trace(axes, time, upper, "", PURPLE))
    reach = 1.15 * min(np.nanmax([1 - lower, upper - 1, error]), 2 * _CLOSE) or _CLOSE
    axes.set(ylim=(1 - reach, 1 + reach), ylabel="ratio to\ncomputed $W_2$")


def _draw_coupling(sheet: Sheet, axes: Axes, run: Run) -> list[Array]:
    if not has_finite(run, "coupling/upper"):
        return []
    coupling = run["coupling"]
    time, upper = coupling["time"].values, coupling["upper"].values
    level = coupling.attrs.get("confidence")
    label = "coupling bounds" + (f" ({100 * level:g}% each)" if level else "")
    sheet.band(axes, time, coupling["lower"].values, upper, label, color=GREEN, alpha=0.18)
    sheet.follow(axes, time, upper, label, GREEN)
    return [drawable(upper[sheet.shown(time)])]


def distance(sheet: Sheet, run: Run) -> None:
    truth = truth_of(run)
    if (ratios := _close_bracket(sheet, run, truth)) is None:
        (axes,) = sheet.stack(3.1)
    else:
        axes, close_up = sheet.stack(2.5, 1.5)
        _draw_close_up(sheet, close_up, *ratios)
    axes.set_ylabel(W2)
    if truth is not None and not truth.continuum:
        sheet.scale(axes, draw_truth(sheet, axes, truth))
        sheet.notes.append("The bounds speak of all of space, and do not apply to a grid's value.")
        return
    upper = draw_upper(sheet, axes, run)
    measured = [] if truth is None else draw_truth(sheet, axes, truth)
    measured += _draw_bracket(sheet, axes, run) + _draw_coupling(sheet, axes, run)
    if "bound/statistical" in run:
        measured.append(_draw_single_bound(sheet, axes, run, "statistical"))
    ceiling = _HEADROOM * peak(measured) or math.inf
    # A bound at rounding level, as on a Gaussian target, is best seen as the zero that it is.
    visible = [values for values in upper if peak([values]) > 1e-3 * peak(measured)]
    sheet.scale(axes, visible + measured, ceiling)
    if not upper and not measured:
        _say_why_empty(sheet, axes, run)


def _say_why_empty(sheet: Sheet, axes: Axes, run: Run) -> None:
    axes.set_xlim(0, sheet.options.until or float(run["time"][-1]) or 1)
    axes.set_yticks([])
    advice = "Add [fokker_planck] and [w2], [bracket] or [coupling] to measure the distance."
    axes.text(0.5, 0.5, advice, ha="center", transform=axes.transAxes)


def _draw_single_bound(sheet: Sheet, axes: Axes, run: Run, name: str) -> Array:
    label, colour, dashes = _SINGLE_BOUNDS[name]
    time, values = run["time"].values, run[f"bound/{name}"].values
    return sheet.curve(axes, time, values, label, color=colour, linestyle=dashes, linewidth=1.2)


def bounds(sheet: Sheet, run: Run) -> None:
    top, bottom = sheet.stack(2.7, 1.3)
    best = draw_upper(sheet, top, run, width=3.5, alpha=0.55)
    best += _draw_bracket(sheet, top, run) + _draw_coupling(sheet, top, run)
    singles = [
        _draw_single_bound(sheet, top, run, name)
        for name in _SINGLE_BOUNDS
        if has_finite_after_start(run, f"bound/{name}")
    ]
    sheet.scale(top, best + singles, 100 * peak(best) or math.inf, spread=8)
    top.set_ylabel("bound on $W_2$")
    residual = run["gaussian_flow/residual"].values
    sheet.scale(bottom, [sheet.curve(bottom, run["time"].values, residual, "", color=BLACK)])
    bottom.set_ylabel("residual $b$")
