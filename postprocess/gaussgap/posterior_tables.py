"""The tables of [posterior]."""

from dataclasses import replace

import numpy as np
import xarray as xr

from . import posterior
from .arrays import Array
from .distances import assumptions
from .errors import NotInResult
from .result import Run
from .tables import Column, Table


def _moment_columns(group: xr.Dataset, interval: tuple[Array, Array]) -> list[Column]:
    """Means, sds and 95% intervals, each to a hundredth of its sd."""
    sds = group["sd"].values
    cells = {"mean": group["mean"].values, "sd": sds, "2.5%": interval[0], "97.5%": interval[1]}
    return [Column(name, values, digits=3, errors=sds) for name, values in cells.items()]


def _sampled_columns(table: Table, run: Run, path: str) -> Table:
    """The table with the target's own summaries from that group, or with why there are none."""
    group = posterior.sampled(run, path)
    if group is None:
        reason = run["posterior/check"].attrs.get("reason") if "posterior/check" in run else None
        notes = [f"The target's own moments are unknown: {reason}."] if reason else []
        return Table(table.columns, table.notes + notes)
    group = posterior.with_contrasts(run, path)
    mean, sd, *ends = _moment_columns(group, posterior.sampled_interval(group))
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
    mean, sd, *ends = _moment_columns(fit.group, fit.interval)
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
    return _sampled_columns(table, run, "posterior/check") if fit.path == leading.path else table


def constrained_table(run: Run) -> Table:
    if "posterior/constrained" not in run:
        raise NotInResult(f"{run.path} has no constrained scale; that comes with a Stan program")
    group = run["posterior/constrained/fit"]
    names = Column("parameter", list(run["posterior/constrained/names"].values))
    columns = [names, *_moment_columns(group, posterior.sampled_interval(group))]
    notes = [f"The first columns are those of {posterior.fits(run)[0].name}."]
    return _sampled_columns(Table(columns, notes), run, "posterior/constrained")


def sections(run: Run) -> list[tuple[str, str, Table]]:
    """The heading, the id and the table of each that a report shows, the user's own fit first."""
    if "posterior/mean" not in run:
        return []
    leading, *others = posterior.fits(run)
    found = [(leading.title, "intervals", intervals_table(run))]
    if "posterior/constrained" in run:
        found.append(("On the scale of the program", "constrained", constrained_table(run)))
    return found + [(fit.title, "other_fit", intervals_table(run, fit)) for fit in others]
