"""The Python package, and other readers, on what the program writes today."""

import csv
import io
import re
import subprocess
import sys

import gaussgap as package
import h5py
import numpy as np
import pytest
import xarray as xr
from conftest import PROGRAM, ROOT, datasets_of
from gaussgap.cli import main
from gaussgap.figures import kinds_for
from gaussgap.printed import TABLE_5_4
from quartic_well import quartic_well

KEPT = {name: ROOT / "tests/reference" / f"format1_{name}.h5" for name in ("run", "sweep")}
WELL = quartic_well(end=1.0) + "record_every = 0.25\n"


def opened(gaussgap, case, *arguments, status=0):
    with gaussgap.run(case, *arguments, status=status) as file:
        return package.open(file.filename)


def rerun(gaussgap, name):
    with h5py.File(KEPT[name]) as file:
        return gaussgap.run(file.attrs["case"], status=int(name == "sweep"))


@pytest.mark.parametrize("name", KEPT)
def test_show_opens_a_version_1_result_whole(gaussgap, name):
    rows = list(csv.DictReader(io.StringIO(gaussgap("show", KEPT[name], "--csv").stdout)))
    with package.open(KEPT[name]) as result:
        assert list(rows[0]) == list(result.columns)
        for column, values in result.columns.items():
            shown = np.array([row[column] for row in rows]).astype(values.dtype)
            np.testing.assert_array_equal(shown, values, column)


@pytest.mark.parametrize("name", KEPT)
def test_every_group_opens_directly_in_xarray_and_h5dump(gaussgap, name):
    with rerun(gaussgap, name) as file, h5py.File(KEPT[name]) as kept:
        datasets = datasets_of(file)
        assert datasets_of(kept).keys() <= datasets.keys()
        for group in {dataset.parent.name for dataset in datasets.values()}:
            if not re.match("/members/00000[123]", group):
                with xr.open_dataset(file.filename, group=group, engine="h5netcdf") as direct:
                    for key, variable in direct.variables.items():
                        assert variable.values.shape == file[group][key].shape
        dump = subprocess.run(["h5dump", file.filename], capture_output=True, text=True)
        assert (dump.returncode, dump.stderr) == (0, "")
        assert len(re.findall(r'^ *DATASET "[^/"]+" \{', dump.stdout, re.M)) == len(datasets)


def test_members_on_different_grids_and_clocks_keep_their_own(gaussgap):
    sweep = opened(
        gaussgap,
        WELL
        + """
        [fokker_planck]
        lower = -6.0
        upper = 6.0
        [sweep]
        "fokker_planck.cells" = [60, 40]
        "time.record_every" = [0.5, 0.2]
        "fokker_planck.boundary" = ["open", "reflecting"]
        """,
    )
    mass, mean = sweep["fokker_planck/mass"], sweep["fokker_planck/mean"]
    assert mass.dims[3:] == ("mass_time", "x0_index") and mean.dims[3] == "time_index"
    final = mean.where(mean.time == 1).sum(["time_index", "coordinate"])
    np.testing.assert_allclose((mass * mass.x0).sum("x0_index")[..., -1], final, atol=1e-6)
    walled = {"fokker_planck.cells": 40, "fokker_planck.boundary": "reflecting"}
    np.testing.assert_array_equal(sweep.summary["member"].sel(walled), [5, 7])
    assert main(["report", str(sweep.path)]) == 0


def test_sobol_points_share_one_dimension_and_are_scattered(gaussgap):
    sweep = opened(
        gaussgap,
        WELL
        + """
        [sweep.sobol]
        count = 16
        "target.parameters.c" = { from = 0.1, to = 1.0 }
        "beta" = { from = 0.5, to = 2.0 }
        """,
    )
    bound = sweep["bound.upper"]
    assert bound.dims == bound["beta"].dims == ("sample",)
    (points,) = package.plot(sweep, x="beta").axes[0].lines
    assert points.get_linestyle() == "None"
    np.testing.assert_array_equal(points.get_xydata().T, [bound["beta"], bound])
    np.testing.assert_array_equal(
        package.plot(sweep, "heatmap").axes[0].collections[0].get_array(), bound
    )


