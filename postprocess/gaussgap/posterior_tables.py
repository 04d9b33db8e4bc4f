"""The tables of [posterior], beside that of one Gaussian's coefficients in tables.py."""

from . import posterior
from .errors import NotInResult
from .result import Run
from .tables import Column, Table, intervals_table, moment_columns, sampled_columns


def constrained_table(run: Run) -> Table:
    if "posterior/constrained" not in run:
        raise NotInResult(f"{run.path} has no constrained scale; that comes with a Stan program")
    group = run["posterior/constrained/fit"]
    names = Column("parameter", list(run["posterior/constrained/names"].values))
    columns = [names, *moment_columns(group, posterior.sampled_interval(group))]
    notes = [f"The first columns are those of {posterior.fits(run)[0].name}."]
    return sampled_columns(Table(columns, notes), run, "posterior/constrained")


def sections(run: Run) -> list[tuple[str, str, Table]]:
    """The heading, the id and the table of each that a report shows, the user's own fit first."""
    if "posterior/mean" not in run:
        return []
    leading, *others = posterior.fits(run)
    found = [(leading.title, "intervals", intervals_table(run))]
    if "posterior/constrained" in run:
        found.append(("On the scale of the program", "constrained", constrained_table(run)))
    return found + [(fit.title, "other_fit", intervals_table(run, fit)) for fit in others]
