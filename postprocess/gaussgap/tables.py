"""A table whose numbers are shortened safely, and that of a summary."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from . import text
from .arrays import Array
from .distances import THESIS_CURVES
from .errors import not_among
from .result import Result

# A dataset with one of these words in its name is rounded up, as in `gaussgap show`.
_UPPER_WORDS = {"upper", "bound", "error", "gap", "envelope"}
ASSUMPTION_SIGNS = {"declared constants": "‡", "estimated integrals": "§"}
BELOW_W2 = "†"
NOT_BOUNDS = "u1, u2 and u3 are the thesis's conjectures, not bounds."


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
    notes = [NOT_BOUNDS] if any(f"thesis.{curve}" in chosen for curve in THESIS_CURVES) else []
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
