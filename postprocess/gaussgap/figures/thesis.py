"""The thesis's curves and their ingredients. J is the exact flow and L the Gaussian one."""

import math

import numpy as np
from matplotlib.lines import Line2D

from ..arrays import Array
from ..distances import THESIS_CURVES, Truth, has_finite, truth_of
from ..result import Run
from .distances import W2, draw_truth, draw_upper, peak
from .sheet import BLACK, GREEN, ORANGE, PURPLE, TIME, Axes, Sheet

_LOOKS = {
    "1": {"color": GREEN, "linestyle": "--"},
    "2": {"color": PURPLE, "linestyle": "-."},
    "3": {"color": ORANGE, "linestyle": ":"},
}
_CROSS = {"marker": "x", "linestyle": "", "markersize": 5, "markeredgewidth": 1.2, "zorder": 4}
_MOST_CROSSES = 40
_KERNEL_TIMES = 400


def _mark_shortfalls(sheet: Sheet, axes: Axes, run: Run, truth: Truth, name: str) -> None:
    time, curve = run["time"].values, run[f"thesis/{name}"].values
    times = truth.time[truth.exceeds(time, curve) & sheet.shown(truth.time)]
    if times.size:
        times = times[:: math.ceil(times.size / _MOST_CROSSES)]
        colour = _LOOKS[name[1]]["color"]
        heights = np.maximum(np.interp(times, time, curve), axes.get_ylim()[0])
        axes.plot(times, heights, color=colour, clip_on=False, **_CROSS)
        label = "below $W_2$" if truth.continuum else "below the grid's $W_2$"
        sheet.legend[label] = Line2D([], [], color=BLACK, **_CROSS)


def curves(sheet: Sheet, run: Run) -> None:
    with_kl = has_finite(run, "fokker_planck/kl_to_gaussian")
    panels = sheet.stack(2.9, 1.2) if with_kl else sheet.stack(3.1)
    top, time, truth = panels[0], run["time"].values, truth_of(run)
    drawn = [] if truth is None else draw_truth(sheet, top, truth)
    conjectures = [
        sheet.curve(
            top, time, run[f"thesis/{name}"].values, f"conjecture $u^{name[1]}$", **_LOOKS[name[1]]
        )
        for name in THESIS_CURVES
    ]
    # u3 grows exponentially where the target is not log-concave, and so may the bound.
    usual = peak(drawn + conjectures[:2])
    upper = draw_upper(sheet, top, run) if truth is None or truth.continuum else []
    drawn += conjectures[:2]
    drawn += [
        values for values in conjectures[2:] + upper if 1e-3 < peak([values]) / (usual or 1) < 300
    ]
    sheet.scale(top, drawn, floor=0 if truth is None else 1e-5 * peak(drawn[:1]))
    if truth is not None:
        for name in THESIS_CURVES:
            _mark_shortfalls(sheet, top, run, truth, name)
    top.set_ylabel(W2)
    if with_kl:
        kl = run["fokker_planck/kl_to_gaussian"].values
        sheet.scale(panels[1], [sheet.curve(panels[1], time, kl, "", color=BLACK)])
        panels[1].set_ylabel(r"KL$(p^J_t\,\Vert\,p^L_t)$")


def coefficients(sheet: Sheet, run: Run) -> None:
    top, bottom = sheet.stack(2.3, 1.6)
    time = run["time"].values
    rates = [
        sheet.curve(top, time, run[f"thesis/c{k}"].values, f"$c^{k}_t$", **_LOOKS[k]) for k in "12"
    ]
    # Where the flows coincide, a rate is a ratio of rounding errors.
    usual = max(
        (float(np.nanquantile(rate, 0.95)) for rate in rates if (rate > 0).any()), default=1
    )
    sheet.scale(top, rates, 100 * usual or math.inf)
    top.set_ylabel("rate of decay")
    speed = sheet.curve(bottom, time, run["thesis/velocity"].values, "", color=BLACK)
    sheet.scale(bottom, [speed])
    bottom.set_ylabel(r"speed $\Vert v^L_t\Vert_{L^2(p^L_t)}$")


def _integral(time: Array, rate: Array) -> Array:
    # A step that damps by more than this forgets all; the cap keeps later differences accurate.
    steps = np.minimum(np.nan_to_num((rate[1:] + rate[:-1]) / 2 * np.diff(time)), 1e3)
    return np.concatenate([[0], np.cumsum(steps)])


def kernel(sheet: Sheet, run: Run) -> None:
    panels = sheet.panels(1, 2, 3.0, sharey=True)[0]
    kept = sheet.shown(run["time"].values)
    time = run["time"].values[kept]
    samples = np.linspace(0, time[-1] or 1, _KERNEL_TIMES)
    for axes, k in zip(panels, "12", strict=True):
        total = np.interp(samples, time, _integral(time, run[f"thesis/c{k}"].values[kept]))
        weight = np.exp(-np.abs(total[np.newaxis] - total[:, np.newaxis]))
        image = axes.imshow(
            np.where(samples[:, np.newaxis] <= samples, weight, np.nan),
            origin="lower",
            extent=(0, samples[-1]) * 2,
            cmap="viridis",
            vmin=0,
            vmax=1,
        )
        axes.set(title=f"in $u^{k}$", xlabel=TIME)
    panels[0].set_ylabel("earlier time $s$")
    sheet.figure.colorbar(image, ax=panels, shrink=0.85, label=r"weight $\exp(-\int_s^t c)$")
