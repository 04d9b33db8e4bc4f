"""Opening a result file, or saying why it cannot be used."""

import os
from pathlib import Path

import h5py
import numpy as np

from .arrays import read
from .errors import ResultError, reading
from .journals import Member, finished_members, journals_of
from .result import Run
from .summary import factors_of
from .sweep import Sweep

FORMAT_VERSION = 2


def _members_beyond(file: h5py.File, path: Path) -> dict[int, Member] | None:
    """The finished members of a sweep, if its work directory has some that the file lacks."""
    if file.attrs["status"] == "complete" or ("summary" not in file and "design" not in file):
        return None
    if "summary" not in file:
        return finished_members(path) or None
    written = path.stat().st_mtime_ns
    if not factors_of(file) or all(log.stat().st_mtime_ns < written for log in journals_of(path)):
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
    if "summary" not in file or (not factors_of(file) and "time" not in file):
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
            return Sweep(file, path) if factors_of(file) else Run(file, path)
    except ResultError:
        file.close()
        raise
