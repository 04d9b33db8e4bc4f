"""The final values that the thesis prints for its seven experiments.

They are those of Table 5.4 in Gallie, "Tractable Upper Bounds for Wasserstein Quality Assessments
of Variational Gaussian Approximations" (TU Delft, 2025).
"""

from .errors import NotInResult
from .result import Run

SOURCE = "Table 5.4 of Gallie's thesis (TU Delft, 2025)"
QUANTITIES = ("w2", "u1", "u2", "u3")
# By the titles of the cases in inputs/thesis.
TABLE_5_4 = {
    "Generic": (0.24290, 4.92108, 6.45727, 7.07805),
    "Gaussian, separate start": (0.39957, 6.62913, 10.66889, 6.87083),
    "Gaussian, same start": (0.39925, 0.61413, 5.12652, 6.84834),
    "Gaussian, off-grid": (0.07558, 8.51917, 9.41293, 2.95951),
    "Banana": (0.86577, 81.17605, 80.56184, 2.67e88),
    "Symmetric bimodal": (3.28609, 32.78878, 35.45650, 1.25e69),
    "Asymmetric bimodal": (2.85395, 2.67910, 2.10554, 7.09e159),
}


def values_for(run: Run) -> tuple[float, ...]:
    title = str(run.case.get("title") or run.title)
    if title not in TABLE_5_4:
        raise NotInResult(
            f"{run.path} is titled {title!r}, and the thesis prints values only for "
            + ", ".join(map(repr, TABLE_5_4))
        )
    return TABLE_5_4[title]
