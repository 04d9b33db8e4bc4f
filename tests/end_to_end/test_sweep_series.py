"""Designs, the series that are stacked over a sweep's members, and the figures of them."""

import re

import gaussgap as package
import h5py
import numpy as np
import pytest
import xarray as xr
from conftest import assert_same_datasets
from gaussgap.cli import main
from scipy.stats import kstest, qmc
from test_sweep_growth import LINEAR, SMALL_BOX

UNIT_SQUARE = """
"start.mean[0]" = { from = 0, to = 1 }
"target.mean[0]" = { from = 0, to = 1 }
"""


def design(gaussgap, kind, **keys):
    """Its points, from the file that a sweep begins with."""
    settings = "".join(f"{name} = {value}\n" for name, value in keys.items())
    case = gaussgap.case(f"{LINEAR}[sweep.{kind}]\n{settings}{UNIT_SQUARE}")
    gaussgap("run", case, "-o", f"{case}.h5", "--shard", f"0/{keys['count']}")
    with h5py.File(f"{case}.h5") as result:
        return np.column_stack([result[f"design/{key}.mean[0]"] for key in ("start", "target")])


def test_a_scrambled_sobol_design_is_a_net_and_can_be_continued(gaussgap):
    points = design(gaussgap, "sobol", count=256, seed=3)
    for bits in range(9):
        boxes = np.floor(points * [2**bits, 2 ** (8 - bits)])
        assert len(np.unique(boxes, axis=0)) == 256
    assert kstest((256 * points[:, 0]) % 1, "uniform").pvalue > 1e-3
    np.testing.assert_array_equal(
        design(gaussgap, "sobol", count=6, seed=3, skip=250), points[250:]
    )
    assert not np.isin(design(gaussgap, "sobol", count=8, seed=4), points).any()
    plain = qmc.Sobol(2, scramble=False).fast_forward(1000).random(24)
    np.testing.assert_allclose(design(gaussgap, "sobol", count=24, skip=1000), plain, 1e-14)


def test_latin_and_random_designs_are_uniform_and_uncorrelated(gaussgap):
    latin = design(gaussgap, "latin", count=1000, seed=1)
    np.testing.assert_array_equal(np.sort(np.floor(1000 * latin.T)), [range(1000)] * 2)
    drawn = design(gaussgap, "random", count=1000, seed=1)
    assert all(kstest(axis, "uniform").pvalue > 1e-3 for axis in drawn.T)
    for points in (latin, drawn):
        correlations = np.corrcoef([*points.T, np.arange(1000)])
        assert np.abs(correlations - np.eye(3)).max() < 4 / np.sqrt(1000)
    np.testing.assert_array_equal(design(gaussgap, "random", count=10, seed=1), drawn[:10])


@pytest.mark.parametrize(
    ("sweep", "words"),
    [
        ("latin = { count = 1e12, beta = { from = 1, to = 2 } }", "from 1 to 1000000"),
        ("random = { count = 1e6, beta = { from = 1, to = 2 } }\ntime.end = [1, 2]", "the limit"),
        ('target.parameters.k = [1, 2]\nbeta = { from = "k", to = 9, count = 2 }', "is swept"),
    ],
)
def test_a_design_that_cannot_be_run_is_refused(gaussgap, sweep, words):
    assert words in gaussgap.refusal(f"{LINEAR}[sweep]\n{sweep}")


def test_formulas_follow_the_swept_values(gaussgap):
    result = gaussgap.run("""
    start = { mean = "n", covariance = "1/beta" }
    time.end = 1
    sweep = { "target.parameters.n" = [1, 2], beta = [1, 4] }
    [target]
    kind = "formula"
    dimension = "n + 1"
    potential = "k*sum(i, 0, d - 1, x[i]^2)/2"
    parameters = { n = 1, k = "beta" }
    """)
    summary = result["summary"]
    for member, n, beta in zip(
        result["members"].values(), summary["target.parameters.n"], summary["beta"], strict=True
    ):
        np.testing.assert_allclose(member["gaussian_flow/covariance"][0], np.eye(n + 1) / beta)
        np.testing.assert_allclose(member["gaussian_flow/mean"][-1], n * np.exp(-beta), 1e-4)
    assert "bound/upper" in result["series"] and "gaussian_flow/mean" not in result["series"]
    assert "/gaussian_flow/mean" in result["series"].attrs["left_out"].split()


def test_a_pilot_tries_every_level_and_tells_of_failures(gaussgap):
    case = gaussgap.case(SMALL_BOX + "sweep.start.covariance = [0.3, 0.4, 0.5]")
    printed = gaussgap("check", case, "--pilot", ranks=2).stdout.split("Pilot")[1]
    assert set(re.findall(r"beta = ([\d.]+)", printed)) == {"4", "0.1", "2", "0.15"}
    assert "4 of 8 in the sample failed" in printed
    assert "Estimated time" in printed and "Measured memory" in printed
    cut_short = gaussgap("check", gaussgap.case(LINEAR), "--pilot", "--pilot-time", "0").stdout
    assert "judging by its first" in cut_short
    assert not list(gaussgap.folder.glob("*.h5*")) + list(gaussgap.folder.glob("*.log"))


