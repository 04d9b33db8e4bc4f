"""Series that are stacked over the members of a sweep, where those share their times."""

from collections.abc import Mapping
from typing import Any, Protocol

import h5py
import numpy as np
import xarray as xr

from .arrays import Array, attributes, stacked, subgroups
from .journals import Member


class Series(Protocol):
    def paths(self) -> list[str]:
        """Like `bound/upper`."""

    def array(self, path: str, numbers: xr.DataArray) -> xr.DataArray:
        """On the dimensions of the members' `numbers`, and then its own."""


class StoredSeries:
    """The group /series of a result."""

    def __init__(self, group: h5py.Group) -> None:
        self._group = group

    def paths(self) -> list[str]:
        return [
            f"{parent}/{name}".removeprefix("./")
            for parent in [".", *subgroups(self._group)]
            for name, item in self._group[parent].items()
            if isinstance(item, h5py.Dataset) and item.ndim > 1
        ]

    def array(self, path: str, numbers: xr.DataArray) -> xr.DataArray:
        return stacked(self._group[path], numbers)

    def left_out(self) -> list[str]:
        return [path[1:] for path in attributes(self._group)["left_out"].splitlines()]


class JournalSeries:
    """The same of the members that a running sweep has finished."""

    def __init__(self, members: Mapping[int, Member]) -> None:
        self._members = members
        self._axes: dict[str, tuple[str, ...]] = {}
        self._scales: dict[str, Array] = {}
        self._unshared: set[str] = set()
        for member in members.values():
            self._include(member)

    def _include(self, member: Member) -> None:
        extents: dict[str, tuple[int, bool]] = {}
        for path, dataset in member.datasets.items():
            if dataset.is_series and dataset.values.size and dataset.axes[0] != path:
                self._axes[path[1:]] = dataset.axes
                extents |= {
                    axis: (extent, axis == dataset.axes[0])
                    for axis, extent in zip(dataset.axes, dataset.values.shape, strict=True)
                }
        for axis, (extent, is_clock) in extents.items():
            own = member.datasets[axis].values if axis in member.datasets else np.arange(extent)
            shorter, longer = sorted([self._scales.get(axis, own), own], key=len)
            self._scales[axis] = longer
            differs = np.abs(shorter - longer[: len(shorter)]) > 1e-13 * np.abs(shorter)
            if differs.any() or (len(shorter) < len(longer) and not is_clock):
                self._unshared.add(axis)

    def paths(self) -> list[str]:
        return sorted(path for path, axes in self._axes.items() if self._unshared.isdisjoint(axes))

    def array(self, path: str, numbers: xr.DataArray) -> xr.DataArray:
        scales: dict[Any, Array] = {
            axis.rpartition("/")[2]: self._scales[axis] for axis in self._axes[path]
        }
        values = np.full((numbers.size, *map(len, scales.values())), np.nan)
        for number, member in self._members.items():
            if dataset := member.datasets.get(f"/{path}"):
                values[number, : len(dataset.values)] = dataset.values
        coords = {**numbers.coords, **scales}
        return xr.DataArray(values[numbers.values], coords, [*numbers.dims, *scales])
