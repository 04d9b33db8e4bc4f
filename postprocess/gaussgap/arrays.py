"""HDF5 groups as xarray datasets that read values only when asked."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import h5py
import numpy as np
import xarray as xr
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from .errors import reading

Array = NDArray[Any]
Key = tuple[Any, ...]

# The result file stores one number along an axis of this name.
SINGLE = "single"
_TEXT_CHECKSUMS = "text_crc32"
_SCALE_ATTRIBUTES = {"CLASS", "NAME", "DIMENSION_LIST", "REFERENCE_LIST"}


class _OnDemand(BackendArray):
    def __init__(
        self, source: str, shape: tuple[int, ...], dtype: Any, fetch: Callable[[Key], Any]
    ) -> None:
        self.shape = shape
        self.dtype = np.dtype(dtype)
        self._source = source
        self._fetch = fetch

    def __getitem__(self, key: Any) -> Any:
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.BASIC, self._read
        )

    def _read(self, key: Key) -> Array:
        with reading(self._source):
            return np.asarray(self._fetch(key), dtype=self.dtype)


def _lazy(dims: Sequence[str], array: _OnDemand, attrs: Mapping[str, Any]) -> Any:
    # Without the outer wrapper, a copy of the array would try to copy the open file.
    wrappers: Any = indexing
    return dims, wrappers.CopyOnWriteArray(wrappers.LazilyIndexedArray(array)), attrs


def _checksums(item: h5py.HLObject) -> dict[str, int]:
    """HDF5 checks numbers as it reads them, but not texts. "." stands for a dataset's entries."""
    listed = item.attrs[_TEXT_CHECKSUMS].decode().split() if _TEXT_CHECKSUMS in item.attrs else []
    return {name: int(code, 16) for name, _, code in (entry.rpartition(":") for entry in listed)}


def _verify(content: bytes, checksum: int, what: str) -> None:
    if zlib.crc32(content) != checksum:
        raise OSError(f"the checksum of {what} does not match")


def attributes(item: h5py.HLObject) -> dict[str, Any]:
    hidden = {*_SCALE_ATTRIBUTES, _TEXT_CHECKSUMS}
    found = {name: item.attrs[name] for name in item.attrs if name not in hidden}
    for name, checksum in _checksums(item).items():
        if name != ".":
            _verify(found[name].encode(errors="surrogateescape"), checksum, f"the text `{name}`")
    return found


def read(dataset: h5py.Dataset, key: Key = ()) -> Any:
    if dataset.dtype != object:
        return dataset[key]
    if (checksum := _checksums(dataset).get(".")) is not None:
        _verify(b"".join(entry + b"\0" for entry in dataset[()]), checksum, "a column of text")
    return dataset.asstr(errors="replace")[key]


def _scale(dataset: h5py.Dataset, axis: int) -> h5py.Dataset:
    return dataset if h5py.h5ds.is_scale(dataset.id) else dataset.dims[axis][0]


def _dims(dataset: h5py.Dataset) -> tuple[str, ...]:
    # Asking for a scale's path instead would search the whole file.
    return tuple(_scale(dataset, axis).attrs["NAME"].decode() for axis in range(dataset.ndim))


def _without_single(dataset: xr.Dataset) -> xr.Dataset:
    return dataset.isel({SINGLE: 0}, drop=True) if SINGLE in dataset.dims else dataset


def subgroups(group: h5py.Group) -> list[str]:
    """The paths of all groups below this one."""
    paths = []
    for name in group:
        if group.get(name, getclass=True) is h5py.Group:
            paths += [name, *(f"{name}/{below}" for below in subgroups(group[name]))]
    return paths


def labelled(group: h5py.Group) -> xr.Dataset:
    """The datasets of one group, with the scales that they use, wherever those are."""
    source = group.file.filename
    variables, coords = {}, {}
    for name in group:
        dataset = group[name]
        if not isinstance(dataset, h5py.Dataset):
            continue
        dims = _dims(dataset)
        for axis, dim in enumerate(dims):
            if dim not in coords:
                scale = _scale(dataset, axis)
                coords[dim] = (dim, read(scale), attributes(scale))
        if dims != (name,):
            array = _OnDemand(source, dataset.shape, dataset.dtype, partial(read, dataset))
            variables[name] = _lazy(dims, array, attributes(dataset))
    return _without_single(xr.Dataset(variables, coords, attributes(group)))


def stacked(dataset: h5py.Dataset, numbers: xr.DataArray) -> xr.DataArray:
    """A dataset with one row a member, on the sweep's own dimensions."""
    members = numbers.values

    def fetch(key: Key) -> Array:
        chosen, inner = np.asarray(members[key[: members.ndim]]), key[members.ndim :]
        first, last = (chosen.min(), chosen.max()) if chosen.size else (0, 0)
        return np.asarray(dataset[(slice(first, last + 1), *inner)][chosen - first])

    own = _dims(dataset)[1:]
    coords: dict[Any, Any] = dict(numbers.coords)
    coords |= {dim: read(_scale(dataset, axis)) for axis, dim in enumerate(own, 1)}
    array = _OnDemand(dataset.file.filename, members.shape + dataset.shape[1:], float, fetch)
    variable = _lazy([*map(str, numbers.dims), *own], array, attributes(dataset))
    return xr.Dataset({"stacked": variable}, coords)["stacked"]


