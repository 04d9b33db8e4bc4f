"""The grid of a run, and fields on it as seen along one or two of its axes."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import xarray as xr

from .arrays import Array
from .errors import ResultError
from .result import Run

_CELLS_A_READ = 1 << 22


def chosen_axes(axes: Sequence[int], dimension: int, usual: int) -> list[int]:
    """The coordinates that the user asked for, or else the first few."""
    if len(set(axes)) < len(axes) or not all(0 <= axis < dimension for axis in axes):
        raise ResultError(f"--axes takes different coordinates from 0 to {dimension - 1}")
    return list(axes or range(min(dimension, usual)))


class Grid:
    def __init__(self, run: Run) -> None:
        group = run["fokker_planck"]
        scales = [group[dim] for dim in group["mass"].dims[1:]]
        self.dimension = len(scales)
        self.centres: list[Array] = [scale.values for scale in scales]
        self.edges: list[Array] = [
            np.linspace(scale.attrs["lower"], scale.attrs["upper"], scale.size + 1)
            for scale in scales
        ]
        self.spacing = [float(edges[-1] - edges[0]) / (len(edges) - 1) for edges in self.edges]
        self.walled = any(scale.attrs["boundary"] != "open" for scale in scales)


def has_walls(run: Run) -> bool:
    return "fokker_planck/mass" in run and Grid(run).walled


class View:
    """One or two axes of a grid. Arrays on it have those axes, in the order given."""

    def __init__(self, run: Run, axes: Sequence[int]) -> None:
        self.grid = Grid(run)
        if len(axes) > 2:
            raise ResultError("a field is drawn along one or two --axes")
        self.axes = chosen_axes(axes, self.grid.dimension, 2)
        self.centres = [self.grid.centres[axis] for axis in self.axes]
        self.edges = [self.grid.edges[axis] for axis in self.axes]
        self.is_marginal = len(self.axes) < self.grid.dimension

    def project(
        self, field: xr.DataArray, join: np.ufunc, term: Callable[[Array], Array] = np.asarray
    ) -> Array:
        """Joins `term` of the field over the hidden axes, never holding a large field whole."""
        hidden = tuple(axis for axis in range(field.ndim) if axis not in self.axes)
        parts = [join.reduce(term(slab), hidden, keepdims=True) for slab in _slabs(field)]
        whole = join.reduce(np.concatenate(parts), hidden)
        return np.asarray(whole if self.axes == sorted(self.axes) else whole.T)

    def density(self, masses: Array) -> Array:
        volume = np.prod([self.grid.spacing[axis] for axis in self.axes])
        return np.asarray(masses / (masses.sum() * volume))

    def gaussian(self, mean: Array, covariance: Array) -> Array:
        """Its density at the cell centres, normalised in the box, as /w2/grid takes it."""
        offsets = np.stack(np.meshgrid(*self.centres, indexing="ij"), -1) - mean[self.axes]
        precision = np.linalg.inv(covariance[np.ix_(self.axes, self.axes)])
        exponent = -0.5 * ((offsets @ precision) * offsets).sum(-1)
        return self.density(np.exp(exponent - exponent.max()))


def _slabs(field: xr.DataArray) -> Iterator[Array]:
    rows = max(1, _CELLS_A_READ * len(field) // field.size)
    for first in range(0, len(field), rows):
        yield field[first : first + rows].values
