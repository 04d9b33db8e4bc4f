"""gaussgap.open on the kept files of format version 1, and on files that it must refuse."""

import copy
import fcntl
import itertools
import random
import shutil

import gaussgap
import h5py
import numpy as np
import pytest
import xarray as xr
from kept_results import RUN, SWEEP, command, edited


def stored(top):
    found = {}
    top.visititems(lambda path, item: found.update({path: item}))
    return {
        path: item.asstr()[()] if item.dtype == object else item[()]
        for path, item in found.items()
        if isinstance(item, h5py.Dataset) and path != "single"
    }


def assert_holds_everything(run, top):
    for path, values in stored(top).items():
        np.testing.assert_array_equal(run[path].values.ravel(), values.ravel(), path)


def test_a_version_1_run_opens_whole():
    with gaussgap.open(RUN) as run, h5py.File(RUN) as file:
        assert {"w2", "bound", "thesis", "ula", "jko", "posterior/certified"} <= set(run)
        assert all(isinstance(group, xr.Dataset) for group in run.values())
        assert_holds_everything(run, file)
        assert run.case["time"]["end"] == 1


def test_a_version_1_sweep_opens_whole():
    with gaussgap.open(SWEEP) as sweep, h5py.File(SWEEP) as file:
        for name, values in stored(file["summary"]).items():
            np.testing.assert_array_equal(sweep.columns[name], values, name)
        for name, member in file["members"].items():
            assert_holds_everything(sweep.member(int(name)), member)
        assert all(group.load().sizes["beta"] == 2 for group in sweep.values())


def test_arrays_are_labelled():
    with gaussgap.open(RUN) as run:
        np.testing.assert_array_equal(run["gaussian_flow/mean"].sel(time=0), [1, -0.5])
        mass = run["fokker_planck/mass"].sel(mass_time=0.5)
        mean = run["fokker_planck/mean"].sel(time=0.5, coordinate=1)
        assert float((mass * mass.x1).sum()) == pytest.approx(float(mean), abs=1e-6)
        assert run["posterior/upper"].shape == ()
        assert run["w2.grid"] == run.summary["w2.grid"] == run["w2/grid"][-1]


def test_a_sweep_is_indexed_by_its_keys_and_a_failure_leaves_nan():
    with gaussgap.open(SWEEP) as sweep:
        series = sweep["w2/grid"]
        assert series.dims == ("target.parameters.c", "beta", "time")
        for number in range(sweep.size):
            member = sweep.member(number)
            place = {
                "beta": member.case["beta"],
                series.dims[0]: member.case["target"]["parameters"]["c"],
            }
            assert sweep.summary["status"].sel(place) == member.status
            own = member["w2/grid"].values
            padded = np.pad(own, (0, series.sizes["time"] - len(own)), constant_values=np.nan)
            np.testing.assert_array_equal(series.sel(place), padded)
        assert np.isnan(series[0, 0, -1]) and sweep.member(0).status == "failed"


def test_any_selection_of_a_lazy_array_equals_that_of_the_loaded_one():
    choose = random.Random(1).choice
    with gaussgap.open(SWEEP) as sweep:
        lazy = sweep["gaussian_flow/mean"]
        whole = lazy.copy().load()
        for _ in range(60):
            parts = (0, -1, slice(None), slice(1, None), slice(None, None, -2), [-1, 0])
            key = {dim: choose(parts) for dim in lazy.dims[:3]}
            xr.testing.assert_identical(lazy.isel(key), whole.isel(key))


@pytest.mark.parametrize(
    "operation",
    [
        lambda array: array.copy(),
        copy.deepcopy,
        lambda array: array.interp(time=[0.1, 0.7]),
        lambda array: array.sortby("time", ascending=False),
        lambda array: xr.align(array, array.isel(time=[0, 2]), join="outer")[1],
        lambda array: xr.align(array, array)[0],
        lambda array: array.reindex(time=[0, 9]),
        lambda array: xr.concat([array, array], "again"),
        lambda array: array.isel(time=xr.DataArray([0, 2], dims="point")),
        lambda array: array.transpose().shift(time=1).fillna(0),
    ],
)
def test_xarray_treats_lazy_arrays_and_groups_like_loaded_ones(operation):
    for path, name in itertools.product((RUN, SWEEP), ("gaussian_flow/mean", "w2")):
        with gaussgap.open(path) as lazy, gaussgap.open(path) as loaded:
            xr.testing.assert_identical(operation(lazy[name]), operation(loaded[name].load()))


