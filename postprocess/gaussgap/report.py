"""One self-contained HTML page for a run or a sweep."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import jinja2
import numpy as np

from . import figures, posterior_tables
from .arrays import Array
from .errors import NotInResult
from .result import Run
from .sweep import Sweep
from .tables import Column, Table, summary_table
from .verdict import verdict

_MOST_ROWS = 200
_MOST_CAUSES = 20
_MOST_RANGES = 200
_MEMBER_COLUMNS = (
    *("status", "w2.continuum", "w2.continuum_error", "w2.grid", "bound.upper"),
    *("bracket.lower", "bracket.upper", "hermite.w2", "hermite.w2_error"),
    *("coupling.upper", "posterior.estimate", "posterior.upper", "time", "seconds"),
)


@dataclass(frozen=True)
class _Picture:
    kind: str
    caption: str
    source: str


def _pictures(result: Run | Sweep, kinds: Iterable[str]) -> list[_Picture]:
    return [
        _Picture(
            kind,
            figures.KINDS[kind].caption,
            "data:image/svg+xml;base64,"
            + base64.b64encode(
                figures.render(result, kind, figures.Options(title=""), "svg")
            ).decode(),
        )
        for kind in kinds
    ]


def _still_kinds(result: Run | Sweep) -> list[str]:
    return [kind for kind in figures.kinds_for(result) if kind != figures.ANIMATION]


def _ranges(numbers: list[int]) -> str:
    """Such as "1-3, 7"."""
    runs = np.split(np.array(numbers), np.flatnonzero(np.diff(numbers) > 1) + 1)
    words = [str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs]
    return ", ".join(words[:_MOST_RANGES]) + (", …" if len(words) > _MOST_RANGES else "")


def _causes(sweep: Sweep, failed: Array) -> Table:
    """Failures whose reasons differ only in their numbers share a row."""
    reasons = sweep.columns["reason"]
    alike = defaultdict(list)
    for member in failed.tolist():
        alike[re.sub(r"-?\d[\d.]*(e[-+]?\d+)?", "#", reasons[member])].append(member)
    groups = sorted(alike.values(), key=len, reverse=True)
    shown = groups[:_MOST_CAUSES]
    columns = [
        Column("count", [len(members) for members in shown]),
        Column("reason of the first", [reasons[members[0]] for members in shown]),
        Column("members", [_ranges(members) for members in shown]),
    ]
    rarer = len(groups) - len(shown)
    return Table(columns, [f"{rarer:,} rarer causes are not listed."] if rarer else [])


def _first_rows(sweep: Sweep, names: list[str], rows: Array) -> Table:
    table = summary_table(sweep, names, rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        table.notes.append(
            f"These are the first {_MOST_ROWS} of {len(rows):,}; "
            "python3 -m gaussgap table lists them all."
        )
    return table


def _worst_member(sweep: Sweep) -> tuple[Run, str] | None:
    """The member that is furthest from the truth, and the column that says so."""
    for name in ("w2.continuum", "w2.grid", "bound.upper", "posterior.upper"):
        values = sweep.columns.get(name, np.empty(0))
        if np.isfinite(values).any():
            try:
                return sweep.member(int(np.where(np.isfinite(values), values, -1).argmax())), name
            except NotInResult:
                return None  # a stopped sweep may hold its summary alone
    return None


def _sweep_sections(sweep: Sweep) -> dict[str, object]:
    keys = ["member", *sweep.swept_keys]
    names = keys + [name for name in _MEMBER_COLUMNS if name in sweep.columns]
    sections: dict[str, object] = {"members": _first_rows(sweep, names, np.arange(sweep.size))}
    failed = np.flatnonzero(sweep.columns["status"] == "failed")
    if failed.size:
        sections["failures"] = _first_rows(sweep, [*keys, "reason"], failed)
        sections["causes"] = _causes(sweep, failed) if failed.size > 10 else None
    if (worst := _worst_member(sweep)) is not None:
        run, column = worst
        settings = summary_table(run, sweep.swept_keys).columns
        sections["worst"] = {
            "number": run.number,
            "column": column,
            "settings": ", ".join(f"{key.name} = {key.shown(0)}" for key in settings),
            "verdict": verdict(run),
            "pictures": _pictures(run, _still_kinds(run)[:1]),
        }
    return sections


def _run_sections(run: Run) -> dict[str, object]:
    closing = run.attrs.get("report", "").strip()
    if run.attrs.get("format_version") == 1:
        # Its summaries call a bound proved although every integral was estimated.
        closing = re.sub(r"\(proved( constants)?", "(estimated integrals", closing)
    sections: dict[str, object] = {"summary": closing}
    sections["posteriors"] = posterior_tables.sections(run)
    if run.status == "complete":
        summary = summary_table(run)
        held = [c for c in summary.columns if c.shown(0) and c.name not in ("member", "status")]
        names, values = [column.name for column in held], [column.shown(0) for column in held]
        sections["finals"] = Table(
            [Column("quantity", names), Column("value", values)], summary.notes
        )
    return sections


def report(result: Run | Sweep) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gaussgap", ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    sections = _sweep_sections(result) if isinstance(result, Sweep) else _run_sections(result)
    return environment.get_template("report.html").render(
        sections,
        title=result.title,
        status=result.status,
        verdict=verdict(result),
        pictures=_pictures(result, _still_kinds(result)),
        case=result.attrs.get("case", "").strip(),
        file=result.path.name,
        version=result.version,
    )
