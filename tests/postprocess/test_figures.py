"""What the figures draw, read back from their artists."""

import io

import gaussgap
import numpy as np
import pytest
from gaussgap.figures import ANIMATION, KINDS
from kept_results import HOSTILE, RUN, SWEEP, command, edited, retitled
from PIL import Image


@pytest.fixture
def run():
    with gaussgap.open(RUN) as result:
        yield result


@pytest.fixture
def sweep():
    with gaussgap.open(SWEEP) as result:
        yield result


def lines_of(figure):
    return {line.get_label(): line for axes in figure.axes for line in axes.lines}


def legend_of(figure):
    return "\n".join(text.get_text() for text in figure.legends[0].texts)


def words_of(figure):
    return " ".join(text.get_text() for text in figure.texts).replace("\n", " ")


# A sweep of format 1 has no stacked series.
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in (ANIMATION, "series")])
def test_every_kind_is_labelled_and_fits_on_its_page(kind, run, sweep):
    figure = gaussgap.plot(sweep if KINDS[kind].of_sweep else run, kind)
    figure.canvas.draw()
    assert any(axes.get_xlabel() for axes in figure.axes)
    assert any(axes.get_ylabel() for axes in figure.axes) or kind == "intervals"
    assert not any("|" in axes.get_ylabel() for axes in figure.axes), "norms take \\Vert"
    inked = figure.get_tightbbox(figure.canvas.get_renderer())
    assert (inked.min > -0.01).all() and (inked.max < figure.get_size_inches() + 0.01).all()
    for legend in figure.legends:
        assert not any(legend.get_window_extent().overlaps(a.get_tightbbox()) for a in figure.axes)


def test_the_default_is_the_truth_with_its_error_under_the_bound(run):
    figure = gaussgap.plot(run, scale="linear")
    lines = lines_of(figure)
    np.testing.assert_array_equal(
        lines["bound from estimated integrals"].get_ydata(), run["bound/upper"]
    )
    np.testing.assert_array_equal(lines["computed $W_2$"].get_ydata(), run["w2/continuum"])
    band = figure.axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert band.max() == (run["w2/continuum"] + run["w2/continuum_error"]).max()


def test_a_bound_is_never_set_against_a_grid_value(tmp_path):
    with edited(RUN, tmp_path / "walled.h5") as file:
        del file["w2/continuum"], file["w2/continuum_error"]
    with gaussgap.open(tmp_path / "walled.h5") as run:
        for kind in ("distance", "thesis"):
            labels = lines_of(gaussgap.plot(run, kind))
            assert "$W_2$ on the grid" in labels
            assert not any("bound" in label for label in labels)


def test_a_conjecture_is_marked_exactly_where_it_is_below_the_truth(tmp_path):
    with edited(RUN, tmp_path / "low.h5") as file:
        file["thesis/u1"][:] = [1, 1, 1e-3, 1, 1e-3]
        file["thesis/u2"][:] = file["thesis/u3"][:] = 1
        file["w2/continuum_error"][:] = 0
    with gaussgap.open(tmp_path / "low.h5") as run:
        lines = gaussgap.plot(run, "thesis").axes[0].lines
    (crosses,) = (line for line in lines if line.get_marker() == "x")
    np.testing.assert_array_equal(crosses.get_xdata(), [0.5, 1])


def test_an_overflowing_bound_does_not_flatten_the_truth(tmp_path):
    with edited(RUN, tmp_path / "huge.h5") as file:
        file["bound/upper"][:] = [0, 1, 1e80, 1e300, np.inf]
    with gaussgap.open(tmp_path / "huge.h5") as run:
        figure = gaussgap.plot(run)
    figure.canvas.draw()
    assert figure.axes[0].get_yscale() == "log" and figure.axes[0].get_ylim()[1] < 1e5
    assert "(above the axis from t = 0.5, overflows at t = 1)" in legend_of(figure)


@pytest.mark.parametrize(
    ("values", "ending"),
    [
        ([1, 1, 1, 1, 1], ""),
        ([1, np.nan, 1, np.nan, 1], ""),
        ([1, 1, np.inf, np.inf, np.inf], " (first infinite at t = 0.5)"),
        (
            [1, 1e300, np.inf, np.inf, np.inf],
            " (above the axis from t = 0.25, overflows at t = 0.5)",
        ),
        ([1, 1, 1e20, 1e30, 1e40], " (above the axis from t = 0.5, ends at 1e+40)"),
        ([1, 1, 1e20, 1, 1], " (peaks above the axis at 1e+20)"),
        ([1, np.inf, 1, 1, 1], " (infinite at t = 0.25)"),
        ([1, 1, 1, 1e-30, 1e-40], " (below the axis from t = 0.75, ends at 1e-40)"),
        ([1, 1, 1, 0, 0], " (zero from t = 0.75)"),
        ([0, 0, 0, 0, 0], " (zero throughout)"),
        ([1, 1, np.nan, np.nan, np.nan], " (NaN after t = 0.25)"),
        ([1, np.nan, np.nan, 1, np.nan], " (not measured after t = 0.75)"),
    ],
)
def test_a_curve_that_ends_early_says_why_in_the_legend(values, ending, tmp_path):
    with edited(RUN, tmp_path / "ends.h5") as file:
        file["thesis/u1"][:] = 1
        file["thesis/u3"][:] = values
    with gaussgap.open(tmp_path / "ends.h5") as run:
        assert f"conjecture $u^3${ending}" in legend_of(
            gaussgap.plot(run, "thesis", scale="log")
        ).split("\n")


