"""The kinds of figure, and which of them a result has data for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..distances import ON_ALL_OF_SPACE, has_finite, has_finite_after_start
from ..errors import NotInResult, ResultError, not_among
from ..result import Run
from ..sweep import Sweep
from . import distances, fields, intervals, methods, series, sweeps, thesis
from .members import Members
from .sheet import Options, Sheet

ANIMATION = "animation"


@dataclass(frozen=True)
class Kind:
    draw: Callable[[Sheet, Any], None]
    caption: str
    possible: Callable[[Any], bool]
    needs: str
    of_sweep: bool = False


def _with(*paths: str) -> Callable[[Run], bool]:
    return lambda run: all(path in run for path in paths)


def _with_any(*paths: str) -> Callable[[Run], bool]:
    return lambda run: any(has_finite(run, path) for path in paths)


def _method_count(run: Run) -> int:
    return sum(f"{name}/mean" in run for name in methods.NAMES)


def _has_ended(sweep: Sweep) -> bool:
    return bool((sweep.columns["status"] != "pending").any())


_BOTH_FLOWS = "[fokker_planck] and the Gaussian flow"
_THESIS = f"{_BOTH_FLOWS}, on a potential at beta = 1"
KINDS = {
    "distance": Kind(
        distances.distance,
        "W2 between the Gaussian flow and the exact one, with its bound where one applies.",
        _with_any("w2/grid", "bound/upper", "coupling/upper", "gaussian_flow/residual"),
        "the Gaussian flow",
    ),
    "intervals": Kind(
        intervals.intervals,
        "The coefficients under the optimal Gaussian, and how far their true means can lie.",
        _with("posterior/mean"),
        "[posterior]",
    ),
    "densities": Kind(
        fields.densities,
        "The densities at one time.",
        _with("fokker_planck/mass", "time"),
        "[fokker_planck]",
    ),
    "methods": Kind(
        methods.methods,
        "The methods compared.",
        lambda run: _method_count(run) > 1,
        "two methods or more",
    ),
    "moments": Kind(
        methods.moments,
        "Each method's mean and standard deviation.",
        lambda run: _method_count(run) > 0,
        "a method that runs in time",
    ),
    "bounds": Kind(
        distances.bounds,
        "Each bound on its own, the best of them, and the residual that drives them.",
        _with("bound/upper", "gaussian_flow/residual"),
        "the Gaussian flow",
    ),
    "potential": Kind(
        fields.potential,
        "The potential and its target.",
        _with("fokker_planck/potential", "fokker_planck/mass"),
        "[fokker_planck] on a potential",
    ),
    "steady_state": Kind(
        fields.steady_state,
        "The steady state.",
        _with("fokker_planck/steady_state", "fokker_planck/mass"),
        "fokker_planck.steady_state = true",
    ),
    "spectrum": Kind(
        methods.spectrum,
        "The slowest rates of decay.",
        _with("fokker_planck/eigenvalues"),
        "fokker_planck.eigenvalues",
    ),
    "divergences": Kind(
        methods.divergences,
        "The exact flow's KL divergence and relative Fisher information.",
        _with_any("fokker_planck/kl_to_target", "fokker_planck/kl_to_gaussian"),
        "[fokker_planck]",
    ),
    "mean_gap": Kind(
        methods.mean_gap,
        "The distance between the means of the Gaussian flow (L) and the exact one (J).",
        _with("gaussian_flow/mean", "fokker_planck/mean"),
        _BOTH_FLOWS,
    ),
    "thesis": Kind(
        thesis.curves,
        "The thesis's curves, which are conjectures; a cross marks one below W2.",
        _with("thesis/u1"),
        _THESIS,
    ),
    "coefficients": Kind(
        thesis.coefficients,
        "The rates and the source of the thesis's curves u1 and u2.",
        _with("thesis/c1"),
        _THESIS,
    ),
    "kernel": Kind(
        thesis.kernel,
        "How much of the source at an earlier time the thesis's curves retain.",
        _with("thesis/c1"),
        _THESIS,
    ),
    ANIMATION: Kind(
        fields.animation,
        "The densities at each saved time, as a GIF.",
        _with("fokker_planck/mass", "time"),
        "[fokker_planck]",
    ),
    "lines": Kind(
        sweeps.lines,
        "Final values along a swept key.",
        _has_ended,
        "a member that has ended",
        of_sweep=True,
    ),
    "heatmap": Kind(
        sweeps.heatmap,
        "Final values over two swept keys.",
        lambda sweep: _has_ended(sweep) and len(sweeps.map_keys(Members(sweep, Options()))) > 1,
        "two swept keys, and a member that has ended",
        of_sweep=True,
    ),
    "tightness": Kind(
        sweeps.tightness,
        "Each member's final bound against its distance.",
        lambda sweep: Members(sweep, Options()).pair() is not None,
        "a finite bound, and [w2] in an open box or [posterior]",
        of_sweep=True,
    ),
    "series": Kind(
        series.series,
        "One series of every member, over time and a swept key.",
        lambda sweep: bool(sweep.series_paths),
        "members that share their times",
        of_sweep=True,
    ),
}


def _is_possible(result: Run | Sweep, kind: Kind) -> bool:
    return kind.of_sweep == isinstance(result, Sweep) and kind.possible(result)


def _is_dull(result: Run | Sweep, name: str) -> bool:
    """Whether the figure would be empty, or say what another does."""
    if isinstance(result, Sweep):
        return name == "series" and not series.has_usual_series(result)
    bounded = has_finite_after_start(result, "bound/upper")
    others = ("w2/grid", "bracket/upper", "coupling/upper", "bound/statistical")
    measured = _with_any(*ON_ALL_OF_SPACE, *others)(result)
    flows = sum(f"{flow}/mean" in result for flow in ("gaussian_flow", "fokker_planck"))
    return {
        "distance": not bounded and not measured,
        "bounds": not bounded,
        "methods": _method_count(result) == flows or "fokker_planck" not in result,
    }.get(name, False)


def kinds_for(result: Run | Sweep) -> list[str]:
    """The figures worth drawing, the most telling first."""
    names = [name for name, kind in KINDS.items() if _is_possible(result, kind)]
    if isinstance(result, Sweep) and "heatmap" in names:
        counts = sorted(result.summary["member"].shape)
        if len(counts) > 1 and counts[-2] > sweeps.MOST_LINES:
            names.sort(key=lambda name: name != "heatmap")
    return [name for name in names if not _is_dull(result, name)]


def chosen_kind(result: Run | Sweep, name: str | None, options: Options) -> Kind:
    if name is None:
        names = kinds_for(result)
        if not names:
            reason = result.attrs.get("reason", "nothing has been computed yet")
            raise NotInResult(f"{result.path} has nothing to draw: {reason}")
        narrowed = isinstance(result, Sweep) and (options.where or options.x or options.facet)
        name = "heatmap" if options.by else "lines" if narrowed else names[0]
    if name not in KINDS:
        raise not_among(name, KINDS, "the list of kinds")
    kind = KINDS[name]
    if isinstance(result, Sweep) and not kind.of_sweep:
        raise ResultError(f"{name} is a figure of one run; choose one of the sweep with --member")
    chooses = options.where or options.x or options.y or options.facet
    if isinstance(result, Run) and (kind.of_sweep or chooses):
        raise ResultError(
            "lines, heatmap, tightness, series, --x, --y, --facet and --where need a whole sweep"
        )
    if not kind.possible(result):
        others = ", ".join(kinds_for(result)) or "none"
        raise NotInResult(f"{name} needs {kind.needs}. The kinds for {result.path}: {others}")
    return kind
