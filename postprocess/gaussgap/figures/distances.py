"""W2 between the flows, and its bounds, over time."""

import math

import numpy as np

from .. import text
from ..arrays import Array
from ..distances import Truth, assumptions, has_finite, truth_of
from ..grid import has_walls
from ..result import Run
from .sheet import BLACK, BLUE, GREEN, ORANGE, PURPLE, SKY, VERMILLION, Axes, Sheet, drawable

W2 = "$W_2$ between the flows"
# A curve is followed to this multiple of the truth; some grow to 1e150.
HEADROOM = 1e4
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
    drawn = sheet.curve(axes, truth.time, truth.value, label, color=BLUE, marker=marker, zorder=3)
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
    lost = np.isinf(upper) & sheet.shown(time)
    if not np.isfinite(upper[1:] if len(upper) > 1 else upper).any():
        if "bracket/upper" not in run or not np.isfinite(run["bracket/upper"].values[1:]).any():
            sheet.notes.append("No proved bound applies.")
        return []
    if has_walls(run):
        sheet.notes.append("The bound speaks of the flows without walls.")
    if len(upper) > 1 and not upper.any():
        sheet.notes.append("The bound is zero throughout.")
    if lost.any():
        sheet.notes.append(f"The bound is first infinite at t = {time[lost][0]:g}.")
    return [sheet.curve(axes, time, upper, label, color=VERMILLION, linewidth=width, alpha=alpha)]


def _draw_bracket(sheet: Sheet, axes: Axes, run: Run) -> list[Array]:
    if not has_finite(run, "bracket/upper"):
        return []
    time, lower, upper = (run[path].values for path in ("time", "bracket/lower", "bracket/upper"))
    label = _labelled("bracket", run, "bracket/upper")
    sheet.band(axes, time, lower, upper, label, color=PURPLE, alpha=0.3)
    # A close bracket is thinner than a line, so its edges are drawn too.
    edges = [
        sheet.curve(axes, time, end, "", color=PURPLE, linewidth=0.8) for end in (lower, upper)
    ]
    return edges[1:]


def _draw_coupling(sheet: Sheet, axes: Axes, run: Run) -> list[Array]:
    if not has_finite(run, "coupling/upper"):
        return []
    coupling = run["coupling"]
    time, upper = coupling["time"].values, coupling["upper"].values
    level = coupling.attrs.get("confidence")
    label = "coupling bounds" + (f" ({100 * level:g}% each)" if level else "")
    sheet.band(axes, time, coupling["lower"].values, upper, label, color=GREEN, alpha=0.18)
    return [drawable(upper[sheet.shown(time)])]


def note_overflow(sheet: Sheet, name: str, values: Array, ceiling: float) -> None:
    if (values > ceiling).any():
        largest = np.nanmax(values)
        end = "overflows" if math.isinf(largest) else f"reaches {text.bound(largest, 2)}"
        sheet.notes.append(f"{name} leaves the axis and {end}.")


def distance(sheet: Sheet, run: Run) -> None:
    (axes,) = sheet.stack(3.1)
    axes.set_ylabel(W2)
    truth = truth_of(run)
    if truth is not None and not truth.continuum:
        sheet.scale(axes, draw_truth(sheet, axes, truth))
        sheet.notes.append("The bounds speak of all of space, and do not apply to a grid's value.")
        return
    upper = draw_upper(sheet, axes, run)
    measured = [] if truth is None else draw_truth(sheet, axes, truth)
    measured += _draw_bracket(sheet, axes, run) + _draw_coupling(sheet, axes, run)
    if "bound/statistical" in run:
        measured.append(_draw_single_bound(sheet, axes, run, "statistical"))
    ceiling = HEADROOM * peak(measured) or math.inf
    if upper:
        shown = sheet.shown(run["time"].values)
        note_overflow(sheet, "The bound", run["bound/upper"].values[shown], ceiling)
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
        if f"bound/{name}" in run and np.isfinite(run[f"bound/{name}"].values[1:]).any()
    ]
    sheet.scale(top, best + singles, 100 * peak(best) or math.inf, spread=8)
    top.set_ylabel("bound on $W_2$")
    residual = run["gaussian_flow/residual"].values
    sheet.scale(bottom, [sheet.curve(bottom, run["time"].values, residual, "", color=BLACK)])
    bottom.set_ylabel("residual $b$")
