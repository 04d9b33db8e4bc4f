"""The methods of a run, compared."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from ..arrays import Array
from ..distances import has_finite
from ..errors import ResultError
from ..grid import chosen_axes
from ..result import Run
from .sheet import (
    BLACK,
    BLUE,
    COLOURS,
    DASHES,
    GREY,
    MARKERS,
    TIME,
    VERMILLION,
    Axes,
    Sheet,
    coordinate_label,
)

NAMES = {
    "fokker_planck": "exact flow",
    "gaussian_flow": "Gaussian flow",
    "hermite": "exact flow by Hermite's expansion",
    "ula": "ULA",
    "mala": "MALA",
    "svgd": "SVGD",
    "jko": "JKO",
    "bures_jko": "Bures-JKO",
    "forward_backward": "forward-backward",
    "mixture_flow": "mixture flow",
    "kalman": "Kalman filter",
    "gradient_descent": "gradient descent",
    "proximal_point": "proximal point",
}
# Each measure's label, and where the two flows keep it if not in their own groups.
_MEASURES: dict[str, tuple[str, dict[str, str]]] = {
    "w2_to_flow": ("grid $W_2$ to the exact flow", {"gaussian_flow": "w2/grid"}),
    "w2_to_target": (
        "grid $W_2$ to the target",
        {"gaussian_flow": "w2/gaussian_to_target", "fokker_planck": "w2/fokker_planck_to_target"},
    ),
    "kl_to_target": ("KL to the target", {}),
}
_MOST_COORDINATES = 8


def _looks(run: Run) -> dict[str, dict[str, Any]]:
    """One look for each method of the run, the same in every figure."""
    flows: dict[str, dict[str, Any]] = {
        "fokker_planck": {"color": BLUE, "linewidth": 2.2},
        "gaussian_flow": {"color": VERMILLION, "linestyle": "--"},
    }
    held = [name for name in NAMES if f"{name}/mean" in run]
    looks = {name: flows[name] for name in held if name in flows}
    for number, name in enumerate(name for name in held if name not in flows):
        looks[name] = {
            "color": COLOURS[2:][number % len(COLOURS[2:])],
            "linestyle": DASHES[(2 + number) % len(DASHES)],
            "marker": MARKERS[number % len(MARKERS)],
            "markevery": (0.013 * number, 0.13),
            "linewidth": 1.1,
        }
    return looks


def _draw(sheet: Sheet, axes: Axes, run: Run, path: str, label: str, **look: Any) -> Array:
    series = run[path]
    # A method's distances and KL are NaN while its law is too far outside the box.
    needs_box = path.rpartition("/")[2] in _MEASURES and not path.startswith("fokker_planck/")
    nan_means = "outside the box" if needs_box and "cut_short" not in series.attrs else ""
    return sheet.curve(axes, series["time"].values, series.values, label, nan_means, **look)


def methods(sheet: Sheet, run: Run) -> None:
    looks = _looks(run)
    held = {}
    for measure, (label, elsewhere) in _MEASURES.items():
        paths = {name: elsewhere.get(name, f"{name}/{measure}") for name in looks}
        if found := {name: path for name, path in paths.items() if has_finite(run, path)}:
            held[label] = found
    if not held:
        sheet.notes.append("Without a grid the methods are compared by their moments.")
        moments(sheet, run)
        return
    panels = sheet.stack(*[max(1.9, 3.1 / len(held))] * len(held))
    for axes, (label, found) in zip(panels, held.items(), strict=True):
        drawn = [_draw(sheet, axes, run, path, NAMES[m], **looks[m]) for m, path in found.items()]
        for name, path in found.items():
            if path.endswith("w2_to_flow") and has_finite(run, floor := f"{name}/sampling_floor"):
                look = {"color": GREY, "linestyle": (0, (1, 2)), "linewidth": 1}
                drawn.append(_draw(sheet, axes, run, floor, "sampling floor", **look))
        sheet.scale(axes, drawn)
        axes.set_ylabel(label)


def moments(sheet: Sheet, run: Run) -> None:
    looks, time = _looks(run), run["time"].values
    dimension = run[f"{next(iter(looks))}/mean"].shape[1]
    shown = chosen_axes(sheet.options.axes, dimension, 3)
    if len(shown) > _MOST_COORDINATES:
        raise ResultError(f"the moments of up to {_MOST_COORDINATES} --axes fit in one figure")
    panels = sheet.panels(len(shown), 2, 1.1 + 1.3 * len(shown), sharex=True)
    names = run.coordinate_names(dimension)
    for (left, right), k in zip(panels, shown, strict=True):
        for name, look in looks.items():
            sheet.curve(left, time, run[f"{name}/mean"][:, k].values, NAMES[name], **look)
            if f"{name}/covariance" in run:
                spread = np.sqrt(run[f"{name}/covariance"][:, k, k].values)
                sheet.curve(right, time, spread, NAMES[name], **look)
        left.set_ylabel(coordinate_label(names[k], 20))
    for column, title in enumerate(("mean", "standard deviation")):
        panels[0, column].set_title(title)
        panels[-1, column].set_xlabel(TIME)
    sheet.figure.align_ylabels()
    if len(shown) < dimension:
        sheet.notes.append(f"{len(shown)} of {dimension} coordinates are shown.")


def mean_gap(sheet: Sheet, run: Run) -> None:
    (axes,) = sheet.stack(2.8)
    offsets = run["gaussian_flow/mean"].values - run["fokker_planck/mean"].values
    gap = sheet.curve(axes, run["time"].values, np.linalg.norm(offsets, axis=1), "", color=BLUE)
    sheet.scale(axes, [gap])
    axes.set_ylabel(r"gap in the mean, $\Vert m^L_t - m^J_t\Vert$")


def divergences(sheet: Sheet, run: Run) -> None:
    panels = sheet.stack(2.0, 2.0)
    for axes, prefix, title in zip(
        panels, ("kl", "fisher"), ("KL", "Fisher information"), strict=True
    ):
        series = {
            "to_target": ("exact flow to the target", {"color": BLUE}),
            "to_gaussian": ("exact flow to the Gaussian", {"color": VERMILLION, "linestyle": "--"}),
            "envelope": ("log-Sobolev decay", {"color": BLACK, "linestyle": ":"}),
        }
        drawn = [
            _draw(sheet, axes, run, path, label, **look)
            for suffix, (label, look) in series.items()
            if (path := f"fokker_planck/{prefix}_{suffix}") in run
        ]
        sheet.scale(axes, drawn)
        axes.set_ylabel(title)


def spectrum(sheet: Sheet, run: Run) -> None:
    axes = sheet.panels(height=2.6)[0, 0]
    rates = run["fokker_planck/eigenvalues"].values
    axes.plot(range(1, len(rates)), rates[1:], "o", color=BLUE, markersize=5, clip_on=False)
    axes.set(xlabel="mode", ylabel="rate of decay")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(True)
    # Each rate is its own series, so that a tiny gap makes the axis logarithmic.
    sheet.scale(axes, list(rates[1:, None]))
