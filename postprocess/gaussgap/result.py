"""What every result offers, and the result of one run."""

import tomllib
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np
import xarray as xr

from .arrays import Array, attributes, labelled, read, subgroups
from .errors import not_among, reading
from .summary import stored_columns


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


class Run(Result):
    """A single run, or one member of a sweep."""

    def __init__(
        self, top: h5py.Group, path: Path, sweep: Result | None = None, number: int = 0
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
            return stored_columns(self._top["summary"], [])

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
