"""A result in one sentence."""

import math

import numpy as np

from . import text
from .arrays import Array
from .distances import is_declared
from .grid import has_walls
from .result import Run, Sweep


def verdict(result: Run | Sweep) -> str:
    return _of_sweep(result) if isinstance(result, Sweep) else _of_run(result)


def _of_run(run: Run) -> str:
    if run.status == "failed":
        return f"The run failed: {text.one_line(run.attrs.get('reason', '')).rstrip('.')}."
    if run.status != "complete":
        reached = f" at t = {float(run['time'][-1]):g}" if "time" in run else ""
        return f"The run was stopped early{reached}, and has no final values yet."
    clauses = [clause for clause in (_of_flows(run), _of_posterior(run)) if clause]
    sentence = "; ".join(clauses) or "the run is complete, and measured no distance between flows"
    return f"{sentence[0].upper()}{sentence[1:]}."


def _of_flows(run: Run) -> str:
    opening = f"at t = {run.final('time'):g} the Gaussian flow is"
    upper, continuum, grid = map(run.final, ("bound.upper", "w2.continuum", "w2.grid"))
    if math.isfinite(continuum):
        distance = text.with_error(continuum, run.final("w2.continuum_error"))
        if not math.isfinite(upper):
            limit = "and no proved bound applies"
        elif is_declared(run):
            limit = f"and at most {text.bound(upper)} if the declared constants hold"
        else:
            limit = f"and provably at most {text.bound(upper)}"
        return f"{opening} {distance} from the exact flow in W2, {limit}"
    if math.isfinite(grid):
        return (
            f"{opening} {text.number(grid, 4)} from the exact flow in W2 on the grid, "
            "a value to which the bounds do not apply"
        )
    flow = "the exact flow without walls" if has_walls(run) else "the exact flow"
    if math.isfinite(upper):
        ground = "if the declared constants hold" if is_declared(run) else "by a proved bound"
        return f"{opening} within {text.bound(upper)} of {flow} in W2, {ground}"
    for column in ("coupling.upper", "bound.statistical"):
        if math.isfinite(run.final(column)):
            return (
                f"{opening} within {text.bound(run.final(column))} of {flow} in W2 by a "
                "statistical bound, and no proved bound applies"
            )
    if math.isinf(upper) and "posterior" not in run:
        return "no proved bound applies to this run, and its distance in W2 was not computed"
    return ""


def _of_posterior(run: Run) -> str:
    upper = run.final("posterior.upper")
    if math.isnan(upper):
        return ""
    estimate = text.number(run.final("posterior.estimate"))
    opening = f"the optimal Gaussian is an estimated {estimate} from the target in W2"
    if math.isinf(upper):
        return f"{opening}, and no proved bound applies"
    if is_declared(run, "posterior/upper"):
        return f"{opening}, and at most {text.bound(upper)} if the declared constants hold"
    return f"{opening}, and provably at most {text.bound(upper)}"


def _span(values: Array, bounds: bool) -> str:
    show = text.bound if bounds else text.number
    least, most = show(values.min()), show(values.max())
    return f"is {most}" if least == most else f"runs from {least} to {most}"


def _of_sweep(sweep: Sweep) -> str:
    status = sweep.columns["status"]
    complete, failed = int((status == "complete").sum()), int((status == "failed").sum())
    pending = sweep.size - complete - failed
    sentence = f"{complete:,} of {sweep.size:,} members completed"
    if failed:
        sentence += f"{', ' if pending else ' and '}{failed:,} failed"
    if pending:
        sentence += f" and {pending:,} {'is' if pending == 1 else 'are'} pending"

    def known(column: str) -> Array:
        values = sweep.columns.get(column, np.empty(0))
        return np.asarray(values[~np.isnan(values)])

    clauses = []
    if known("w2.continuum").size:
        clauses.append(f"the final W2 between the flows {_span(known('w2.continuum'), False)}")
    elif known("w2.grid").size:
        return f"{sentence}; the final W2 on the grid {_span(known('w2.grid'), False)}."
    for column, subject in (
        ("bound.upper", "the bound on it" if clauses else "the final bound on W2"),
        ("posterior.upper", "the bound on the optimal Gaussian's W2 to the target"),
    ):
        values = known(column)
        finite = values[np.isfinite(values)]
        if finite.size:
            lacking = values.size - finite.size
            remark = f" ({lacking:,} without one)" if lacking else ""
            clauses.append(f"{subject} {_span(finite, True)}{remark}")
        elif values.size:
            clauses.append(f"{subject} is infinite")
    return f"{sentence}; {', and '.join(clauses)}." if clauses else f"{sentence}."
