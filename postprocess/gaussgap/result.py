"""Opening a result file: one run, or a sweep of them."""

import math
import os
import tomllib
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np
import xarray as xr

from .arrays import Array, Stack, attributes, labelled, read, subgroups
from .errors import NotInResult, ResultError, not_among, reading
from .journals import Member, finished_members, journals_of
from .series import JournalSeries, Series, StoredSeries

FORMAT_VERSION = 2
_LEADING_COLUMNS = (
    "status",
    "seconds",
    "time",
    "w2.continuum",
    "w2.continuum_error",
    "w2.grid",
    "bound.upper",
    "posterior.upper",
)


class Result(Mapping[str, Any]):
    """`result["w2"]` is a group, as an xarray Dataset; `result["w2/grid"]` is a DataArray,
    and `result["w2.grid"]` its final value."""

    def __init__(self, top: h5py.Group, path: Path) -> None:
        self.path = path
        self.swept_keys: list[str] = []
        self._top = top
        self._groups: dict[str, xr.Dataset | None] = {}
        with reading(path):
            self.attrs = attributes(top)
            self.status = str(self.attrs["status"])
            self.version = str(top.file.attrs["gaussgap_version"])
            # A member that was refused before it began has no case of its own.
            self.case: dict[str, Any] = tomllib.loads(self.attrs.get("case", ""))
        self.title = str(self.case.get("title") or path.stem)

    @abstractmethod
    def _load(self, path: str) -> xr.Dataset | None:
        """None if there is no such group."""

    @abstractmethod
    def _paths(self) -> list[str]: ...

    @property
    @abstractmethod
    def columns(self) -> dict[str, Array]:
        """The summary, flat: one entry a member, in the order of `gaussgap show`."""

    @property
    @abstractmethod
    def summary(self) -> xr.Dataset:
        """The final values, named like `w2.grid`."""

    def _group(self, path: str) -> xr.Dataset | None:
        if path not in self._groups:
            with reading(self.path):
                self._groups[path] = self._load(path)
        return self._groups[path]

    def _find(self, path: str) -> xr.Dataset | xr.DataArray | None:
        path = path.strip("/")
        parent, _, name = path.rpartition("/")
        if not parent and "." in name and name in self.summary.variables:
            return self.summary[name]
        holder = self._group(parent or ".")
        if holder is not None and name in holder.variables:
            return holder[name]
        return self._group(path or ".")

    def __getitem__(self, path: str) -> Any:
        found = self._find(path)
        if found is not None:
            return found
        parent = path.strip("/").replace(".", "/").rpartition("/")[0]
        holder = self._group(parent) if parent else None
        known = self if holder is None else [f"{parent}/{name}" for name in holder.variables]
        raise not_among(path, known, str(self.path))

    def __contains__(self, path: object) -> bool:
        return isinstance(path, str) and self._find(path) is not None

    def __iter__(self) -> Iterator[str]:
        with reading(self.path):
            return iter(self._paths())

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def close(self) -> None:
        """Closes the file. Arrays that have not been loaded can then no longer be read."""
        if self._top:
            self._top.file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _in_reading_order(columns: Mapping[str, Array], keys: list[str]) -> dict[str, Array]:
    rest = sorted(name for name in columns if name != "reason")
    leading = [name for name in _LEADING_COLUMNS if name in rest]
    return {name: columns[name] for name in ["member", *keys, *leading, *rest, "reason"]}


def _read_columns(summary: h5py.Group, keys: list[str]) -> dict[str, Array]:
    return _in_reading_order({name: read(summary[name]) for name in summary}, keys)


