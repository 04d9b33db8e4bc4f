"""The members of a sweep that a figure shows, and the axes that their keys make."""

import math

import numpy as np
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from .. import text
from ..arrays import Array
from ..errors import NotInResult, ResultError, not_among
from ..sweep import Sweep
from .sheet import Axes, Options, Sheet

_LABELS = {
    "w2.continuum": "final $W_2$",
    "hermite.w2": "final $W_2$ by Hermite's expansion",
    "w2.grid": "final $W_2$ on the grid",
    "bound.upper": "final bound on $W_2$",
    "bracket.lower": "final lower end of the bracket",
    "bracket.upper": "final upper end of the bracket",
    "coupling.upper": "final coupling bound",
    "posterior.estimate": "estimated $W_2$ to the target",
    "posterior.upper": "bound on $W_2$ to the target",
    **{f"thesis.u{k}": f"conjecture $u^{k}$" for k in "123"},
}
# A value and the bound that may be set against it.
PAIRS = (
    ("w2.continuum", "bound.upper"),
    ("hermite.w2", "bound.upper"),
    ("posterior.estimate", "posterior.upper"),
)
_ALONE = (
    *("w2.continuum", "hermite.w2", "w2.grid", "bracket.upper", "bound.upper", "coupling.upper"),
    *("posterior.estimate", "gaussian_flow.residual", "fokker_planck.kl_to_target", "seconds"),
)
_OF_A_METHOD = ("w2_to_flow", "w2_to_target", "upper")
_OF_A_GRID = ("w2.continuum", "w2.grid")
_MOST_TICKS = 12
_MOST_FACETS = 16


def label_of(column: str) -> str:
    return _LABELS.get(column, text.for_figure(column, 60).replace("/", "\n/ "))


def quotient(numerators: Array, divisors: Array) -> Array:
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.asarray(numerators / divisors)


