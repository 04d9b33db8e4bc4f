"""A result in one sentence."""

import math

import numpy as np

from . import posterior, text
from .arrays import Array
from .distances import ON_ALL_OF_SPACE, assumptions
from .grid import has_walls
from .result import Run
from .sweep import Sweep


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


def _condition(run: Run, path: str = "bound/upper") -> str:
    """Empty for a proved bound."""
    clauses = {
        "declared constants": "the declared constants hold",
        "estimated integrals": "the estimated integrals are accurate",
    }
    needed = " and ".join(clauses[ground] for ground in assumptions(run, path))
    return f"if {needed}" if needed else ""


def _limit(run: Run, path: str) -> str:
    upper = run.final(path.replace("/", "."))
    if not math.isfinite(upper):
        return "and no proved bound applies"
    limit = _between(run) if path == "bracket/upper" else f"at most {text.bound(upper)}"
    condition = _condition(run, path)
    return f"and {limit} {condition}" if condition else f"and provably {limit}"


def _between(run: Run) -> str:
    lower, upper = run.final("bracket.lower"), run.final("bracket.upper")
    return f"between {text.lower_bound(lower)} and {text.bound(upper)}"


def _of_flows(run: Run) -> str:
    opening = f"at t = {run.final('time'):g} the Gaussian flow is"
    columns = [path.replace("/", ".") for path in ON_ALL_OF_SPACE]
    column = next((name for name in columns if not math.isnan(run.final(name))), columns[0])
    upper, continuum, grid = map(run.final, ("bound.upper", column, "w2.grid"))
    bracketed = math.isfinite(run.final("bracket.upper"))
    best = "bracket/upper" if bracketed else "bound/upper"
    if math.isinf(continuum):
        return f"{opening} infinitely far from the exact flow in W2"
    if math.isfinite(continuum):
        distance = text.with_error(continuum, run.final(f"{column}_error"))
        return f"{opening} {distance} from the exact flow in W2, {_limit(run, best)}"
    if math.isfinite(grid):
        return (
            f"{opening} {text.number(grid, 4)} from the exact flow in W2 on the grid, "
            "a value to which the bounds do not apply"
        )
    flow = "the exact flow without walls" if has_walls(run) else "the exact flow"
    if bracketed:
        ground = _condition(run, best) or "by a proved bracket"
        return f"{opening} {_between(run)} from {flow} in W2, {ground}"
    if math.isfinite(upper):
        ground = _condition(run) or "by a proved bound"
        return f"{opening} within {text.bound(upper)} of {flow} in W2, {ground}"
    for statistical in map(run.final, ("coupling.upper", "bound.statistical")):
        if math.isfinite(statistical):
            return (
                f"{opening} within {text.bound(statistical)} of {flow} in W2 by a "
                "statistical bound, and no proved bound applies"
            )
    if math.isinf(upper) and "posterior" not in run:
        return "no proved bound applies to this run, and its distance in W2 was not computed"
    return ""


def _of_posterior(run: Run) -> str:
    if math.isnan(run.final("posterior.upper")):
        return ""
    fit = posterior.fits(run)[0]
    column = fit.path.replace("/", ".")
    lower, upper = (run.final(f"{column}.check.{end}") for end in ("lower", "upper"))
    estimate = run.final(f"{column}.estimate")
    if math.isfinite(upper):
        distance = f"between {text.lower_bound(lower, 2)} and {text.bound(upper, 2)}, by sampling,"
    elif math.isfinite(estimate):
        distance = f"an estimated {text.number(estimate)}"
    else:
        distance = "at an unknown distance"
    where = f"is {distance} from the target in W2, {_limit(run, f'{fit.path}/upper')}"
    if not fit.verdict:
        return f"{fit.name} {where}"
    grounds = text.one_line(fit.group.attrs["verdict_reason"])
    return f"the verdict on {fit.name} is {fit.verdict}: {grounds}. It {where}"


def _verdicts_of_members(sweep: Sweep) -> list[str]:
    if "posterior.good" not in sweep.columns:
        return []
    good = sweep.columns["posterior.good"][sweep.columns["status"] == "complete"]
    counts = {"good": good == 1, "poor": good == 0, "unknown": np.isnan(good)}
    words = [f"{name} for {int(which.sum()):,}" for name, which in counts.items() if which.any()]
    return [f"the verdict on the fit is {', '.join(words)}"] if words else []


def _span(least: str, most: str) -> str:
    return f"is {most}" if least == most else f"runs from {least} to {most}"


def _span_of_values(sweep: Sweep, column: str) -> str:
    values = sweep.columns[column]
    errors = sweep.columns.get(f"{column}_error", np.full(sweep.size, np.nan))
    ends = np.nanargmin(values), np.nanargmax(values)
    return _span(*(text.within(values[end], errors[end]) for end in ends))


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
        clauses.append(f"the final W2 between the flows {_span_of_values(sweep, 'w2.continuum')}")
    elif known("w2.grid").size:
        return f"{sentence}; the final W2 on the grid {_span_of_values(sweep, 'w2.grid')}."
    for column, subject in (
        ("bound.upper", "the bound on it" if clauses else "the final bound on W2"),
        ("bracket.upper", "the bracket's upper end"),
        ("posterior.upper", "the bound on the optimal Gaussian's W2 to the target"),
    ):
        values = known(column)
        finite = values[np.isfinite(values)]
        if finite.size:
            lacking = values.size - finite.size
            remark = f" ({lacking:,} without one)" if lacking else ""
            span = _span(text.bound(finite.min()), text.bound(finite.max()))
            clauses.append(f"{subject} {span}{remark}")
        elif values.size:
            clauses.append(f"{subject} is infinite")
    clauses += _verdicts_of_members(sweep)
    return f"{sentence}; {', and '.join(clauses)}." if clauses else f"{sentence}."