class Run(Result):
    """A single run, or one member of a sweep."""

    def __init__(
        self, top: h5py.Group, path: Path, sweep: "Sweep | None" = None, number: int = 0
    ) -> None:
        super().__init__(top, path)
        self.number = number
        self.place = "" if sweep is None else f"/members/{number:06}"  # within the file
        self._sweep = sweep
        if sweep is not None:
            self.swept_keys = sweep.swept_keys
            self.title = f"{self.case.get('title') or sweep.title}, member {number}"

    def _load(self, path: str) -> xr.Dataset | None:
        if path not in self._top or not isinstance(self._top[path], h5py.Group):
            return None
        dataset = labelled(self._top[path])
        if path != "." and "coordinate" in dataset.dims and "coordinate_name" in self._top:
            names = read(self._top["coordinate_name"])
            return dataset.assign_coords(coordinate_name=("coordinate", names))
        return dataset

    def _paths(self) -> list[str]:
        return [path for path in subgroups(self._top) if path != "summary"]

    @cached_property
    def columns(self) -> dict[str, Array]:
        if self._sweep is not None:
            return {name: values[[self.number]] for name, values in self._sweep.columns.items()}
        with reading(self.path):
            return _read_columns(self._top["summary"], [])

    @cached_property
    def summary(self) -> xr.Dataset:
        return xr.Dataset({name: values[0] for name, values in self.columns.items()})

    def final(self, column: str) -> float:
        """A final value; NaN if the run has none of that name, or did not reach it."""
        if self.status == "partial" or column not in self.columns:
            return np.nan
        return float(self.columns[column][0])

    def coordinate_names(self, dimension: int) -> list[str]:
        if "coordinate_name" in self:
            return list(self["coordinate_name"].values)
        return [f"x{axis}" for axis in range(dimension)]

    def __repr__(self) -> str:
        return f"<gaussgap.Run {self.title!r}, {self.status}: {', '.join(self)}>"


