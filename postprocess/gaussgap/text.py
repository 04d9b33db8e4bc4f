"""Numbers for readers, and users' words made inert in each format."""

import math
import re
from decimal import ROUND_CEILING, Context, Decimal

_ALL_DIGITS = 17
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


def number(value: float, digits: int = 3) -> str:
    return f"{value:.{digits}g}"


def bound(value: float, digits: int = 3) -> str:
    """Rounded up, so that what is printed is still a bound."""
    if not math.isfinite(value):
        return str(value)
    ceiling = Context(prec=digits, rounding=ROUND_CEILING).create_decimal(repr(float(value)))
    return number(float(ceiling), digits)


def lower_bound(value: float, digits: int = 3) -> str:
    """Rounded down."""
    return number(0 - float(bound(-value, digits)), digits)


def within(value: float, error: float, least_digits: int = 3) -> str:
    """With enough digits that rounding moves it by under a hundredth of `error`."""
    value = float(value)  # NumPy would warn of inf - inf
    for digits in range(least_digits, _ALL_DIGITS):
        if not abs(float(number(value, digits)) - value) > error / 100:
            return number(value, digits)
    return repr(value)


def widened(error: float, value: float, shown: str) -> float:
    """The error of `value` once it is rounded to `shown`."""
    if not (math.isfinite(value) and math.isfinite(error)):
        return error
    return float(Decimal(repr(float(error))) + abs(Decimal(shown) - Decimal(repr(float(value)))))


def with_error(value: float, error: float) -> str:
    """The value to the error's second digit, and an error that allows for that rounding."""
    if 0 < error < math.inf and 0 < abs(value) < math.inf:
        digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 2
        shown = number(value, min(digits, _ALL_DIGITS)) if digits > 0 else "0"
    else:
        shown = within(value, error, 4)
    return f"{shown} ± {bound(widened(error, value, shown), 2)}"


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
