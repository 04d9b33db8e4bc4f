"""Numbers for readers, and users' words made inert in each format."""

import math
import re
from decimal import ROUND_CEILING, Context

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_LATEX = {
    **{letter: "\\" + letter for letter in "&%$#_{}"},
    # After a row's \\ these would be read as its arguments.
    **{letter: f"{{{letter}}}" for letter in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "`": r"\textasciigrave{}",
}


def number(value: float, digits: int = 3) -> str:
    return f"{value:.{digits}g}"


def bound(value: float, digits: int = 3) -> str:
    """Rounded up, so that what is printed is still a bound."""
    if not math.isfinite(value):
        return str(value)
    ceiling = Context(prec=digits, rounding=ROUND_CEILING).create_decimal(repr(float(value)))
    return number(float(ceiling), digits)


def with_error(value: float, error: float) -> str:
    """The value to the error's second digit."""
    if not (0 < error < math.inf and 0 < abs(value) < math.inf):
        return f"{number(value, 4)} ± {bound(error, 2)}"
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 2
    return f"{number(value, min(digits, 6)) if digits > 0 else 0} ± {bound(error, 2)}"


def one_line(text: object) -> str:
    return _CONTROLS.sub(" ", str(text))


def for_figure(text: object, longest: int = 70) -> str:
    line = one_line(text)
    if len(line) > longest:
        line = line[: longest - 1] + "…"
    # Matplotlib reads $...$ as mathematics, and hides labels that begin with an underscore.
    return (" " if line.startswith("_") else "") + line.replace("$", r"\$")


def for_csv(text: str) -> str:
    # A spreadsheet would take some cells for formulas, and may also split at semicolons or tabs.
    inert = "'" + text if re.match(r"[\t\r]|\s*[=+\-@]", text) else text
    return '"' + inert.replace('"', '""') + '"' if re.search(r'[,;"\t\r\n]', inert) else inert


def for_markdown(text: str) -> str:
    # An underscore within a word means nothing.
    special = r"[\\`*\[\]<>|&~$^]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, lambda found: "\\" + found[0], one_line(text))


def for_latex(text: str) -> str:
    escaped = "".join(_LATEX.get(letter, letter) for letter in one_line(text))
    return re.sub(r"-(?=-)", "-{}", escaped)
