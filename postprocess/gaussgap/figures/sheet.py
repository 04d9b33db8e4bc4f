"""What all figures share: their options, their look, and their axes' scales."""

import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from .. import text
from ..arrays import Array
from ..errors import ResultError
from .endings import Interruption, Trace, cause_of_loss, explain

Axes = Any

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, VERMILLION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, SKY, BLACK, GREY = "#E69F00", "#56B4E9", "#000000", "#777777"
COLOURS = (BLUE, VERMILLION, GREEN, PURPLE, ORANGE, SKY, BLACK, GREY)
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
MARKERS = "os^vDPX<"
TIME = "time $t$"

STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-3, 4),
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.5,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.handlelength": 2.6,
    # Journals refuse the default Type 3 fonts.
    "pdf.fonttype": 42,
    "svg.hashsalt": "gaussgap",
}

_WIDTH = 6.5  # inches, a page's text width
_LINE = 0.22  # of a legend, whose labels may have superscripts
_LETTERS_A_LINE = 105
# Matplotlib's logarithmic axes overflow well before the largest double.
_LARGEST = 1e150


@dataclass(frozen=True)
class Options:
    """As the options of `python3 -m gaussgap plot`."""

    title: str | None = None
    scale: str | None = None
    until: float | None = None
    time: float | None = None
    axes: Sequence[int] = ()
    x: str | None = None
    by: str | None = None
    y: Sequence[str] = ()
    facet: str | None = None
    where: Mapping[str, object] = field(default_factory=dict)
    dpi: int | None = None

    def __post_init__(self) -> None:
        if self.until is not None and not 0 < self.until < math.inf:
            raise ResultError("--until must be positive and finite")
        if self.time is not None and not math.isfinite(self.time):
            raise ResultError("--time must be finite")
        if self.dpi is not None and not 20 <= self.dpi <= 1200:
            raise ResultError("--dpi must lie between 20 and 1200")

    @property
    def columns(self) -> list[str]:
        """Those of --y, which a script may give as one text."""
        return [self.y] if isinstance(self.y, str) else list(self.y)


def drawable(values: Array) -> Array:
    """With NaN for what no axis can hold."""
    return np.where(np.abs(values) < _LARGEST, values, np.nan)


def above_zero(low: Array, high: Array) -> Array:
    """The lower edge of a band, which a logarithmic axis can hold too."""
    return drawable(np.maximum(low, 1e-14 * high))


def shared_times(first: Array, second: Array) -> tuple[Array, Array, Array]:
    """The times that two clocks have in common, and where each has them."""
    return np.intersect1d(first.round(12), second.round(12), return_indices=True)


def coordinate_label(name: str, longest: int = 28) -> str:
    return f"$x_{{{name[1:]}}}$" if re.fullmatch(r"x\d+", name) else text.for_figure(name, longest)