@dataclass
class _Axis:
    """One axis across the members of a sweep."""

    longest: Array
    shared: bool = True  # whether each member's scale is a beginning of the longest

    def include(self, values: Array) -> None:
        common = min(len(values), len(self.longest))
        self.shared = self.shared and np.array_equal(values[:common], self.longest[:common])
        if len(values) > common:
            self.longest = values


class Stack:
    """One group of every member of a sweep, on the sweep's own dimensions."""

    def __init__(self, members: h5py.Group, path: str, numbers: xr.DataArray) -> None:
        self._members = members
        self._path = path
        self._numbers = numbers
        self._dims: dict[str, tuple[str, ...]] = {}
        self._texts: set[str] = set()
        self._axes: dict[str, _Axis] = {}
        self.found = False
        for number in numbers.values.flat:
            group = self._group(number)
            if isinstance(group, h5py.Group):
                self.found = True
                self._survey(group)

    def _group(self, number: int) -> h5py.Group | None:
        if not self._members:
            raise ValueError("its members cannot be reached")
        path = f"{number:06}/{self._path}"
        # Unlike get(), this does not pass a damaged member off as an absent one.
        return self._members[path] if path in self._members else None  # noqa: SIM401

    def _survey(self, group: h5py.Group) -> None:
        seen: set[str] = set()
        for name in group:
            if name not in self._dims:
                item = group[name]
                self._dims[name] = _dims(item) if isinstance(item, h5py.Dataset) else ()
                if self._dims[name] and item.dtype == object:
                    self._texts.add(name)
            for axis, dim in enumerate(self._dims[name]):
                if dim not in seen:
                    seen.add(dim)
                    values = read(_scale(group[name], axis))
                    self._axes.setdefault(dim, _Axis(values)).include(values)

    def _dataset(self, name: str, group: h5py.Group) -> h5py.Dataset | None:
        return group[name] if name in group else None  # noqa: SIM401

    def _scale_of(self, dim: str, group: h5py.Group) -> h5py.Dataset | None:
        for name in group:
            if dim in self._dims[name]:
                return _scale(group[name], self._dims[name].index(dim))
        return None

    def _variable(
        self, dims: tuple[str, ...], find: Callable[[h5py.Group], Any], text: bool = False
    ) -> Any:
        numbers = self._numbers.values
        shape = tuple(len(self._axes[dim].longest) for dim in dims)
        dtype, absent = (object, "") if text else (float, np.nan)

        def fetch(key: Key) -> Array:
            chosen, inner = np.asarray(numbers[key[: numbers.ndim]]), key[numbers.ndim :]
            block = np.broadcast_to(0, shape)[inner].shape
            values: Any = np.full((*chosen.shape, *block), absent, dtype)
            for place, number in np.ndenumerate(chosen):
                group = self._group(number)
                dataset = None if group is None else find(group)
                if dataset is not None:
                    _copy_overlap(dataset, shape, inner, values[(*place, ...)])
            return np.asarray(values)

        names = [dim if self._axes[dim].shared else f"{dim}_index" for dim in dims]
        array = _OnDemand(self._members.file.filename, numbers.shape + shape, dtype, fetch)
        return _lazy([*map(str, self._numbers.dims), *names], array, {})

    def dataset(self) -> xr.Dataset:
        """Where members disagree about an axis, its scale varies with the member too."""
        variables = {
            name: self._variable(dims, partial(self._dataset, name), name in self._texts)
            for name, dims in self._dims.items()
            if dims not in ((), (name,))
        }
        coords: dict[Any, Any] = dict(self._numbers.coords)
        for dim, axis in self._axes.items():
            own = partial(self._scale_of, dim)
            coords[dim] = axis.longest if axis.shared else self._variable((dim,), own)
        return _without_single(xr.Dataset(variables, coords))


def _copy_overlap(dataset: h5py.Dataset, shape: tuple[int, ...], key: Key, into: Array) -> None:
    """Reads `key` of an array of `shape`, of which the dataset may hold only a corner."""
    source: list[int | slice] = []
    for part, padded, held in zip(key, shape, dataset.shape, strict=True):
        wanted = range(padded)[part]
        if isinstance(wanted, range):
            source.append(slice(wanted.start, min(wanted.stop, held), wanted.step))
        elif wanted < held:
            source.append(wanted)
        else:
            return
    values = np.asarray(read(dataset, tuple(source)))
    into[tuple(map(slice, values.shape))] = values