def test_series_are_stacked_where_the_members_share_their_times(gaussgap):
    result = gaussgap.run(LINEAR + "sweep = { time.end = [0.5, 1], target.parameters.k = [1, 2] }")
    time = result["series/time"][()]
    expected = 3 * np.exp(-np.outer([1, 2, 1, 2], time))
    expected[:2, time > 0.5] = np.nan
    np.testing.assert_allclose(result["series/gaussian_flow/mean"][..., 0], expected, 1e-5)
    assert result["series/bound/upper"].attrs["constants"] == "proved"
    group = xr.open_dataset(result.filename, group="series/bound", engine="h5netcdf")
    assert group["upper"].dims == ("member", "time")
    with package.open(result.filename) as sweep:
        one_read = sweep["gaussian_flow/mean"]
        xr.testing.assert_equal(one_read, sweep["gaussian_flow"]["mean"])
        np.testing.assert_allclose(one_read[:, 1, -1, 0], expected[1::2, -1], 1e-5)

    case = LINEAR + "sweep = { time.record_every = [0.5, 0.2], keep_members = false }"
    with package.open(gaussgap.run(case).filename) as sweep:
        assert np.isfinite(sweep["bound.upper"]).all()
        with pytest.raises(package.ResultError, match="do not share"):
            sweep["bound/upper"]


def test_several_ranks_write_the_rows_that_one_does(gaussgap):
    """With rows so long that a block holds only some."""
    case = """
    target = { kind = "gaussian", mean = [0, 0, 0, 0, 0, 0, 0, 0], covariance = 1 }
    start = { mean = 1, covariance = 0.5 }
    time = { end = 1, record_every = 2e-4 }
    bound.enabled = false
    sweep = { beta = [1, 2, 3, 4, 5, 6, 7], keep_members = false }
    """
    alone = gaussgap.run(case)
    assert alone["series/gaussian_flow/mean"].chunks[0] < 7
    assert_same_datasets(gaussgap.run(case, ranks=2), alone)


def test_python_reads_a_sweep_that_has_not_ended(gaussgap):
    command = ("run", gaussgap.case(SMALL_BOX), "-o", "out.h5")
    gaussgap(*command, "--shard", "0/2")
    gaussgap(*command, "--shard", "1/4", status=1)
    path = gaussgap.folder / "out.h5"
    with package.open(path) as sweep:
        assert list(sweep.columns["status"]) == ["complete", "failed", "complete", "pending"]
        running = sweep.summary, sweep["w2/grid"], sweep["bound"]
        with pytest.raises(package.ResultError, match="merge"):
            sweep.member(0)
    assert main(["plot", str(path)]) == 0
    gaussgap("merge", "out.h5", status=3)
    with package.open(path) as sweep:
        merged = sweep.summary, sweep["w2/grid"], sweep["series/bound"]
        for early, late in zip(running, merged, strict=True):
            xr.testing.assert_equal(early, late)
    gaussgap(*command, "--shard", "3/4", status=1)
    with package.open(path) as sweep:
        assert sweep.columns["status"][3] == "failed"


def test_figures_take_ratios_and_facets(gaussgap):
    case = """
    target = { kind = "formula", dimension = 1, potential = "x0^2/2 + x0^4/10" }
    start = { mean = [1], covariance = 0.5 }
    time = { end = 1, record_every = 0.25 }
    sweep = { beta = [1, 2, 3], "start.mean[0]" = [1, 2], start.covariance = [0.5, 1] }
    """
    ratio = "bound.upper/gaussian_flow.residual"
    with package.open(gaussgap.run(case).filename) as sweep:
        finals = (sweep["bound.upper"] / sweep["gaussian_flow.residual"]).values
        options = {"y": ratio, "facet": "start.covariance"}
        for k, axes in enumerate(package.plot(sweep, "lines", **options).axes):
            assert axes.get_title() == f"start.covariance = {[0.5, 1][k]}"
            np.testing.assert_allclose([line.get_ydata() for line in axes.lines], finals[..., k].T)
        maps = [axes.images[0] for axes in package.plot(sweep, "heatmap", **options).axes[:2]]
        np.testing.assert_allclose(maps[1].get_array(), finals[..., 1].T)
        assert maps[0].get_clim() == maps[1].get_clim() == (finals.min(), finals.max())
        mesh = package.plot(sweep, "series", **options).axes[1].collections[0]
        np.testing.assert_allclose(mesh.get_array().reshape(3, -1)[:, -1], finals[..., 1].max(1))
        with pytest.raises(package.ResultError, match="Did you mean 'bound"):
            package.plot(sweep, y="bound.uper/seconds")