class Sweep(Result):
    """Many runs. Its arrays have one leading dimension for each factor of the sweep."""

    def __init__(
        self, top: h5py.Group, path: Path, finished: Mapping[int, Member] | None = None
    ) -> None:
        """`finished` has the members of a run in progress, which the file does not have yet."""
        super().__init__(top, path)
        self._finished = finished
        with reading(path):
            factors = _factors(top)
            self.factors: list[list[str]] = [factor["keys"] for factor in factors]
            self.swept_keys = [key for keys in self.factors for key in keys]
            if finished is None:
                self._columns = _read_columns(top["summary"], self.swept_keys)
            else:
                self.status = "partial"
                self._columns = _in_reading_order(_columns_so_far(top, finished), self.swept_keys)
            self.size = len(self._columns["member"])
            self._summary = self._index_summary([factor["count"] for factor in factors])

    def _index_summary(self, shape: list[int]) -> xr.Dataset:
        dims: list[str] = []
        coords = {}
        samples = 0
        for axis, keys in enumerate(self.factors):
            samples += len(keys) > 1
            joint = "sample" if samples == 1 else f"sample{samples}"
            dims.append(joint if len(keys) > 1 else keys[0])
            along: Any = tuple(slice(None) if other == axis else 0 for other in range(len(shape)))
            for key in keys:
                coords[key] = (dims[-1], self._columns[key].reshape(shape)[along])
        variables = {
            name: (dims, values.reshape(shape))
            for name, values in self._columns.items()
            if name not in coords
        }
        return xr.Dataset(variables, coords)

    @property
    def columns(self) -> dict[str, Array]:
        return self._columns

    @property
    def summary(self) -> xr.Dataset:
        return self._summary

    @cached_property
    def _series(self) -> Series | None:
        with reading(self.path):
            if self._finished is not None:
                return JournalSeries(self._finished)
            return StoredSeries(self._top["series"]) if "series" in self._top else None

    @cached_property
    def series_paths(self) -> list[str]:
        """The series that all members have at the same times. One read gives each."""
        with reading(self.path):
            return [] if self._series is None else self._series.paths()

    @cached_property
    def _has_members(self) -> bool:
        with reading(self.path):
            return self._finished is None and len(self._top.get("members", ())) > 0

    @cached_property
    def _members(self) -> h5py.Group:
        if self._has_members:
            return self._top["members"]
        if self.case.get("sweep", {}).get("keep_members") is False:
            raise NotInResult(
                f"{self.path} has only its summary and the series that its members share, "
                "since its case says `keep_members = false`"
            )
        raise NotInResult(
            f"{self.path} does not hold its members yet, since the sweep is running or was "
            f"stopped. Once no job runs, `gaussgap merge {self.path}` writes them into it."
        )

    def _stacked(self, path: str) -> xr.DataArray:
        assert self._series is not None
        with reading(self.path):
            return self._series.array(path, self.summary["member"]).rename(path.rpartition("/")[2])

    def _stacked_group(self, path: str) -> xr.Dataset | None:
        inside = [each for each in self.series_paths if (each.rpartition("/")[0] or ".") == path]
        return (
            xr.Dataset({each.name: each for each in map(self._stacked, inside)}) if inside else None
        )

    def _find(self, path: str) -> xr.Dataset | xr.DataArray | None:
        name = path.strip("/").removeprefix("series/")
        if name in self.series_paths:
            return self._stacked(name)
        if name != path.strip("/"):
            return self._stacked_group(name)
        return super()._find(path)

    def __getitem__(self, path: str) -> Any:
        if not self._has_members and path not in self:
            left_out = self._series.left_out() if isinstance(self._series, StoredSeries) else []
            if path.strip("/") in left_out:
                raise NotInResult(
                    f"{self.path} has no {path!r}: its members do not share their times or sizes"
                )
        return super().__getitem__(path)

    def _load(self, path: str) -> xr.Dataset | None:
        if path == "summary":
            return self.summary
        if path.partition("/")[0] == "summary":
            return None
        if self._series is not None and not self._has_members:
            return self._stacked_group(path)
        stack = Stack(self._members, path, self.summary["member"])
        return stack.dataset() if stack.found else None

    def _paths(self) -> list[str]:
        return self._member_paths

    @cached_property
    def _member_paths(self) -> list[str]:
        if self._series is not None and not self._has_members:
            return sorted({path.rpartition("/")[0] for path in self.series_paths} - {""})
        members = self._members
        return sorted({path for name in members for path in subgroups(members[name])})

    def member(self, number: int) -> Run:
        if not 0 <= number < self.size:
            raise NotInResult(f"{self.path} has the members 0 to {self.size - 1}, not {number}")
        if self._columns["status"][number] == "pending":
            raise NotInResult(f"member {number} of {self.path} has not been run yet")
        with reading(self.path):
            return Run(self._members[f"{number:06}"], self.path, self, number)

    def matching(self, where: Mapping[str, object]) -> Array:
        """Which members have these values of swept keys. Numbers need agree only to six digits."""
        chosen = np.ones(self.size, bool)
        for key, wanted in where.items():
            if key not in self.swept_keys:
                raise not_among(key, self.swept_keys, "the sweep")
            chosen &= _equal_to(self._columns[key], wanted)
            if not chosen.any():
                levels = list(dict.fromkeys(self._columns[key]))
                shown = ", ".join(map(str, levels[:12])) + (", ..." if len(levels) > 12 else "")
                raise NotInResult(f"no member is left with {key} = {wanted}; it takes {shown}")
        return chosen

    def __repr__(self) -> str:
        keys = ", ".join(self.swept_keys)
        return f"<gaussgap.Sweep {self.title!r}, {self.status}: {self.size} members over {keys}>"


def _equal_to(column: Array, wanted: object) -> Array:
    if column.dtype == object:
        return np.asarray(column == str(wanted))
    try:
        number = float(str(wanted))
    except ValueError:
        return np.zeros(len(column), bool)
    exact = np.asarray(column == number)
    return exact if exact.any() else np.isclose(column, number, rtol=1e-5, atol=0)


def _factors(top: h5py.Group) -> list[dict[str, Any]]:
    holder = top["summary" if "summary" in top else "design"]
    return list(tomllib.loads(f"factors = {attributes(holder)['factors']}")["factors"])


