"""Why a curve ends before its axis does, said in its legend entry or beside its end."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import text
from ..arrays import Array
from ..result import Run

# A curve that is this large before it turns infinite has outgrown the doubles.
_NEAR_OVERFLOW = 1e250
_LINE_POINTS = 9


@dataclass(frozen=True)
class Interruption:
    """What kept a run, or some of its methods, from the end."""

    words: str
    planned_end: float


def interruption_of(run: Run) -> Interruption:
    failed = run.attrs.get("failed_methods", "").split()
    who = "the run" if not failed else failed[0] if len(failed) == 1 else f"{len(failed)} methods"
    verb = "failed" if run.status == "failed" else "stopped"
    return Interruption(f"{who} {verb}", run.case.get("time", {}).get("end", math.inf))


def cause_of_loss(
    time: Array, values: Array, until: float, interruption: Interruption | None, own: str
) -> str:
    """Why a series has no values up to `until`, if so. `own` is what its NaN usually means."""
    known = np.flatnonzero(~np.isnan(values))
    end = np.nanmax(time, initial=0) if interruption is None else interruption.planned_end
    if not known.size or time[known[-1]] >= min(until, end) * (1 - 1e-9):
        return ""
    # A series that is measured less often has NaN at the other times.
    missing, stride = len(values) - 1 - known[-1], np.diff(known).max(initial=1)
    if interruption is not None and (missing <= stride or not own):
        return interruption.words
    return "not measured" if missing < stride else own or "NaN"


def at_time(time: float) -> str:
    return f"t = {time:.4g}"


@dataclass(frozen=True)
class Trace:
    """A curve as it was computed, with the values that its axes cannot show."""

    axes: Any
    places: Array
    values: Array
    label: str
    colour: str
    loss: str = ""  # why there is nothing after its last value
    words_for: Callable[[float], str] = at_time

    def _inside(self) -> Array:
        bottom, top = self.axes.get_ylim()
        return np.flatnonzero((bottom <= self.values) & (self.values <= top))

    def _at(self, row: int) -> str:
        return self.words_for(self.places[row])

    def _infinite(self, rows: Array) -> str:
        first = int(rows[np.isinf(self.values[rows])][0])
        overflows = first > 0 and _NEAR_OVERFLOW < abs(self.values[first - 1]) < math.inf
        return f"{'overflows' if overflows else 'first infinite'} at {self._at(first)}"

    def _departure(self, rows: Array, ever_seen: bool) -> list[str]:
        """Of the rows after the last one in view."""
        values = self.values[rows]
        since = f"from {self._at(rows[0])}" if ever_seen else "throughout"
        if not values.any():
            return [f"zero {since}"]
        if np.isinf(values[0]):
            return [self._infinite(rows)]
        side = "above" if values[-1] > self.axes.get_ylim()[1] else "below"
        final = text.bound(values[-1], 2) if side == "above" else text.number(values[-1], 2)
        fate = self._infinite(rows) if np.isinf(values).any() else f"ends at {final}"
        return [f"{side} the axis {since}", fate]

    def ending(self) -> str:
        """Empty if the curve is in view to the end. The axes must have their final limits."""
        known, inside = np.flatnonzero(~np.isnan(self.values)), self._inside()
        if not known.size:
            return ""
        hidden = known[known > inside[-1]] if inside.size else known
        words = []
        if hidden.size:
            words = self._departure(hidden, inside.size > 0)
        elif (infinite := np.flatnonzero(np.isinf(self.values))).size:
            words = [f"infinite at {self._at(infinite[0])}"]
        elif (peak := self.values[known].max()) > self.axes.get_ylim()[1]:
            words = [f"peaks above the axis at {text.bound(peak, 2)}"]
        if self.loss:
            words = [*words[:1], f"{self.loss} after {self._at(known[-1])}"]
        return ", ".join(words)

    def write_beside_end(self, words: str, line: int) -> None:
        """Towards the middle of the panel, and `line` lines further for each earlier remark."""
        axes, inside = self.axes, self._inside()
        x, y = 0.0, 0.0
        if inside.size:
            axes.get_xlim()  # settles a pending autoscale
            end = self.places[inside[-1]], self.values[inside[-1]]
            x, y = (axes.transData - axes.transAxes).transform(end)
        rise = (4 + _LINE_POINTS * line) * (1 if y < 0.5 else -1)
        axes.annotate(
            words,
            (x, y),
            (3 if x < 0.5 else -3, rise),
            xycoords="axes fraction",
            textcoords="offset points",
            ha="left" if x < 0.5 else "right",
            va="bottom" if y < 0.5 else "top",
            size=7.5,
            color=self.colour,
            bbox={"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.6},
            in_layout=False,
        )


def explain(traces: Sequence[Trace], entries: Collection[str]) -> dict[str, str]:
    """New words for those legend entries whose curves all end alike. Other curves that end early
    get theirs beside their ends."""
    endings = [(trace, trace.ending()) for trace in traces]
    by_label = defaultdict(set)
    for trace, words in endings:
        by_label[trace.label].add(words)
    extended = {}
    written: Counter[Any] = Counter()
    for trace, words in endings:
        if words and trace.label in entries and len(by_label[trace.label]) == 1:
            extended[trace.label] = f"{trace.label} ({words})"
        elif words:
            trace.write_beside_end(words, written[trace.axes])
            written[trace.axes] += 1
    return extended