def test_a_copy_can_be_changed_alone():
    with gaussgap.open(RUN) as run:
        changed = run["w2/grid"].copy()
        changed[-1] = 7
        assert (changed[-1], run["w2/grid"][-1]) == (7, run["w2.grid"])


def test_values_are_not_read_until_they_are_used():
    with gaussgap.open(RUN) as run, gaussgap.open(SWEEP) as sweep:
        arrays = run["fokker_planck/mass"], sweep["w2/grid"]
    for array in arrays:
        with pytest.raises(gaussgap.ResultError, match="closed"):
            array.load()


def test_a_misspelt_name_is_answered_with_the_nearest():
    with gaussgap.open(RUN) as run:
        assert run.get("nothing") is None
        with pytest.raises(KeyError, match="Did you mean 'w2/continuum'"):
            run["w2.continum"]


def spoil(kind, path):
    if kind == "folder":
        path.mkdir()
    elif kind in ("empty", "truncated"):
        path.write_bytes(RUN.read_bytes()[: 0 if kind == "empty" else 20000])
    elif kind == "text":
        path.write_text("[target]\n")
    elif kind == "foreign":
        with h5py.File(path, "w") as file:
            file.attrs["format_version"] = "3.1"
    elif kind == "later":
        with edited(RUN, path) as file:
            file.attrs["format_version"] = 3
    elif kind == "placeholder":
        with edited(RUN, path) as file:
            file.attrs["status"] = "partial"
            file.clear()
    elif kind == "gutted":
        with edited(RUN, path) as file:
            del file["summary"]


@pytest.mark.parametrize(
    ("kind", "message"),
    {
        "missing": "does not exist",
        "folder": "is not a file",
        "empty": "not HDF5",
        "text": "not HDF5",
        "truncated": "truncated",
        "foreign": "not a result of gaussgap",
        "later": "format version 3",
        "placeholder": "resumes it",
        "gutted": "damaged",
    }.items(),
)
def test_an_unusable_file_gets_one_clear_line(kind, message, tmp_path, capsys):
    spoil(kind, tmp_path / "bad.h5")
    for name in ("plot", "table", "report", "xdmf", "arviz"):
        assert command(name, tmp_path / "bad.h5") == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert message in line and "bad.h5" in line
    assert {path.name for path in tmp_path.iterdir()} <= {"bad.h5"}


def test_a_stopped_sweep_is_served_from_its_summary(tmp_path, capsys):
    stopped = tmp_path / "stopped.h5"
    with edited(SWEEP, stopped) as file:
        file["members"].clear()
        file.attrs["status"] = "partial"
        file["summary/status"][3] = "pending"
    assert command("report", stopped) == 0
    assert "is partial" in capsys.readouterr().err
    assert "1 failed and 1 is pending" in stopped.with_suffix(".html").read_text()
    assert command("plot", stopped, "--member", 1) == 2
    assert "gaussgap merge" in capsys.readouterr().err


def test_a_result_opens_while_another_process_locks_it(tmp_path):
    with open(shutil.copy(RUN, tmp_path), "rb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        with gaussgap.open(held.name) as run:
            assert run.status == "complete"


def test_a_result_is_never_overwritten(tmp_path, capsys):
    with edited(RUN, tmp_path / "kept.h5"):
        pass
    before = (tmp_path / "kept.h5").read_bytes()
    assert command("report", RUN, "-o", tmp_path / "kept.h5") == 2
    assert "will not be overwritten" in capsys.readouterr().err
    assert (tmp_path / "kept.h5").read_bytes() == before