def _columns_so_far(top: h5py.Group, finished: Mapping[int, Member]) -> dict[str, Array]:
    factors = _factors(top)
    shape = [factor["count"] for factor in factors]
    size = math.prod(shape)
    levels = np.unravel_index(np.arange(size), shape)
    swept = {
        key: read(top["summary"][key]) if "summary" in top else read(top["design"][key])[level]
        for factor, level in zip(factors, levels, strict=True)
        for key in factor["keys"]
    }
    columns: dict[str, Array] = {
        "member": np.arange(size),
        "status": np.full(size, "pending", object),
        "reason": np.full(size, "", object),
        "reused": np.zeros(size, int),
    }
    for number, member in finished.items():
        for name, value in member.row().items():
            if name not in columns:
                is_text = isinstance(value, str)
                columns[name] = np.full(size, "", object) if is_text else np.full(size, np.nan)
            columns[name][number] = value
    return columns | swept


def _members_beyond(file: h5py.File, path: Path) -> dict[int, Member] | None:
    """The finished members of a sweep, if its work directory has some that the file lacks."""
    if file.attrs["status"] == "complete" or ("summary" not in file and "design" not in file):
        return None
    if "summary" not in file:
        return finished_members(path) or None
    written = path.stat().st_mtime_ns
    if not _factors(file) or all(log.stat().st_mtime_ns < written for log in journals_of(path)):
        return None
    finished, stored = finished_members(path), read(file["summary/status"])
    differ = (member.attributes[""]["status"] != stored[n] for n, member in finished.items())
    return finished if any(differ) else None


def _open_hdf5(path: Path) -> h5py.File:
    if not path.is_file():
        raise ResultError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    try:
        try:
            return h5py.File(path, "r")
        except OSError as error:
            if "lock" not in str(error):
                raise
            # Not at first: HDF5 would then refuse the same file to this process's other readers.
            return h5py.File(path, "r", locking=False)
    except OSError as error:
        if error.errno:
            raise ResultError(f"cannot open {path}: {os.strerror(error.errno)}") from error
        if not h5py.is_hdf5(path):
            raise ResultError(f"{path} is not a result of gaussgap run: it is not HDF5") from error
        raise ResultError(f"{path} is truncated or damaged: {error}") from error


def _check_header(file: h5py.File, path: Path) -> None:
    version = file.attrs.get("format_version")
    ours = isinstance(version, np.integer) and "gaussgap_version" in file.attrs
    if ours and version > FORMAT_VERSION:
        raise ResultError(
            f"{path} has format version {version}; this package reads up to {FORMAT_VERSION}. "
            "Install the package of the gaussgap that wrote it."
        )
    if not ours or "case" not in file.attrs or "status" not in file.attrs:
        raise ResultError(f"{path} is an HDF5 file, but not a result of gaussgap run")


def _require_data(file: h5py.File, path: Path) -> None:
    if file.attrs["status"] != "partial":
        return
    if "summary" not in file or (not _factors(file) and "time" not in file):
        raise ResultError(
            f"{path} is partial and holds no data yet: its run is in progress, or was stopped or "
            f"killed. The same `gaussgap run` command resumes it; for a sweep, "
            f"`gaussgap merge {path}` writes the members that have finished."
        )


def open_result(path: str | os.PathLike[str]) -> Run | Sweep:
    """Opens a result file. Raises ResultError, with the cause, if it cannot be used."""
    path = Path(path)
    file = _open_hdf5(path)
    opened = os.fstat(file.id.get_vfd_handle())
    try:
        with reading(path):
            _check_header(file, path)
            try:
                finished = _members_beyond(file, path)
            except FileNotFoundError:
                finished = None
            # The sweep may have ended meanwhile, replaced the file and removed its logs.
            if not os.path.samestat(opened, path.stat()):
                file.close()
                return open_result(path)
            if finished is not None:
                return Sweep(file, path, finished)
            _require_data(file, path)
            return Sweep(file, path) if _factors(file) else Run(file, path)
    except ResultError:
        file.close()
        raise