class Sheet:
    """A figure with its title on top, and one legend and any notes beneath its panels."""

    def __init__(self, title: str, options: Options) -> None:
        self.figure: Any = Figure(layout="constrained")
        FigureCanvasAgg(self.figure)
        self.options = options
        self.notes: list[str] = []
        self.legend: dict[str, Any] = {}  # entries beyond the labelled lines
        self.traces: list[Trace] = []
        self.interruption: Interruption | None = None
        self.frames: Sequence[Any] = ()  # an animation's steps, each a function that draws it
        self._title = title if options.title is None else options.title

    def panels(self, rows: int = 1, columns: int = 1, height: float = 3.1, **layout: Any) -> Any:
        self.figure.set_size_inches(_WIDTH, height)
        return self.figure.subplots(rows, columns, **{"squeeze": False, **layout})

    def stack(self, *heights: float) -> list[Axes]:
        """Panels above each other, along one time axis."""
        panels = self.panels(len(heights), 1, sum(heights), sharex=True, height_ratios=heights)
        panels[-1, 0].set_xlabel(TIME)
        self.figure.align_ylabels()
        return list(panels[:, 0])

    def shown(self, time: Array) -> Array:
        return np.asarray(time <= (self.options.until or math.inf) * (1 + 1e-12))

    def follow(
        self, axes: Axes, time: Array, values: Array, label: str, colour: str, nan_means: str = ""
    ) -> None:
        """Has the finished figure say why this series ends early, if it does."""
        until, kept = self.options.until or math.inf, self.shown(time)
        loss = cause_of_loss(time, values, until, self.interruption, nan_means)
        self.traces.append(Trace(axes, time[kept], values[kept], label, colour, loss))

    def line(self, axes: Axes, time: Array, values: Array, **style: Any) -> Array:
        """Draws a series across its gaps, and returns the values drawn."""
        kept = self.shown(time) & ~np.isnan(values)
        values = drawable(values[kept])
        if values.size:
            if np.isfinite(values).sum() == 1:
                style["marker"] = style.get("marker") or "o"
            axes.plot(time[kept], values, **style)
        axes.margins(x=0.01)
        axes.grid(True)
        return values

    def curve(
        self, axes: Axes, time: Array, values: Array, label: str, nan_means: str = "", **style: Any
    ) -> Array:
        """A line that is followed to its end."""
        self.follow(axes, time, values, label, style["color"], nan_means)
        return self.line(axes, time, values, label=label, **style)

    def band(
        self, axes: Axes, time: Array, low: Array, high: Array, label: str, **style: Any
    ) -> None:
        kept = self.shown(time)
        axes.fill_between(
            time[kept],
            above_zero(low[kept], high[kept]),
            drawable(high[kept]),
            label=label,
            linewidth=0,
            rasterized=bool(kept.sum() > 1000),
            **style,
        )

    def scale(
        self,
        axes: Axes,
        series: Sequence[Array],
        ceiling: float = math.inf,
        floor: float = 0,
        spread: float = 40,
    ) -> None:
        """Fits the vertical axis to non-negative series; logarithmic if they lie `spread` apart."""
        positive = [values[values > 0] for values in series if (values > 0).any()]
        if not positive:
            axes.set_ylim(-0.05, 1)
            return
        top = min(max(values.max() for values in positive), ceiling)
        typical = min(min(float(np.median(values)) for values in positive), top)
        if (self.options.scale or ("log" if top > spread * typical else "linear")) == "linear":
            axes.set_ylim(-0.012 * top, 1.06 * top)
            return
        # A series that starts from nothing should not stretch the axis.
        least = min(max(values.min(), np.quantile(values, 0.1) / 30) for values in positive)
        bottom = max(min(least, top / 10), top * 1e-12, min(floor, top / 10))
        margin = (top / bottom) ** 0.04
        axes.set_ylim(bottom / margin, top * margin)
        axes.set_yscale("log", nonpositive="mask")
        for line in axes.lines:
            # A line from nothing would rise at the second point, and seem to start there.
            if (values := line.get_ydata())[0] < bottom / 1e3:
                line.set_ydata([np.nan, *values[1:]])

    def _typeset_powers(self) -> None:
        """Only where an axis has a power of ten, since typeset ticks are slow to draw."""
        for axis in self.figure.findobj(Axis):
            formatter = axis.get_major_formatter()
            size = np.abs(axis.get_view_interval()).max()
            if isinstance(formatter, ScalarFormatter) and not 1e-2 < size < 1e4:
                formatter.set_useMathText(True)

    def finish(self) -> Figure:
        self._typeset_powers()
        drawn = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in self.figure.axes)
        self.legend = {label: handle for pairs in drawn for handle, label in pairs} | self.legend
        extended = explain(self.traces, self.legend)
        self.legend = {extended.get(label, label): handle for label, handle in self.legend.items()}
        longest = max((len(_without_markup(label)) for label in self.legend), default=0)
        columns = max(1, min(5, _LETTERS_A_LINE // (longest + 10), len(self.legend)))
        rows = math.ceil(len(self.legend) / columns)
        note = textwrap.wrap(" ".join(dict.fromkeys(self.notes)), _LETTERS_A_LINE + 5)
        note_height = 0.14 * len(note) + (0.06 if note else 0)
        foot = note_height + (_LINE * rows + 0.14 if rows else 0)
        head = 0.28 if self._title else 0
        height = self.figure.get_figheight() + foot + head
        self.figure.set_figheight(height)
        self.figure.get_layout_engine().set(rect=(0, foot / height, 1, 1 - (foot + head) / height))
        if self._title:
            title = text.for_figure(self._title)
            self.figure.text(0.5, 1 - 0.08 / height, title, ha="center", va="top", size=10.5)
        if self.legend:
            self.figure.legend(
                self.legend.values(),
                self.legend.keys(),
                loc="center",
                bbox_to_anchor=(0.5, (note_height + foot) / 2 / height),
                ncols=math.ceil(len(self.legend) / rows),
                fontsize=8.5,
            )
        if note:
            words = "\n".join(note)
            self.figure.text(
                0.5, 0.05 / height, words, ha="center", va="bottom", size=7.5, c="#444"
            )
        return self.figure


def _without_markup(label: str) -> str:
    return label.translate(str.maketrans("", "", "${}^_")).replace("\\mathbb", "")