def test_a_curve_without_a_legend_entry_says_why_beside_its_end(tmp_path):
    with edited(RUN, tmp_path / "ends.h5") as file:
        file["thesis/velocity"][:] = [1, 2, 3, np.nan, np.nan]
    with gaussgap.open(tmp_path / "ends.h5") as run:
        panel = gaussgap.plot(run, "coefficients").axes[1]
        assert not gaussgap.plot(run, "coefficients", until=0.3).axes[1].texts
    (remark,) = panel.texts
    assert remark.get_text() == "NaN after t = 0.5"
    np.testing.assert_allclose(
        panel.transAxes.transform(remark.xy), panel.transData.transform((0.5, 3))
    )


def test_a_line_over_a_sweep_says_why_it_ends_early(tmp_path):
    with edited(SWEEP, tmp_path / "ends.h5") as file:
        file["summary/w2.grid"][:] = [1, np.inf, 2, np.nan]
        file["summary/status"][:] = ["complete"] * 3 + ["failed"]
    with gaussgap.open(tmp_path / "ends.h5") as sweep:
        legend = legend_of(gaussgap.plot(sweep, "lines", x="beta", y=["w2.grid"]))
    assert "(first infinite at beta = 2)" in legend
    assert "c = 0.4 (members failed after beta = 0.5)" in legend


@pytest.mark.parametrize("axes", [[0, 1], [1, 0]])
def test_both_densities_lie_where_their_means_say(axes, run):
    figure = gaussgap.plot(run, "densities", time=0.5, axes=axes)
    for panel, flow in zip(figure.axes, ("gaussian_flow", "fokker_planck"), strict=False):
        density = np.asarray(panel.images[0].get_array())
        left, right, bottom, top = panel.images[0].get_extent()
        x = np.linspace(left, right, 2 * density.shape[1] + 1)[1::2]
        y = np.linspace(bottom, top, 2 * density.shape[0] + 1)[1::2]
        masses = density * (x[1] - x[0]) * (y[1] - y[0])
        mean = [masses.sum(0) @ x, masses.sum(1) @ y]
        np.testing.assert_allclose(mean, run[f"{flow}/mean"].sel(time=0.5)[axes], atol=1e-5)


def test_the_marginal_of_the_target_is_that_of_the_steady_state(run):
    target = gaussgap.plot(run, "potential", axes=[1]).axes[1].lines[0]
    steady = run["fokker_planck/steady_state"].sum("x0")
    np.testing.assert_allclose(target.get_ydata() * (9 / 24), steady, atol=1e-6)


def test_the_kernel_of_a_constant_rate_is_an_exponential(tmp_path):
    with edited(RUN, tmp_path / "constant.h5") as file:
        file["thesis/c1"][:] = 2
    with gaussgap.open(tmp_path / "constant.h5") as run:
        from_start = gaussgap.plot(run, "kernel").axes[0].images[0].get_array()[0]
    np.testing.assert_allclose(from_start, np.exp(-2 * np.linspace(0, 1, len(from_start))))


def test_a_heat_map_puts_each_member_in_its_cell(sweep):
    panel = gaussgap.plot(sweep, "heatmap", x="beta", y=["w2.grid"]).axes[0]
    cells = panel.images[0].get_array().filled(np.nan)
    np.testing.assert_array_equal(cells, sweep.summary["w2.grid"])
    assert panel.lines[0].get_label() == "failed"
    assert panel.lines[0].get_xydata().tolist() == [[0, 0]]


def test_where_chooses_one_line(sweep):
    where = {"target.parameters.c": 0.4}
    (line,) = gaussgap.plot(sweep, "lines", y=["w2.grid"], where=where).axes[0].lines
    np.testing.assert_array_equal(line.get_ydata(), sweep.summary["w2.grid"].sel(where))


def test_a_failed_member_is_drawn_as_far_as_it_got(sweep):
    failed = sweep.member(0)
    for kind in ("distance", "densities", "thesis"):
        if kind in gaussgap.figures.kinds_for(failed):
            assert "This run failed" in words_of(gaussgap.plot(failed, kind))
    assert "This run failed" in words_of(gaussgap.plot(failed))


def test_a_title_is_not_read_as_mathematics(tmp_path):
    title = HOSTILE.replace("$ &", "$ & $x^2$")
    assert command("plot", retitled(RUN, tmp_path, title), "-o", tmp_path / "title.svg") == 0
    with gaussgap.open(tmp_path / "retitled.h5") as run:
        shown = gaussgap.plot(run).texts[0].get_text()
    assert shown == title.replace("$", r"\$")


def test_the_animation_has_one_frame_a_snapshot(tmp_path):
    assert command("plot", RUN, "-o", tmp_path / "flow.gif") == 0
    assert Image.open(io.BytesIO((tmp_path / "flow.gif").read_bytes())).n_frames == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((SWEEP, "--kind", "densities"), "--member"),
        ((SWEEP, "--member", 4), "members 0 to 3"),
        ((SWEEP, "--member", 1, "--kind", "intervals"), "needs [posterior]"),
        ((SWEEP, "--y", "w2.gird"), "Did you mean 'w2.grid'"),
        ((SWEEP, "--y", "status"), "holds text"),
        ((SWEEP, "--where", "beta=3"), "it takes 0.5, 2.0"),
        ((SWEEP, "--kind", "heatmap", "--where", "beta=2"), "two different keys"),
        ((RUN, "--kind", "lines"), "need a whole sweep"),
        ((RUN, "--kind", "densities", "--axes", 0, 2), "from 0 to 1"),
        ((RUN, "--until", -1), "positive"),
        ((RUN, "--kind", "animation"), ".gif"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(words, message, tmp_path, capsys):
    assert command("plot", *words, "-o", tmp_path / "figure.png") == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "figure.png").exists()
