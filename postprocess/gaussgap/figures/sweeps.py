"""Final values over a sweep."""

import math
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ..arrays import Array
from ..errors import ResultError
from ..sweep import Sweep
from .endings import Trace
from .members import PAIRS, Key, Members, facet_panels, is_scattered, label_of, thin_ticks
from .sheet import (
    BLACK,
    BLUE,
    COLOURS,
    GREY,
    MARKERS,
    VERMILLION,
    Axes,
    Sheet,
    above_zero,
    drawable,
)

MOST_LINES = 6
_MOST_PANELS = 6
_FAILED: dict[str, Any] = {
    "marker": "x",
    "linestyle": "",
    "color": BLACK,
    "markersize": 5,
    "label": "failed",
}
INFINITE = "#c8c8c8"


def _dots(count: int) -> dict[str, Any]:
    size = float(np.clip(40 / math.sqrt(count), 1.2, 4.5))
    return {"linestyle": "", "markersize": size, "markeredgewidth": 0, "rasterized": count > 500}


def _draw_scatter(axes: Axes, members: Members, x: Key, columns: list[str]) -> None:
    for k, column in enumerate(columns):
        values = drawable(members[column])
        look = {"color": COLOURS[k], "marker": "o^"[k], **_dots(len(values))}
        axes.plot(x.positions, values, label=label_of(column) if len(columns) > 1 else "", **look)


def _loss(members: Members, x: Key, rows: Array, column: str) -> str:
    """Why a line through these members stops short of the last of them."""
    known = rows[~np.isnan(members[column][rows])]
    beyond = rows[x.ranks[rows] > x.ranks[known].max(initial=-1)]
    causes = {"failed": "members failed", "complete": "no value"}
    statuses = dict.fromkeys(members["status"][beyond])
    return " or ".join(causes.get(status, f"members {status}") for status in statuses)


