"""The thesis's Table 5.4, of any runs."""

from collections.abc import Sequence

import numpy as np

from . import printed
from .arrays import Array
from .distances import THESIS_CURVES, assumptions, falls_below
from .result import Run
from .tables import ASSUMPTION_SIGNS, BELOW_W2, NOT_BOUNDS, Column, Table

_SYMBOLS = {"w2": "$W_2$", **{name: f"$u_T^{name[1]}$" for name in THESIS_CURVES}}


def comparison_table(runs: Sequence[Run], with_printed: bool = False) -> Table:
    """One row a run, with the value on R^d and the bound."""

    def finals(name: str, heading: str, latex_heading: str = "") -> Column:
        return Column(name, np.array([run.final(name) for run in runs]), heading, latex_heading)

    grid = finals("w2.grid", "W2, grid", "$W_2$, grid")
    continuum = finals("w2.continuum", "W2", "$W_2$")
    error = finals("w2.continuum_error", "error")
    error.digits, error.error_of, continuum.errors = 2, [continuum], error.cells
    upper = finals("bound.upper", "bound")
    on_grid_alone = np.isnan(continuum.cells) & ~np.isnan(grid.cells)
    upper.cells = np.where(on_grid_alone, np.nan, upper.cells)
    upper.marks = {
        row: "".join(ASSUMPTION_SIGNS[ground] for ground in assumptions(run))
        for row, run in enumerate(runs)
        if np.isfinite(upper.cells[row])
    }
    curves = [finals(f"thesis.{name}", name, _SYMBOLS[name]) for name in THESIS_CURVES]
    least = np.where(on_grid_alone, grid.cells, np.subtract(continuum.cells, error.cells))
    _mark_curves(curves, least)

    distances = [grid, continuum, error, upper]
    if with_printed:
        printed_w2, *printed_curves = _printed_columns(runs)
        distances.insert(0, printed_w2)
        curves = [column for pair in zip(printed_curves, curves, strict=True) for column in pair]

    numbers = [finals("time", "T", "$T$"), *distances, *curves]
    columns = [Column("experiment", [run.title for run in runs], "Experiment")]
    columns += [column for column in numbers if not np.isnan(column.cells).all()]
    if any(run.status != "complete" for run in runs):
        columns.append(Column("status", [run.status for run in runs]))
    notes = []
    if any(column.name == "thesis.u1" for column in columns):
        notes.append(f"{NOT_BOUNDS} The lowest is bold; {BELOW_W2} marks those below W2.")
    for ground, sign in ASSUMPTION_SIGNS.items():
        if sign in "".join(upper.marks.values()):
            notes.append(f"{sign} rests on {ground}.")
    if on_grid_alone.any():
        notes.append("Bounds are left out where W2 is known only on a grid.")
    if with_printed:
        notes.append(f"The printed values are from {printed.SOURCE}, on its walled grids.")
        notes.append("They are marked among themselves. docs/thesis.md explains the differences.")
    return Table(columns, notes)


def _printed_columns(runs: Sequence[Run]) -> list[Column]:
    rows = np.reshape([printed.values_for(run) for run in runs], (-1, len(printed.QUANTITIES)))
    w2, *curves = (
        Column(
            f"printed.{name}",
            cells,
            f"{name.replace('w', 'W')}, printed",
            f"{_SYMBOLS[name]}, printed",
            digits=7,
        )
        for name, cells in zip(printed.QUANTITIES, rows.T, strict=True)
    )
    _mark_curves(curves, np.asarray(w2.cells))
    return [w2, *curves]


def _mark_curves(curves: list[Column], least_truth: Array) -> None:
    values = np.array([curve.cells for curve in curves])
    lowest = np.fmin.reduce(values)
    for curve, own in zip(curves, values, strict=True):
        curve.marks = dict.fromkeys(
            np.flatnonzero(falls_below(own, least_truth)).tolist(), BELOW_W2
        )
        curve.bold = set(np.flatnonzero(own == lowest).tolist())
