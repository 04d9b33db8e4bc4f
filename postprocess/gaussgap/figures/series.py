"""A series of every member of a sweep, as a map over time and one swept key."""

from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from .. import text
from ..arrays import Array
from ..distances import ON_ALL_OF_SPACE
from ..errors import NotInResult, ResultError, not_among
from ..sweep import Sweep
from .members import Key, Members, facet_panels, quotient
from .sheet import TIME, Axes, Sheet, drawable, shared_times
from .sweeps import INFINITE, colour_scale

_USUAL = (*ON_ALL_OF_SPACE, "w2/grid", "bracket/upper", "bound/upper", "gaussian_flow/residual")
# More than a figure has pixels for.
_MOST_ROWS = 1000


def _usual_series(sweep: Sweep) -> str | None:
    def is_telling(path: str) -> bool:
        finals = sweep.columns.get(path.replace("/", "."), np.empty(0))
        return path in sweep.series_paths and bool(np.isfinite(finals).any())

    return next((path for path in _USUAL if is_telling(path)), None)


def has_usual_series(sweep: Sweep) -> bool:
    path = _usual_series(sweep)
    return path is not None and sweep[path].shape[-1] > 1


def _scalar_series(sweep: Sweep, name: str) -> tuple[Array, Array]:
    """Its times, and one row a member."""
    path = name.replace(".", "/")
    if path not in sweep.series_paths:
        raise not_among(path, sweep.series_paths, f"/series of {sweep.path}")
    array = sweep[path]
    if array.ndim != len(sweep.factors) + 1:
        raise ResultError(f"{name} has several numbers at each time, and cannot be drawn")
    return array[array.dims[-1]].values, array.values.reshape(sweep.size, -1)


def _series_or_ratio(sweep: Sweep, name: str) -> tuple[Array, Array]:
    above, slash, below = name.partition("/")
    if not slash or "." not in above:
        return _scalar_series(sweep, name)
    (times, numerators), (others, divisors) = (_scalar_series(sweep, n) for n in (above, below))
    shared, here, there = shared_times(times, others)
    return shared, quotient(numerators[:, here], divisors[:, there])


def _draw_map(sheet: Sheet, axes: Axes, times: Array, values: Array, key: Key, norm: Any) -> Axes:
    levels = len(key.levels)
    rows = min(levels, _MOST_ROWS)
    cells = np.full((rows, len(times)), np.nan)
    np.fmax.at(cells, key.ranks * rows // levels, values)
    middles = (times[1:] + times[:-1]) / 2
    edges = np.concatenate([times[:1], middles, times[-1:]]), np.linspace(0, levels, rows + 1) - 0.5
    mesh = axes.pcolormesh(
        *edges, np.clip(drawable(cells), norm.vmin, None), norm=norm, rasterized=True
    )
    if np.isinf(cells).any():
        grey = ListedColormap([INFINITE])
        axes.pcolormesh(*edges, np.where(np.isinf(cells), 1, np.nan), cmap=grey, rasterized=True)
        sheet.legend["infinite"] = Patch(color=INFINITE)
    key.tick_ranks(axes.yaxis, 7)
    axes.set_xlabel(TIME)
    return mesh


def series(sheet: Sheet, sweep: Sweep) -> None:
    options = sheet.options
    members = Members(sweep, options)
    asked = options.columns
    name = asked[0] if asked else _usual_series(sweep)
    if len(asked) > 1 or name is None:
        raise ResultError("a map over time shows one series; name it with --y")
    times, values = _series_or_ratio(sweep, name)
    # A series that is measured less often has NaN at the other times.
    kept = sheet.shown(times) & ~np.isnan(values[members.chosen]).all(axis=0)
    if kept.sum() < 2:
        raise NotInResult(f"the chosen members have {name} at fewer than two times")
    times, values = times[kept], values[:, kept]
    # The first time is left out of the scale, since distances start from nothing.
    norm = colour_scale(sheet, drawable(values[members.chosen, 1:]))

    facets = members.facets()
    first = facets[0]
    varying = [keys[0].name for keys in first.factors]
    key = options.by or options.x or next(iter([*varying, *sweep.swept_keys]))
    (panels,) = facet_panels(sheet, facets, 1, 3.6 if len(facets) == 1 else 2.2)
    for axes, facet in zip(panels, facets, strict=True):
        mesh = _draw_map(sheet, axes, times, values[facet.chosen], facet.key(key), norm)
        if not axes.get_subplotspec().is_first_col():
            axes.set_ylabel("")
    sheet.figure.colorbar(mesh, ax=panels, pad=0.03, label=text.for_figure(name, 60))
    if first.chosen.sum() > min(len(first.key(key).levels), _MOST_ROWS):
        sheet.notes.append("Each cell shows the largest value of the members in it.")
    sheet.notes += members.remarks([])