def _draw_ranges(sheet: Sheet, axes: Axes, members: Members, x: Key, columns: list[str]) -> None:
    order = np.argsort(x.ranks, kind="stable")
    starts = np.flatnonzero(np.diff(x.ranks[order], prepend=-1))
    positions = x.positions[order][starts]
    for k, column in enumerate(columns):
        groups = (
            values[~np.isnan(values)] for values in np.split(members[column][order], starts[1:])
        )
        ranges = [
            np.sort(values)[[0, len(values) // 2, -1]] if len(values) else [np.nan] * 3
            for values in groups
        ]
        exact = np.array(ranges, float).T
        low, middle, high = drawable(exact)
        label = f"{label_of(column)}, median and range"
        axes.plot(positions, middle, ("-", "--")[k], color=COLOURS[k], label=label)
        loss = _loss(members, x, order, column)
        sheet.traces.append(Trace(axes, positions, exact[1], label, COLOURS[k], loss, x.setting_at))
        axes.fill_between(positions, low, high, color=COLOURS[k], alpha=0.2, linewidth=0)


def _draw_lines(
    sheet: Sheet, axes: Axes, members: Members, x: Key, columns: list[str], others: list[Key]
) -> None:
    for line, (ranks, chosen) in enumerate(_combinations(others, len(x.ranks))):
        rows = np.flatnonzero(chosen)[np.argsort(x.ranks[chosen], kind="stable")]
        marker = MARKERS[line] if len(rows) <= 30 else ""
        label = ", ".join(key.setting(rank) for key, rank in zip(others, ranks, strict=True))
        for k, column in enumerate(columns):
            colour = COLOURS[line if others else k]
            look = {"linestyle": ("-", "--")[k], "marker": marker, "fillstyle": ("full", "none")[k]}
            places, values = x.positions[rows], members[column][rows]
            axes.plot(places, drawable(values), color=colour, **look)
            entry, loss = label or label_of(column), _loss(members, x, rows, column)
            sheet.traces.append(Trace(axes, places, values, entry, colour, loss, x.setting_at))
            if len(columns) > 1:
                sample = Line2D([], [], color=BLACK if others else colour, **look)
                sheet.legend.setdefault(label_of(column), sample)
        if columns[0] == "w2.continuum":
            value, error = members["w2.continuum"][rows], members["w2.continuum_error"][rows]
            band = (above_zero(value - error, value + error), value + error)
            axes.fill_between(x.positions[rows], *band, color=COLOURS[line], alpha=0.2, linewidth=0)
            sheet.notes.append("Shading shows the error of $W_2$.")
        if others:
            sheet.legend[label] = Line2D([], [], color=COLOURS[line], marker=marker)


def _combinations(keys: list[Key], count: int) -> list[tuple[Array, Array]]:
    """Each combination of the keys' levels that occurs, and which members have it."""
    ranks = np.array([key.ranks for key in keys] or [np.zeros(count, int)]).T
    distinct = np.unique(ranks, axis=0)[: MOST_LINES + 1]
    return [(row[: len(keys)], (ranks == row).all(axis=1)) for row in distinct]


def _horizontal_keys(sheet: Sheet, members: Members) -> list[Key]:
    if sheet.options.x is not None:
        return [members.key(sheet.options.x)]
    if not members.factors:
        return list(members.keys.values())[:1]
    longest = members.factors[0]
    return longest[:_MOST_PANELS] if is_scattered(longest) else longest[:1]


def lines(sheet: Sheet, sweep: Sweep) -> None:
    members = Members(sweep, sheet.options)
    columns, facets = members.columns(), members.facets()
    keys = _horizontal_keys(sheet, facets[0])
    # Only a value and its own bound share a panel.
    rows = [columns] if tuple(columns) in PAIRS else [[column] for column in columns]
    if len(facets) > 1:
        panels = facet_panels(sheet, facets, len(rows), 2.1)
        shown = [(facet, facet.key(keys[0].name)) for facet in facets]
    else:
        height = 3.1 if len(rows) == 1 else 1.9 * len(rows)
        panels = sheet.panels(len(rows), len(keys), height, sharex="col", sharey="row")
        shown = [(facets[0], key) for key in keys]
    for row, together in zip(panels, rows, strict=True):
        for axes, (part, x) in zip(row, shown, strict=True):
            if len(facets) > 1 and axes is not row[0]:
                axes.sharey(row[0])
            _draw_panel(sheet, axes, part, x, together)
            if axes.get_subplotspec().is_first_col():
                axes.set_ylabel(label_of(together[0]) if len(together) == 1 else "$W_2$")
            else:
                axes.tick_params(which="both", labelleft=False)
            if len(facets) == 1:
                axes.label_outer()
            else:
                thin_ticks(axes)
        _scale_values(sheet, row[0], members, together)
    sheet.notes += members.remarks(columns)


def _draw_panel(sheet: Sheet, axes: Axes, members: Members, x: Key, columns: list[str]) -> None:
    others = [keys[0] for keys in members.factors if x not in keys]
    if any(x in keys and is_scattered(keys) for keys in members.factors):
        _draw_scatter(axes, members, x, columns)
    elif len(_combinations(others, len(x.ranks))) <= MOST_LINES:
        _draw_lines(sheet, axes, members, x, columns, others)
    else:
        _draw_ranges(sheet, axes, members, x, columns)
        sheet.notes.append(f"Ranges are over {', '.join(key.label for key in others)}.")
    if members.failed.any():
        places = np.unique(x.positions[members.failed])
        at_foot = {"transform": axes.get_xaxis_transform(), "clip_on": False, "zorder": 4}
        axes.plot(places, np.zeros(len(places)), **at_foot, **_FAILED)
        axes.update_datalim(np.column_stack([places, places]), updatey=False)
    x.tick_positions(axes)
    axes.grid(True)


def _scale_values(sheet: Sheet, axes: Axes, members: Members, columns: list[str]) -> None:
    series = [drawable(members[column]) for column in columns]
    if columns[0] == "w2.continuum":
        series.append(drawable(series[0] + members["w2.continuum_error"]))
    if not any((values < 0).any() for values in series):
        sheet.scale(axes, series)


def colour_scale(sheet: Sheet, values: Array) -> Any:
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
    least = finite[finite > 0].min(initial=math.inf)
    scale = sheet.options.scale or ("log" if low > 0 and high > 40 * low else "linear")
    return LogNorm(least, high) if scale == "log" and least < high else Normalize(low, high)


def _cells(members: Members, x: Key, y: Key, column: str) -> Array:
    cells = np.full((len(y.levels), len(x.levels)), np.nan)
    np.fmax.at(cells, (y.ranks, x.ranks), members[column])
    return cells


def _draw_cells(
    sheet: Sheet, axes: Axes, members: Members, x: Key, y: Key, cells: Array, norm: Any
) -> Any:
    layout = {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
    image = axes.imshow(np.clip(drawable(cells), norm.vmin, None), norm=norm, **layout)
    beyond = np.isnan(drawable(cells)) & ~np.isnan(cells)
    if beyond.any():
        axes.imshow(np.where(beyond, 1, np.nan), cmap=ListedColormap([INFINITE]), **layout)
        sheet.legend["infinite"] = Patch(color=INFINITE)
    if members.failed.any():
        size = min(5, 130 / max(cells.shape))
        look = {**_FAILED, "markersize": size, "markeredgewidth": size / 5}
        axes.plot(x.ranks[members.failed], y.ranks[members.failed], **look)
        sheet.legend["failed"] = Line2D([], [], **_FAILED)
    x.tick_ranks(axes.xaxis, 7)
    y.tick_ranks(axes.yaxis)
    return image


def _draw_points(
    _: Sheet, axes: Axes, members: Members, x: Key, y: Key, points: Array, norm: Any
) -> Any:
    values = drawable(points)
    dots = _dots(len(values))
    beyond = np.isinf(points)
    for chosen, look in (
        (beyond, {**dots, "marker": "s", "color": INFINITE, "label": "infinite"}),
        (members.failed, _FAILED),
    ):
        if chosen.any():
            axes.plot(x.positions[chosen], y.positions[chosen], **look)
    x.tick_positions(axes)
    y.tick_positions(axes, "y")
    return axes.scatter(
        x.positions,
        y.positions,
        (1.6 * dots["markersize"]) ** 2,
        np.clip(values, norm.vmin, None),
        norm=norm,
        linewidths=0,
        rasterized=dots["rasterized"],
    )


def map_keys(members: Members) -> list[Key]:
    """The keys that a heat map may take, those of different factors first."""
    leading = [keys[0] for keys in members.factors]
    return leading + [key for keys in members.factors if is_scattered(keys) for key in keys[1:]]


def _map_panels(sheet: Sheet, facets: list[Members], columns: int) -> list[list[Axes]]:
    if len(facets) > 1:
        return facet_panels(sheet, facets, columns, 2.2)
    across = min(columns, 2)
    down = math.ceil(columns / across)
    panels = sheet.panels(down, across, (3.6 if across == 1 else 2.9) * down, sharey=True).ravel()
    for axes in panels[columns:]:
        axes.remove()
    return [[axes] for axes in panels[:columns]]


def heatmap(sheet: Sheet, sweep: Sweep) -> None:
    whole = Members(sweep, sheet.options)
    facets = whole.facets()
    members = facets[0]
    asked = [
        None if name is None else members.key(name) for name in (sheet.options.x, sheet.options.by)
    ]
    free = [key for key in map_keys(members) if key not in asked]
    if len(free) < asked.count(None) or (asked[0] is not None and asked[0] is asked[1]):
        raise ResultError("a heat map needs two different keys that vary; try --kind lines")
    x, y = (key or free.pop(0) for key in asked)
    joint = any(
        (x in keys or y in keys) and (is_scattered(keys) or (x in keys and y in keys))
        for keys in members.factors
    )
    columns = whole.columns()
    blocks = _map_panels(sheet, facets, len(columns))
    draw = _draw_points if joint else _draw_cells
    parts = [(facet, facet.key(x.name), facet.key(y.name)) for facet in facets]
    for block, column in zip(blocks, columns, strict=True):
        values = [part[0][column] if joint else _cells(*part, column) for part in parts]
        norm = colour_scale(sheet, drawable(np.concatenate([each.ravel() for each in values])))
        for axes, part, own in zip(block, parts, values, strict=True):
            colours = draw(sheet, axes, *part, own, norm)
            if len(facets) > 1:
                thin_ticks(axes)
            if not axes.get_subplotspec().is_first_col():
                axes.set_ylabel("")
        if len(facets) > 1:
            sheet.figure.colorbar(colours, ax=block, pad=0.03, label=label_of(column))
        else:
            sheet.figure.colorbar(colours, ax=block[0], pad=0.03)
            block[0].set_title(label_of(column))
    hidden = [keys[0].label for keys in members.factors if x not in keys and y not in keys]
    if hidden and not joint:
        sheet.notes.append(f"Each cell shows its largest value over {', '.join(hidden)}.")
    sheet.notes += whole.remarks([])


def tightness(sheet: Sheet, sweep: Sweep) -> None:
    members = Members(sweep, sheet.options)
    pair = members.pair()
    if pair is None:
        raise ResultError("no chosen member has both a distance and a finite bound on it")
    value, bound = (drawable(members[column]) for column in pair)
    facets = members.facets()
    (panels,) = facet_panels(sheet, facets, 1, 3.1 if len(facets) == 1 else 2.1)
    for axes, facet in zip(panels, facets, strict=True):
        if axes is not panels[0]:
            axes.sharex(panels[0])
            axes.sharey(panels[0])
        own = [drawable(facet[column]) for column in pair]
        axes.plot(*own, marker="o", color=BLUE, label="a member", **_dots(len(value)))
    if (sheet.options.scale or "log") == "log" and (value > 0).any() and (bound > 0).any():
        panels[0].set(xscale="log", yscale="log")
        if zeros := int(((value == 0) | (bound == 0)).sum()):
            sheet.notes.append(f"Members at zero, off these axes: {zeros:,}.")
    span = np.array([value[value > 0].min(initial=np.nanmax(value)), np.nanmax(value)])
    for axes in panels:
        axes.plot(span, span, color=VERMILLION, linestyle="--", label="bound = distance")
        axes.plot(span, 10 * span, color=GREY, linestyle=":", label="ten times the distance")
        is_first = axes.get_subplotspec().is_first_col()
        axes.set(xlabel=label_of(pair[0]), ylabel=label_of(pair[1]) if is_first else "")
        axes.grid(True)
    sheet.notes += members.remarks([pair[1]])