class Key:
    """A swept key over the chosen members."""

    def __init__(self, name: str, values: Array) -> None:
        self.name = name
        self.label = text.for_figure(name, 40)
        self.is_numeric = values.dtype != object and bool(np.isfinite(values).all())
        # Texts stay in the order of the case.
        levels = np.unique(values).tolist() if self.is_numeric else dict.fromkeys(values.tolist())
        self.levels = list(levels)
        ranks = {level: rank for rank, level in enumerate(self.levels)}
        self.ranks = np.array([ranks[value] for value in values.tolist()])
        self.positions = values if self.is_numeric else self.ranks

    @property
    def is_logarithmic(self) -> bool:
        """Whether its levels lie more evenly on a logarithmic axis."""
        if not self.is_numeric or len(self.levels) < 3 or self.levels[0] <= 0:
            return False

        def unevenness(levels: Array) -> float:
            even = np.linspace(levels[0], levels[-1], len(levels))
            return float(np.abs(levels - even).mean() / (levels[-1] - levels[0]))

        levels = np.array(self.levels)
        return levels[-1] >= 4 * levels[0] and unevenness(np.log(levels)) < unevenness(levels)

    def words(self, rank: int) -> str:
        level = self.levels[rank]
        return text.for_figure(level, 24) if isinstance(level, str) else text.number(level, 4)

    def setting_at(self, position: float) -> str:
        return self.setting(self.levels.index(position) if self.is_numeric else int(position))

    def setting(self, rank: int) -> str:
        short = self.name.removeprefix("target.parameters.")
        return f"{text.for_figure(short, 30)} = {self.words(rank)}"

    def _rank_ticks(self, most: int) -> tuple[Array, list[str]]:
        count = len(self.levels)
        if self.is_numeric and count > 2 * most:
            low, high = self.levels[0], self.levels[-1]
            decades = LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,))
            ticks = (decades if self.is_logarithmic else MaxNLocator(6)).tick_values(low, high)
            ticks = ticks[(low <= ticks) & (ticks <= high)]
            return np.interp(ticks, self.levels, range(count)), [f"{tick:g}" for tick in ticks]
        ranks = np.arange(0, count, -(-count // most))
        return ranks, [self.words(rank) for rank in ranks]

    def tick_ranks(self, axis: Axes, most: int = _MOST_TICKS) -> None:
        """For an axis on which the levels stand at 0, 1, 2, ..."""
        places, words = self._rank_ticks(most)
        crowded = axis.axis_name == "x" and len(words) * max(map(len, words)) > 5 * most
        slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        axis.set_ticks(places, words, **slant)
        axis.set_label_text(self.label)

    def tick_positions(self, axes: Axes, side: str = "x") -> None:
        axis = getattr(axes, f"{side}axis")
        if not self.is_numeric:
            self.tick_ranks(axis)
            return
        axis.set_label_text(self.label)
        if self.is_logarithmic:
            axes.set(**{f"{side}scale": "log"})
            span = self.levels[-1] / self.levels[0]
            if len(self.levels) <= 8:
                axis.set_ticks(self.levels, [text.number(level) for level in self.levels])
                axis.set_ticks([], minor=True)
            elif span < 1e3:
                axis.set_major_locator(LogLocator(subs=(1, 2, 5) if span < 30 else (1,)))
                axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
                axis.set_minor_formatter(NullFormatter())
        elif isinstance(self.levels[0], int):
            axis.set_major_locator(MaxNLocator("auto", integer=True))


class Members:
    def __init__(self, sweep: Sweep, options: Options, chosen: Array | None = None) -> None:
        self._sweep = sweep
        self.chosen = sweep.matching(options.where) if chosen is None else chosen
        self._options = options
        self.keys = {name: Key(name, self[name]) for name in sweep.swept_keys}
        factors = ([self.keys[name] for name in names] for names in sweep.factors)
        varying = ([key for key in keys if len(key.levels) > 1] for keys in factors)
        # The factors that vary, the longest first.
        self.factors = sorted(filter(None, varying), key=lambda keys: -len(keys[0].levels))
        self.failed = self["status"] == "failed"

    def __getitem__(self, column: str) -> Array:
        """A column of the summary, or the ratio of two."""
        if column in self._sweep.columns:
            return np.asarray(self._sweep.columns[column][self.chosen])
        above, slash, below = column.partition("/")
        if not slash:
            raise not_among(column, self._sweep.columns, f"the summary of {self._sweep.path}")
        if "/" in below:
            raise ResultError(f"{column} is no ratio of two columns")
        numerators, divisors = self[above.strip()], self[below.strip()]
        if object in (numerators.dtype, divisors.dtype):
            raise ResultError(f"{column} is no ratio of numbers")
        return quotient(numerators, divisors)

    def facets(self) -> list["Members"]:
        """Those with each value of the key --facet; without it, all."""
        if self._options.facet is None:
            return [self]
        key = self.key(self._options.facet)
        if len(key.levels) > _MOST_FACETS:
            raise ResultError(
                f"--facet {key.name} has {len(key.levels):,} values; the limit is {_MOST_FACETS}"
            )
        ranks = np.full(self._sweep.size, -1)
        ranks[self.chosen] = key.ranks
        return [Members(self._sweep, self._options, ranks == k) for k in range(len(key.levels))]

    def key(self, name: str) -> Key:
        if name not in self.keys:
            raise not_among(name, self.keys, "the sweep")
        return self.keys[name]

    def has_values(self, column: str) -> bool:
        return column in self._sweep.columns and bool(np.isfinite(self[column]).any())

    def pair(self) -> tuple[str, str] | None:
        return next((pair for pair in PAIRS if all(map(self.has_values, pair))), None)

    def columns(self) -> list[str]:
        """What the user asked for, or else the most telling values."""
        asked = self._options.columns
        for column in asked:
            if self[column].dtype == object:
                raise ResultError(f"{column} holds text, and cannot be drawn")
            if not np.isfinite(self[column]).any():
                raise NotInResult(f"no member has a finite {column}")
        return asked or self._usual_columns()

    def _usual_columns(self) -> list[str]:
        tables = dict.fromkeys(key.partition(".")[0] for key in self.keys)
        for table in tables:
            # A sweep over one method's keys is about that method.
            own = [f"{table}.{name}" for name in _OF_A_METHOD if self.has_values(f"{table}.{name}")]
            if own and table not in ("fokker_planck", "gaussian_flow"):
                return own[:2]
        if "fokker_planck" in tables and all(map(self.has_values, _OF_A_GRID)):
            return list(_OF_A_GRID)
        usual = self.pair() or [name for name in _ALONE if self.has_values(name)][:1]
        if not usual:
            raise NotInResult(f"no chosen member of {self._sweep.path} has ended yet")
        return list(usual)

    def remarks(self, columns: list[str]) -> list[str]:
        """What is missing from a figure of these columns."""
        remarks = []
        if self._options.where:
            kept = ", ".join(self.keys[name].setting(0) for name in self._options.where)
            remarks.append(f"At {kept}.")
        if pending := int((self["status"] == "pending").sum()):
            remarks.append(f"Members still pending: {pending:,}.")
        for column in columns:
            if infinite := int(np.isinf(self[column]).sum()):
                remarks.append(f"Members whose {label_of(column)} is infinite: {infinite:,}.")
        return remarks


def facet_panels(
    sheet: Sheet, facets: list[Members], blocks: int, height: float
) -> list[list[Axes]]:
    """For each of some quantities, a block with one titled panel a facet, in rows of `height`."""
    count = len(facets)
    across = count if count <= 3 else math.ceil(math.sqrt(count))
    down = math.ceil(count / across)
    grid = sheet.panels(blocks * down, across, height * blocks * down).reshape(blocks, -1)
    for block in grid:
        for axes in block[count:]:
            axes.remove()
        for axes, facet in zip(block, facets, strict=False):
            if sheet.options.facet is not None:
                axes.set_title(facet.key(sheet.options.facet).setting(0))
    return [list(block[:count]) for block in grid]


def thin_ticks(axes: Axes, most: int = 4) -> None:
    """For a narrow panel whose horizontal ticks were set one by one."""
    if isinstance(axes.xaxis.get_major_locator(), FixedLocator):
        places, labels = axes.get_xticks(), [label.get_text() for label in axes.get_xticklabels()]
        step = math.ceil(len(places) / most)
        axes.set_xticks(places[::step], labels[::step])


def is_scattered(keys: list[Key]) -> bool:
    """Whether keys that vary together fill a region, as Sobol points do, and trace no curve."""
    order = np.argsort(keys[0].ranks, kind="stable")
    steps = [np.diff(key.ranks[order]) for key in keys[1:] if key.is_numeric]
    return any((step > 0).any() and (step < 0).any() for step in steps)
