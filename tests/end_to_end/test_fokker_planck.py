"""[fokker_planck] through the command line: its keys, its datasets and its refusals."""

import re

import h5py
import numpy as np
import pytest
from conftest import ROOT, assert_same_datasets

EXAMPLES = ROOT / "inputs" / "fokker_planck"


def case(table, potential="x0^2/2", dimension=1, end=1, mean=1, variance=0.5, flow="false"):
    return f"""
        target = {{ kind = "formula", dimension = {dimension}, potential = "{potential}" }}
        start = {{ mean = {[mean] * dimension}, covariance = {variance} }}
        time = {{ end = {end}, record_every = {end / 4} }}
        gaussian_flow = {{ enabled = {flow} }}
        [fokker_planck]
        {table}
        """


def box(half_width, cells, boundary="open"):
    return (
        f'lower = {-half_width}\nupper = {half_width}\ncells = {cells}\nboundary = "{boundary}"\n'
    )


def test_an_empty_table_gets_the_off_grid_experiment_right(gaussgap):
    result = gaussgap.run(EXAMPLES / "off_grid.toml")
    flow, time = result["fokker_planck"], result["time"][()]
    np.testing.assert_allclose(flow["mean"][:, 0], -8 + 11 * np.exp(-time / 2), atol=3e-3)
    spread = np.sqrt(flow["covariance"][:, 0, 0])
    np.testing.assert_allclose(spread, np.sqrt(2 - np.exp(-time)), atol=1e-2)
    assert 0 < flow.attrs["grid_error"] < 1e-2
    assert flow["kl_to_target"][-1] == pytest.approx(121 * np.exp(-10) / 2, rel=0.02)


def drift_case(drift, diffusion):
    return f"""
        target = {{ kind = "drift", dimension = 2, drift = {drift}, diffusion = {diffusion} }}
        start = {{ mean = [1, 0], covariance = 0.1 }}
        time = {{ end = 0.5, record_every = 0.5 }}
        fokker_planck = {{ steady_state = true }}
        """


def test_an_automatic_box_holds_the_steady_state_of_a_limit_cycle(gaussgap):
    # The rotation is along the contours of V = r^4/4 - 9 r^2/2, so the steady state is exp(-V).
    pull = "(9 - x0^2 - x1^2)"
    flow = gaussgap.run(drift_case([f"{pull}*x0 - x1", f"{pull}*x1 + x0"], 1))["fokker_planck"]
    squares = np.add.outer(flow["x0"][()] ** 2, flow["x1"][()] ** 2)
    expected = np.exp(-((squares - 9) ** 2) / 4)
    assert np.abs(flow["steady_state"] - expected / expected.sum()).sum() < 0.01


def test_an_automatic_box_holds_high_modes(gaussgap):
    flow = gaussgap.run(case("eigenvalues = 20"))["fokker_planck"]
    np.testing.assert_allclose(flow["eigenvalues"], np.arange(20), rtol=1e-3)
    assert flow["eigenvalue_box_error"][-1] < 1e-3


@pytest.mark.parametrize(
    ("potential", "half_width", "exact"),
    [("x0^2/2", 5.8, np.arange(14)), ("abs(x0)", 18, np.array([0, 0.25]))],
)
def test_modes_that_reach_the_walls_say_so(gaussgap, potential, half_width, exact):
    result = gaussgap.run(case(box(half_width, 2000) + f"eigenvalues = {len(exact)}", potential))
    flow = result["fokker_planck"]
    error = flow["eigenvalues"][-1] - exact[-1]
    assert 0.01 * exact[-1] < error < 2 * flow["eigenvalue_box_error"][-1] < 20 * error
    assert "reaches outside the open box" in result.attrs["report"]


def test_stiff_corners_do_not_change_the_spectrum(gaussgap):
    pull = "(4 - x0^2 - x1^2)"
    ring = drift_case([f"{pull}*x0 - 3*x1", f"{pull}*x1 + 3*x0"], 1)
    ring += "gaussian_flow = { enabled = false }"

    def spectrum(half_width):
        table = f"lower={-half_width}, upper={half_width}, cells={10 * half_width}, eigenvalues=3"
        flow = gaussgap.run(ring, "--set", f"fokker_planck={{{table}}}")["fokker_planck"]
        return flow["eigenvalues"][()] + 1j * np.abs(flow["frequencies"])

    wide = spectrum(12)
    np.testing.assert_allclose(wide, spectrum(4), atol=1e-9)
    assert wide[1].imag == pytest.approx(3, rel=0.02)