def test_a_regression_is_drawn_under_its_column_names(gaussgap):
    (gaussgap.folder / "rows.csv").write_text("y,x\n0,1\n1,2\n0,0\n1,1\n")
    run = opened(
        gaussgap,
        """
        [target]
        kind = "logistic"
        data = "rows.csv"
        response = "y"
        predictors = ["-x/2"]
        prior_sd = 1.0
        [posterior]
        """,
    )
    assert kinds_for(run) == ["intervals"]
    panel = package.plot(run).axes[0]
    assert [label.get_text() for label in panel.get_yticklabels()] == ["intercept", "-x/2"]
    np.testing.assert_array_equal(panel.lines[0].get_xdata(), run["posterior/mean"])
    assert main(["table", str(run.path), "-o", str(gaussgap.folder / "table.csv")]) == 0
    assert "\n'-x/2," in (gaussgap.folder / "table.csv").read_text()


@pytest.mark.parametrize(
    ("arguments", "status", "opening"),
    [
        (("--wall-time", "0"), 3, "The run was stopped early"),
        (("--set", "target.parameters.c=-1"), 1, "The run failed: "),
    ],
)
def test_an_unfinished_run_is_reported_as_such(gaussgap, arguments, status, opening):
    run = opened(gaussgap, WELL, *arguments, status=status)
    assert main(["report", str(run.path)]) == 0
    assert f">{opening}" in run.path.with_suffix(".html").read_text()


def legend_of(figure):
    return [text.get_text() for text in figure.legends[0].texts]


def test_the_curves_of_a_stopped_run_say_so(gaussgap):
    run = opened(gaussgap, WELL, "--wall-time", "0", status=3)
    (entry,) = legend_of(package.plot(run, "moments"))
    assert entry == f"Gaussian flow (the run stopped after t = {float(run['time'][-1]):.4g})"


def test_only_the_curve_of_a_failed_method_names_it(gaussgap):
    small_box = "[fokker_planck]\nlower = -3.0\nupper = 6.0\ncells = 100\n"
    run = opened(gaussgap, WELL.replace("c*x0^4", "5*x0") + small_box, status=2)
    exact, gaussian = legend_of(package.plot(run, "moments"))
    assert exact.startswith("exact flow (fokker_planck failed after t = ")
    assert gaussian == "Gaussian flow"


def test_the_quick_start_shows_the_bracket_around_the_truth(gaussgap):
    figure = package.plot(opened(gaussgap, ROOT / "inputs/quickstart.toml"))
    assert "proved bracket" in legend_of(figure)
    close_up = figure.axes[1]
    lower, upper, truth = (line.get_ydata() for line in close_up.lines)
    assert (lower < truth).all() and (truth < upper).all()
    assert np.median(upper - lower) > np.ptp(close_up.get_ylim()) / 3


def test_one_command_reproduces_a_thesis_case_walled_and_open(gaussgap):
    # The script finds the cases beside itself. This one is recorded and measured seldom.
    tree = gaussgap.folder / "tree"
    for folder in ("jobs", "inputs/thesis"):
        (tree / folder).mkdir(parents=True)
    for path in ("jobs/thesis.sh", "postprocess"):
        (tree / path).symlink_to(ROOT / path)
    case = (ROOT / "inputs/thesis/generic.toml").read_text()
    (tree / "inputs/thesis/generic.toml").write_text(re.sub(r"every = .*", "every = 30.0", case))
    script = [tree / "jobs/thesis.sh", gaussgap.folder, "generic"]
    environment = {**gaussgap.environment, "GAUSSGAP": str(PROGRAM), "PYTHON": sys.executable}
    subprocess.run(script, env=environment, check=True, capture_output=True)
    rows = {}
    for box in ("walled", "open"):
        folder = gaussgap.folder / box
        figures = sorted(path.stem for path in folder.glob("figure_*.pdf"))
        assert figures == ["figure_5_01", "figure_5_02", "figure_5_12a"]
        (rows[box],) = csv.DictReader(io.StringIO((folder / "table_5_4.csv").read_text()))
        assert float(rows[box]["printed.u1"]) == TABLE_5_4["Generic"][1]
    assert float(rows["walled"]["w2.grid"]) == pytest.approx(0.270155, abs=1e-4)
    assert "bound.upper" not in rows["walled"]
    assert 0.15 < float(rows["open"]["w2.continuum"]) < float(rows["open"]["bound.upper"]) < np.inf
