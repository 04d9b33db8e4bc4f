"""A table as CSV, Markdown or LaTeX."""

from collections.abc import Callable

from . import text
from .latex import for_latex
from .tables import ASSUMPTION_SIGNS, BELOW_W2, Column, Table


def as_csv(table: Table) -> str:
    """At full precision. Footnote signs become a last column, which names the marked ones."""
    columns = list(table.columns)
    for meaning, sign in {"below w2": BELOW_W2, **ASSUMPTION_SIGNS}.items():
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