def test_a_drift_that_escapes_has_no_steady_state(gaussgap):
    flow = gaussgap.run(drift_case(["0.1*x0 - x1", "x0 + 0.1*x1"], 1))["fokker_planck"]
    assert "steady_state" not in flow
    assert "does not hold the target" in flow.attrs["target_left_out"]


@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_an_automatic_grid_meets_its_tolerance_at_any_scale(gaussgap, scale):
    text = case(
        f'start = {{ potential = "2*(x0/{scale} - 5)^2" }}',
        potential="x0^2/2",
        end=2,
        variance=scale**2,
    )
    result = gaussgap.run(text, "--set", f"beta={scale**-2}")
    flow, decay = result["fokker_planck"], np.exp(-result["time"][()])
    np.testing.assert_allclose(flow["mean"][:, 0] / scale, 5 * decay, atol=1e-3)
    spread = np.sqrt(flow["covariance"][:, 0, 0]) / scale
    np.testing.assert_allclose(spread, np.sqrt(1 - 0.75 * decay**2), atol=1e-3)


def test_a_grid_that_cannot_be_chosen_is_said_so(gaussgap):
    message = gaussgap.refusal(case("grid_tolerance = 1e-9", dimension=2))
    assert "raise `grid_tolerance`, or give `cells`" in message


@pytest.mark.parametrize(
    ("flow", "whose"), [("false", "exact flow's"), ("true", "Gaussian flow's")]
)
def test_a_box_that_loses_mass_names_one_that_would_do(gaussgap, flow, whose):
    table = box(6, 200) + "start = { mean = [3], covariance = 0.2 }"
    text = case(table, potential="(x0 + 8)^2/4", end=10, flow=flow)
    message = gaussgap.refusal(text, ranks=2)
    assert "line 7: `fokker_planck.lower`" in message and whose in message
    ((lower, upper),) = re.findall(r"lower = (\[.*?\]), upper = (\[.*?\]) would do", message)
    result = gaussgap.run(
        text, "--set", f"fokker_planck.lower={lower}", "--set", f"fokker_planck.upper={upper}"
    )
    assert result["fokker_planck/mean"][-1, 0] == pytest.approx(-8 + 11 * np.exp(-5), abs=2e-3)


def test_what_speaks_of_a_target_outside_the_box_is_left_out(gaussgap):
    table = box(6, 60) + "steady_state = true\neigenvalues = 2"
    flow = gaussgap.run(case(table, potential="(x0 - 8)^2/4", end=0.01))["fokker_planck"]
    assert "does not hold the target" in flow.attrs["target_left_out"]
    assert not {"kl_to_target", "steady_state", "eigenvalues"} & flow.keys()


def test_the_absolute_value_settles_at_laplaces_law(gaussgap):
    flow = gaussgap.run(case(box(20, 2000), potential="abs(x0)", end=400))["fokker_planck"]
    assert flow["covariance"][-1, 0, 0] == pytest.approx(2, abs=1e-4)
    assert flow["kl_to_target"][-1] < 1e-18


def test_a_forced_drift_follows_its_closed_form(gaussgap):
    result = gaussgap.run("""
        target = { kind = "drift", dimension = 1, drift = ["sin(3*t) - x0"], diffusion = 0.5 }
        start = { mean = [0], covariance = 0.5 }
        time = { end = 3, record_every = 1 }
        fokker_planck = { lower = -5, upper = 5, cells = 400 }
        """)
    time = result["time"][()]
    mean = (np.sin(3 * time) - 3 * np.cos(3 * time) + 3 * np.exp(-time)) / 10
    np.testing.assert_allclose(result["fokker_planck/mean"][:, 0], mean, atol=1e-4)


def test_a_run_goes_on_from_a_saved_snapshot(gaussgap):
    walls = 'lower = -4\nupper = 4\nboundary = ["reflecting", "periodic"]\n'
    whole = gaussgap.run(case(walls + "cells = [21, 12]\nsave_every = 1", dimension=2, end=2))
    snapshots = whole["fokker_planck/mass"]
    np.save(gaussgap.folder / "half.npy", 7 * snapshots[1])
    for name in ("half.npy", f"{whole.filename}:/fokker_planck/mass[1]"):
        rest = gaussgap.run(case(walls + f'start = {{ file = "{name}" }}', dimension=2))
        assert np.abs(rest["fokker_planck/mass"][-1] - snapshots[-1]).sum() < 1e-9


