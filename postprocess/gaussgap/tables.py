"""Tables of final values, as CSV, Markdown or LaTeX."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr

from . import posterior, text
from .arrays import Array
from .distances import THESIS_CURVES, assumptions, falls_below
from .errors import not_among
from .latex import for_latex
from .result import Result, Run

# A dataset with one of these words in its name is rounded up, as in `gaussgap show`.
_UPPER_WORDS = {"upper", "bound", "error", "gap", "envelope"}
_ASSUMPTION_SIGNS = {"declared constants": "‡", "estimated integrals": "§"}
_NOT_BOUNDS = "u1, u2 and u3 are the thesis's conjectures, not bounds."


@dataclass
class Column:
    name: str
    cells: Sequence[Any] | Array
    heading: str = ""  # for readers, in place of the name
    latex_heading: str = ""
    digits: int = 6
    is_input: bool = False  # such as the swept `upper` of a box, which is no bound
    errors: Sequence[float] | Array | None = None  # of the cells, which get the digits they need
    error_of: Sequence["Column"] = ()  # the cells allow for the rounding of these
    marks: dict[int, str] = field(default_factory=dict)  # footnote signs, by row
    bold: set[int] = field(default_factory=set)

    @property
    def is_text(self) -> bool:
        return all(isinstance(cell, str) for cell in self.cells)

    def shown(self, row: int) -> str:
        cell = self.cells[row]
        if not isinstance(cell, float):
            return str(cell)
        if math.isnan(cell):
            return ""
        group, _, dataset = self.name.rpartition(".")
        words = set() if self.is_input else set(dataset.split("_"))
        if "lower" in words:
            return text.lower_bound(cell, self.digits)
        if (words & _UPPER_WORDS and "spectral" not in words) or group == "bound":
            wider = [text.widened(cell, c.cells[row], c.shown(row)) for c in self.error_of]
            return text.bound(max(wider, default=cell), self.digits)
        return text.within(cell, math.nan if self.errors is None else self.errors[row], self.digits)


@dataclass
class Table:
    columns: list[Column]
    notes: list[str] = field(default_factory=list)

    @property
    def rows(self) -> range:
        return range(len(self.columns[0].cells))


def summary_table(result: Result, names: Sequence[str] = (), rows: Array | None = None) -> Table:
    """One row a member. Without `names`, every column that is not empty."""
    for name in names:
        if name not in result.columns:
            raise not_among(name, result.columns, f"the summary of {result.path}")
    held = {name: cells if rows is None else cells[rows] for name, cells in result.columns.items()}
    chosen = {name: held[name] for name in names or held}
    if not names and not any(chosen["reason"]):
        del chosen["reason"]
    if not names and not any(chosen.get("reused", [True])):
        del chosen["reused"]
    notes = [_NOT_BOUNDS] if any(f"thesis.{curve}" in chosen for curve in THESIS_CURVES) else []
    if "w2.grid" in chosen and "bound.upper" in chosen:
        notes.append("The bounds speak of the flows on all of space, and do not apply to w2.grid.")
    columns = [
        Column(
            name,
            cells.tolist(),
            is_input=name in result.swept_keys,
            errors=held.get(f"{name}_error"),
        )
        for name, cells in chosen.items()
    ]
    return Table(columns, notes)


def comparison_table(runs: Sequence[Run]) -> Table:
    """The thesis's Table 5.4, one row a run, with the value on R^d and the bound."""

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
        row: "".join(_ASSUMPTION_SIGNS[ground] for ground in assumptions(run))
        for row, run in enumerate(runs)
        if np.isfinite(upper.cells[row])
    }
    curves = [finals(f"thesis.{name}", name, f"$u_T^{name[1]}$") for name in THESIS_CURVES]
    least = np.where(on_grid_alone, grid.cells, np.subtract(continuum.cells, error.cells))
    _mark_curves(curves, least)

    numbers = [finals("time", "T", "$T$"), grid, continuum, error, upper, *curves]
    columns = [Column("experiment", [run.title for run in runs], "Experiment")]
    columns += [column for column in numbers if not np.isnan(column.cells).all()]
    if any(run.status != "complete" for run in runs):
        columns.append(Column("status", [run.status for run in runs]))
    notes = []
    if any(column.name == "thesis.u1" for column in columns):
        notes.append(f"{_NOT_BOUNDS} The lowest is bold; † marks those below W2.")
    for ground, sign in _ASSUMPTION_SIGNS.items():
        if sign in "".join(upper.marks.values()):
            notes.append(f"{sign} rests on {ground}.")
    if on_grid_alone.any():
        notes.append("Bounds are left out where W2 is known only on a grid.")
    return Table(columns, notes)


def _mark_curves(curves: list[Column], least_truth: Array) -> None:
    values = np.array([curve.cells for curve in curves])
    lowest = np.fmin.reduce(values)
    for curve, own in zip(curves, values, strict=True):
        curve.marks = dict.fromkeys(np.flatnonzero(falls_below(own, least_truth)).tolist(), "†")
        curve.bold = set(np.flatnonzero(own == lowest).tolist())


