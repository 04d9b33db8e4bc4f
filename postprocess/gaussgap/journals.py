"""The members that a running sweep has finished, from the logs in its work directory."""

import struct
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .arrays import Array

_Item = TypeVar("_Item")

# A frame is this header (checksum, format version, count), and so many doubles.
_HEADER = struct.Struct("=IIq")
_WORD = 8


class _Tape:
    """A frame's doubles: runs, each after its length. The program's `Tape` writes them."""

    def __init__(self, values: Array, version: int) -> None:
        self.version = version
        self._values = values
        self._position = 0

    def run(self) -> Array:
        start = self._position + 1
        self._position = start + int(self._values[self._position])
        return self._values[start : self._position]

    def number(self) -> float:
        return float(self.run()[0])

    def text(self) -> str:
        length = int(self.number())
        return self.run().tobytes()[:length].decode(errors="replace")

    def items(self, read: Callable[[], _Item]) -> list[_Item]:
        return [read() for _ in range(int(self.number()))]

    def named(self, read: Callable[[], _Item]) -> dict[str, _Item]:
        return {name: read() for name in self.items(self.text)}


def _tapes(path: Path) -> Iterator[_Tape]:
    """The sound frames of a log, which may be torn or damaged in between."""
    contents = memoryview(path.read_bytes())
    offset = 0
    while offset + _HEADER.size <= len(contents):
        checksum, version, count = _HEADER.unpack_from(contents, offset)
        end = offset + _HEADER.size + _WORD * count
        plausible = version > 0 and count >= 0 and end <= len(contents)
        if plausible and zlib.crc32(contents[offset + 4 : end]) == checksum:
            yield _Tape(np.frombuffer(contents, float, count, offset + _HEADER.size), version)
            offset = end
        else:
            offset += _WORD


@dataclass(frozen=True)
class Dataset:
    axes: tuple[str, ...]
    is_series: bool
    values: Array  # empty for texts and fields


@dataclass(frozen=True)
class Member:
    datasets: dict[str, Dataset]
    attributes: dict[str, dict[str, Any]]  # by path; the top's is empty

    def row(self) -> dict[str, Any]:
        """Its entries in the summary."""
        top = self.attributes[""]
        row = {
            name: top[name] for name in ("status", "reason", "seconds", "overrides") if name in top
        }
        row["reused"] = int("reused" in top)
        if "/summary" in self.attributes:
            return row | self.attributes["/summary"]
        if top["status"] == "failed" and "failed_methods" not in top:
            return row
        for path, dataset in self.datasets.items():
            is_own_clock = dataset.axes == (path,) and path != "/time"
            is_scalar = dataset.axes == ("/single",) or (
                dataset.is_series and len(dataset.axes) == 1
            )
            is_whole = dataset.values.size > 0 and "cut_short" not in self.attributes.get(path, {})
            if is_scalar and is_whole and not is_own_clock:
                row[path[1:].replace("/", ".")] = dataset.values[-1]
        return row


def _read_dataset(tape: _Tape) -> Dataset:
    axes, shape = tuple(tape.items(tape.text)), tape.run().astype(int)
    _whole_numbers, is_series, values = tape.number(), bool(tape.number()), tape.run()
    _texts = tape.items(tape.text)
    # A piece of a field has a box in three runs, and a place in two.
    tape.items(lambda: [tape.run() for _ in range(5)])
    return Dataset(axes, is_series, values.reshape(shape) if values.size else values)


def _read_member(tape: _Tape) -> Member:
    def attribute() -> Any:
        return tape.text() if tape.number() == 1 else tape.number()

    member = Member(
        tape.named(lambda: _read_dataset(tape)), tape.named(lambda: tape.named(attribute))
    )
    _headlines, _notes = tape.items(tape.text), tape.items(tape.text)
    return member


def _read_stamp(tape: _Tape) -> float:
    return tape.number() if tape.version > 1 else 0


def _stamp_of_case(directory: Path) -> float | None:
    for tape in _tapes(directory / "case.log"):
        _case, _options, _files = tape.text(), tape.text(), tape.text()
        _defaults_version = _read_stamp(tape)
        return _read_stamp(tape)
    return None


def journals_of(result: Path) -> list[Path]:
    target = result.resolve()
    return sorted(target.with_name(f"{target.name}.work").glob("members-*.log"))


def finished_members(result: Path) -> dict[int, Member]:
    """By their numbers. Raises FileNotFoundError if the run ends and removes its logs meanwhile."""
    members: dict[int, Member] = {}
    journals = journals_of(result)
    stamp = _stamp_of_case(journals[0].parent) if journals else None
    for journal in journals:
        for tape in _tapes(journal):
            number, _failed, member = int(tape.number()), tape.number(), _read_member(tape)
            earlier = members.get(number)
            if _read_stamp(tape) == stamp and (
                earlier is None or earlier.attributes[""]["status"] == "failed"
            ):
                members[number] = member
    return members