@pytest.mark.parametrize("name", ["c.npy", "fortran.npy", "start.h5:/mass"])
def test_a_large_start_is_read_in_parts(gaussgap, name):
    def save(masses):
        np.save(gaussgap.folder / "c.npy", masses)
        np.save(gaussgap.folder / "fortran.npy", np.asfortranarray(masses))
        with h5py.File(gaussgap.folder / "start.h5", "w") as file:
            file["mass"] = masses

    masses = np.random.default_rng(1).random((700, 450)).astype(np.float32).astype(float)
    masses[:600] = 0
    masses[0, 0] = masses[300, 7] = 5
    save(masses)
    table = box(1, [700, 450], "reflecting") + f'start = {{ file = "{name}" }}'
    text = case(table, dimension=2, end=1e-6)
    found = gaussgap.run(text, ranks=3)["fokker_planck/mass"][0]
    np.testing.assert_allclose(found, masses / masses.sum(), 1e-13)

    masses[690, 3] = -1
    save(masses)
    assert "index [690, 3]: the mass is -1" in gaussgap.refusal(text)


def test_the_examples_have_their_known_rates(gaussgap):
    harmonic = gaussgap.run(EXAMPLES / "harmonic.toml")["fokker_planck"]
    np.testing.assert_allclose(harmonic["eigenvalues"], [0, 2, 4, 6], rtol=1e-3)
    assert harmonic["fisher_to_target"][0] == np.inf

    ring = gaussgap.run(EXAMPLES / "ring.toml", "--set", "fokker_planck.cells=64")["fokker_planck"]
    np.testing.assert_allclose(np.sort(ring["frequencies"]), [-1, 0, 1], atol=0.03)
    x, y = np.meshgrid(ring["x0"], ring["x1"], indexing="ij")
    density = ring["steady_state"][()] / (4 / 64) ** 2
    np.testing.assert_allclose(ring["steady_current"], [-y * density, x * density], atol=0.01)

    well = gaussgap.run(EXAMPLES / "tilted_double_well.toml")
    flow = well["fokker_planck"]
    offset = flow["mean"][:, 0] - flow["steady_state"][()] @ flow["x0"][()]
    rate = np.log(offset[1] / offset[11]) / well["time"][10]
    assert rate == pytest.approx(flow["spectral_gap"][0], rel=1e-6)


def test_shift_and_invert_leaves_out_the_divergences(gaussgap):
    plain = gaussgap.run(case(box(7, 100)))["fokker_planck"]
    result = gaussgap.run(case(box(7, 100) + 'propagator = "shift-invert"', flow="true"))
    shifted = result["fokker_planck"]
    assert "thesis" not in result
    assert np.abs(shifted["mass"][-1] - plain["mass"][-1]).sum() < 1e-9
    assert plain.keys() - shifted.keys() >= {"kl_to_target", "fisher_to_target"}


def test_ranks_and_checkpoints_change_nothing_beyond_rounding(gaussgap):
    table = box(7, [130, 90]) + "save_every = 0.25\ncurrents = true\neigenvalues = 2"
    text = case(table, potential="x0^2/2 + x1^4/8 + x0*x1/2", dimension=2, end=0.5)
    alone = gaussgap.run(text)["fokker_planck"]
    resumed = gaussgap.run_interrupted(text, ranks=(2, 3))["fokker_planck"]
    assert_same_datasets(resumed, alone, rtol=1e-10, atol=1e-13)


def test_a_checkpoint_within_an_implicit_step_changes_nothing(gaussgap):
    well = EXAMPLES / "tilted_double_well.toml"
    resumed = gaussgap.run_interrupted(well, ranks=(1, 2))["fokker_planck/mass"]
    np.testing.assert_allclose(resumed, gaussgap.run(well)["fokker_planck/mass"], 1e-9, 1e-15)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (case(box(1, 10, "reflecting"), potential="log(x0)"), "not finite at (-0.9)"),
        (case('boundary = "periodic"'), "give `lower` and `upper`"),
        (case(box(2, 10)), "would do"),
        (case(box(6, 10) + "start = { point = [7] }"), "outside the box"),
        (case(box(9, 9, "reflecting") + 'rates = "midpoint"', "x0^6"), "midpoint rates overflow"),
        (case(box(6, 10**6), dimension=3), "the limit is"),
        (case("", dimension=5), "at most 4 dimensions"),
    ],
)
def test_check_finds_bad_input(gaussgap, text, complaint):
    assert complaint in gaussgap("check", gaussgap.case(text), status=2).stderr


def test_a_grid_past_the_memory_is_refused(gaussgap):
    assert "memory" in gaussgap.refusal(case(box(6, 20000), dimension=3))
