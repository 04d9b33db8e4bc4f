"""The columns of final values, from the file or from the members that have finished so far."""

import math
import tomllib
from collections.abc import Mapping
from typing import Any

import h5py
import numpy as np

from .arrays import Array, attributes, read
from .journals import Member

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


def _in_reading_order(columns: Mapping[str, Array], keys: list[str]) -> dict[str, Array]:
    rest = sorted(name for name in columns if name != "reason")
    leading = [name for name in _LEADING_COLUMNS if name in rest]
    return {name: columns[name] for name in ["member", *keys, *leading, *rest, "reason"]}


def stored_columns(summary: h5py.Group, keys: list[str]) -> dict[str, Array]:
    return _in_reading_order({name: read(summary[name]) for name in summary}, keys)


def factors_of(top: h5py.Group) -> list[dict[str, Any]]:
    holder = top["summary" if "summary" in top else "design"]
    return list(tomllib.loads(f"factors = {attributes(holder)['factors']}")["factors"])


def columns_so_far(top: h5py.Group, finished: Mapping[int, Member]) -> dict[str, Array]:
    factors = factors_of(top)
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
    return _in_reading_order(columns | swept, list(swept))
