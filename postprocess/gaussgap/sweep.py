"""The result of a sweep, whether it has ended or is still running."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr

from .arrays import Array, Stack, subgroups
from .errors import NotInResult, not_among, reading
from .journals import Member
from .result import Result, Run
from .series import JournalSeries, Series, StoredSeries
from .summary import columns_so_far, factors_of, stored_columns


class Sweep(Result):
    """Many runs. Its arrays have one leading dimension for each factor of the sweep."""

    def __init__(
        self, top: h5py.Group, path: Path, finished: Mapping[int, Member] | None = None
    ) -> None:
        """`finished` has the members of a run in progress, which the file does not have yet."""
        super().__init__(top, path)
        self._finished = finished
        with reading(path):
            factors = factors_of(top)
            self.factors: list[list[str]] = [factor["keys"] for factor in factors]
            self.swept_keys = [key for keys in self.factors for key in keys]
            if finished is None:
                self._columns = stored_columns(top["summary"], self.swept_keys)
            else:
                self.status = "partial"
                self._columns = columns_so_far(top, finished)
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