def moment_columns(group: xr.Dataset, interval: tuple[Array, Array]) -> list[Column]:
    """Means, sds and 95% intervals, each to a hundredth of its sd."""
    sds = group["sd"].values
    cells = {"mean": group["mean"].values, "sd": sds, "2.5%": interval[0], "97.5%": interval[1]}
    return [Column(name, values, digits=3, errors=sds) for name, values in cells.items()]


def sampled_columns(table: Table, run: Run, path: str) -> Table:
    """The table with the target's own summaries from that group, or with why there are none."""
    group = posterior.sampled(run, path)
    if group is None:
        reason = run["posterior/check"].attrs.get("reason") if "posterior/check" in run else None
        notes = [f"The target's own moments are unknown: {reason}."] if reason else []
        return Table(table.columns, table.notes + notes)
    group = posterior.with_contrasts(run, path)
    mean, sd, *ends = moment_columns(group, posterior.sampled_interval(group))
    columns = []
    for column in (mean, sd):
        errors = group[f"{column.name}_error"].values
        column.errors = np.fmax(10 * errors, group["sd"].values / 10)
        columns += [column, Column(f"{column.name}_error", errors, digits=2, error_of=[column])]
    for column in columns + ends:
        column.name = f"target.{column.name}"
    note = "The target's columns come from sampling, with Monte Carlo standard errors."
    return Table(table.columns + columns + ends, [*table.notes, note])


def intervals_table(run: Run, fit: posterior.Fit | None = None) -> Table:
    """Of the fit that the verdict speaks of, unless another is given."""
    leading = posterior.fits(run)[0]
    fit = fit or leading
    fit = replace(fit, group=posterior.with_contrasts(run, fit.path))
    mean, sd, *ends = moment_columns(fit.group, fit.interval)
    errors = fit.group["error"].values
    names = posterior.labels(run)
    if "posterior/contrasts" in run:
        names += list(run["posterior/contrasts/names"].values)
    table = Table([Column("coefficient", names), mean, sd])
    if fit.verdict:
        table.notes.append(f"The verdict on {fit.name} is {fit.verdict}.")
    if np.isfinite(errors).any():
        mean.errors = sd.errors = np.fmin(errors, fit.group["sd"].values)
        table.columns.append(Column("error", errors, digits=3, error_of=[mean, sd]))
        table.notes.append("The target's own mean and sd are each within the error of these.")
        if grounds := assumptions(run, f"{fit.path}/upper"):
            table.notes.append(f"That rests on {' and '.join(grounds)}.")
    if fit.verdict:
        table.columns += ends
    return sampled_columns(table, run, "posterior/check") if fit.path == leading.path else table


def as_csv(table: Table) -> str:
    """At full precision. Footnote signs become a last column, which names the marked ones."""
    columns = list(table.columns)
    for meaning, sign in {"below w2": "†", **_ASSUMPTION_SIGNS}.items():
        marked = [
            " ".join(column.name for column in table.columns if sign in column.marks.get(row, ""))
            for row in table.rows
        ]
        if any(marked):
            columns.append(Column(meaning.replace(" ", "_"), marked))
    lines = zip(*([column.name, *column.cells] for column in columns), strict=True)
    return "".join(
        ",".join(text.for_csv(cell) if isinstance(cell, str) else str(cell) for cell in line) + "\n"
        for line in lines
    )


def as_markdown(table: Table) -> str:
    def cell(column: Column, row: int) -> str:
        shown = text.for_markdown(column.shown(row))
        return (f"**{shown}**" if row in column.bold else shown) + column.marks.get(row, "")

    lines = [
        [text.for_markdown(column.heading or column.name) for column in table.columns],
        ["---" if column.is_text else "---:" for column in table.columns],
        *([cell(column, row) for column in table.columns] for row in table.rows),
    ]
    notes = f"\n{' '.join(table.notes)}\n" if table.notes else ""
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + notes


def _latex_cell(column: Column, row: int) -> str:
    shown = column.shown(row)
    if isinstance(column.cells[row], str) or not shown:
        return for_latex(shown)
    mantissa, _, exponent = shown.replace("inf", r"\infty").partition("e")
    formula = mantissa + (rf" \times 10^{{{int(exponent)}}}" if exponent else "")
    formula = rf"\mathbf{{{formula}}}" if row in column.bold else formula
    marks = for_latex(column.marks.get(row, "")).replace("$", "")
    return f"${formula}$" + (f"$^{{{marks}}}$" if marks else "")


def as_latex(table: Table) -> str:
    """A tabular that needs no package."""
    columns = table.columns
    headings = [c.latex_heading or for_latex(c.heading or c.name) for c in columns]
    lines = [
        rf"\begin{{tabular}}{{{''.join('l' if column.is_text else 'r' for column in columns)}}}",
        r"\hline",
        " & ".join(headings) + r" \\",
        r"\hline",
        *(
            " & ".join(_latex_cell(column, row) for column in columns) + r" \\"
            for row in table.rows
        ),
        r"\hline",
        *(
            rf"\multicolumn{{{len(columns)}}}{{l}}{{\footnotesize {note}}} \\"
            for note in map(for_latex, table.notes)
        ),
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


FORMATS: dict[str, Callable[[Table], str]] = {
    "csv": as_csv,
    "markdown": as_markdown,
    "latex": as_latex,
}
