"""Labelled arrays, figures, tables and reports from gaussgap's result files."""

from .errors import ResultError
from .figures import plot
from .result import Result, Run, Sweep
from .result import open_result as open

__all__ = ["Result", "ResultError", "Run", "Sweep", "open", "plot"]
