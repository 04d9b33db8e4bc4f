"""Labelled arrays, figures, tables and reports from gaussgap's result files."""

from .errors import ResultError
from .figures import plot
from .opening import open_result as open
from .result import Result, Run
from .sweep import Sweep

__all__ = ["Result", "ResultError", "Run", "Sweep", "open", "plot"]
