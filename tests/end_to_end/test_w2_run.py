"""[w2], and the distances of the other methods."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from distance_cases import CORRELATED, NEAR, gaussian_pair, product

SMALL = """
[target]
kind = "formula"
dimension = 2
potential = "(x0^2 + x1^2)/2 + 0.05*(x0 + x1)^4"
[start]
mean = [1.0, 0.0]
covariance = 0.6
[time]
end = 0.7
record_every = 0.1
[fokker_planck]
lower = -6.0
upper = 6.0
cells = [31, 28]
"""
LINE = """
[target]
kind = "gaussian"
mean = [0.0]
covariance = 1.0
[start]
mean = [2.0]
covariance = 1.0
[time]
end = 1.0
record_every = 0.25
[fokker_planck]
lower = -8.0
upper = 8.0
cells = 320
"""


def test_a_wide_box_of_cells_that_just_resolve_the_flow_loses_no_accuracy(gaussgap):
    case = gaussian_pair(CORRELATED, NEAR, half_side=10, cells=50, end=1.5)
    miss, stated = case.compare(gaussgap.run(case.text))
    assert miss[-1] < 1e-4 and miss[-1] < stated[-1] < 2e-3


def test_the_error_bar_keeps_what_long_cells_left_before_the_box_shrank(gaussgap):
    starts = [([0.9434], [[0.2281]]), ([0.9056], [[0.2396]])]
    case = gaussian_pair([[0.3362]], starts, half_side=11, cells=75, end=2, beta=2.5237)
    miss, stated = case.compare(gaussgap.run(case.text))
    assert np.all(miss <= stated) and stated[-1] < 1e-3


def test_gaussian_pairs_are_resolved_down_to_a_seventh_of_a_cell(gaussgap):
    case = gaussian_pair(CORRELATED, NEAR, half_side=10, cells=128, end=1.5)
    assert case.distances.min() < 20 / 128 / 7
    miss, stated = case.compare(gaussgap.run(case.text))
    assert np.all(miss <= stated)
    assert np.all(miss < 0.03 * case.distances)
    assert np.all(stated < 0.15 * case.distances)


@pytest.mark.parametrize("cells", [14, 50])
def test_coinciding_flows_are_zero_apart_within_the_error(gaussgap, cells):
    case = gaussian_pair(CORRELATED, [([2.0, 1.0], np.eye(2))] * 2, 9, cells, beta=0.8)
    result = gaussgap.run(case.text)
    miss, stated = case.compare(result)
    assert np.all(miss <= stated)
    assert result["w2/continuum"][-1] < result["w2/grid"][-1] / 2


@pytest.mark.parametrize("factor", range(6))
def test_the_line_meets_the_reference(gaussgap, factor):
    case = product([factor], half_side=7, cells=700)
    miss, stated = case.compare(gaussgap.run(case.text))
    assert np.all(miss <= stated + 1e-6)
    assert np.all(miss < 1e-3 * case.distances)


def test_a_turned_bimodal_product_is_covered(gaussgap):
    case = product([4, 1], half_side=6.5, cells=64, angle=0.5, count=3)
    miss, stated = case.compare(gaussgap.run(case.text, "--set", "w2.every=0.1"))
    assert np.all(miss <= stated)
    assert np.all(miss < 0.03 * case.distances)


def test_results_do_not_depend_on_ranks_or_restarts(gaussgap):
    text = SMALL + "[w2]\nto_target = true\n[ula]\nparticles = 200\nstep = 0.05\n[jko]\nstep = 0.1"
    alone = gaussgap.run(text)
    for other in (gaussgap.run(text, ranks=3), gaussgap.run_interrupted(text, ranks=(2, 1, 2))):
        for group in ("w2", "thesis", "jko", "ula"):
            assert set(alone[group]) == set(other[group])
            for name, values in alone[group].items():
                np.testing.assert_allclose(other[group][name], values, 1e-6, 1e-8, err_msg=name)


def test_every_has_its_own_clock_and_includes_the_end(gaussgap):
    result = gaussgap.run(LINE + "[w2]\nevery = 0.3\nto_target = true\n[bures_jko]\nstep = 0.25")
    times = result["w2/time"][:]
    np.testing.assert_allclose(times, [0, 0.3, 0.6, 0.9, 1])
    for name in ("gaussian_to_target", "fokker_planck_to_target"):
        np.testing.assert_allclose(result["w2"][name], 2 * np.exp(-times), atol=2e-3)
    miss = np.abs(result["w2/gaussian_to_target_continuum"][:] - 2 * np.exp(-times))
    assert np.all(miss <= result["w2/gaussian_to_target_continuum_error"][:])
    assert np.isnan(result["bures_jko/w2_to_flow"][:]).tolist() == [0, 1, 1, 1, 0]


def test_walls_leave_only_the_grid_value(gaussgap):
    result = gaussgap.run(LINE + 'boundary = "reflecting"\n[w2]')
    assert set(result["w2"]) == {"time", "grid", "gap"}


def test_without_grid_values_the_continuum_value_is_the_same(gaussgap):
    text = LINE + "[bures_jko]\nstep = 0.25\n[w2]\nto_target = true\n"
    full, alone = gaussgap.run(text), gaussgap.run_interrupted(text + "grid = false", ranks=(1, 1))
    assert set(alone["w2"]) == {"time"} | {name for name in full["w2"] if "continuum" in name}
    for name, values in alone["w2"].items():
        np.testing.assert_allclose(values, full["w2"][name], 1e-6, 1e-8, err_msg=name)
    assert "w2_to_flow" not in alone["bures_jko"]


@pytest.mark.parametrize(
    ("tables", "cause"),
    [("[w2]\ncontinuum = false", "continuum = true"), ('boundary = "reflecting"\n[w2]', "open")],
)
def test_without_grid_values_something_must_be_left(gaussgap, tables, cause):
    message = gaussgap.refusal(f"{LINE}{tables}\ngrid = false")
    assert "w2.grid" in message
    assert cause in message


def test_a_bound_below_the_distance_fails_the_run(gaussgap):
    # The declared alpha fails only in a narrow, distant well, which traps the exact flow.
    source = Path(__file__).with_name("hidden_well_model.c")
    library = gaussgap.folder / "well.so"
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library, "-lm"], check=True)
    text = """
[target]
kind = "library"
path = "well.so"
alpha = 1.0
[start]
mean = [0.0]
covariance = 1.0
[time]
end = 0.002
[fokker_planck]
lower = -7.0
upper = 38.0
cells = 15000
start = { mean = [37.3], covariance = 1e-4 }
[w2]
every = 0.002
"""
    message = gaussgap.refusal(text, status=1)
    assert "below the distance between the flows" in message


def test_w2_needs_a_grid(gaussgap):
    assert "fokker_planck" in gaussgap.refusal(LINE.split("[fokker_planck]")[0] + "[w2]")


def test_other_methods_are_measured_without_a_w2_table(gaussgap):
    result = gaussgap.run(LINE + "[bures_jko]\nstep = 0.25\n[ula]\nparticles = 2000\nstep = 0.01")
    times = result["time"][:]
    means = 2 / 1.25 ** np.arange(5)
    np.testing.assert_allclose(result["bures_jko/w2_to_target"], means, atol=2e-3)
    assert result["bures_jko/w2_to_flow"][-1] == pytest.approx(means[-1] - 2 / np.e, abs=5e-3)
    np.testing.assert_allclose(result["bures_jko/kl_to_target"], means**2 / 2, rtol=1e-5)
    np.testing.assert_allclose(result["fokker_planck/kl_envelope"], 2 * np.exp(-2 * times), 1e-5)
    floor = np.mean(result["ula/sampling_floor"])
    assert 0.02 < floor < 0.1
    assert 0.5 * floor < np.mean(result["ula/w2_to_flow"]) < 2 * floor


def test_particles_outside_the_box_count_where_they_are(gaussgap):
    # Steps of 1.9 spread the particles to N(0, 20), while the flow comes to N(0, 1).
    text = LINE + "[ula]\nparticles = 4000\nstep = 1.9"
    result = gaussgap.run(text, "--set", "time={end=38, record_every=38}")
    assert result["ula/mass_outside"][-1] == pytest.approx(0.072, abs=0.015)
    apart = np.hypot(result["ula/mean"][-1, 0], np.sqrt(result["ula/covariance"][-1, 0, 0]) - 1)
    assert result["ula/w2_to_flow"][-1] == pytest.approx(apart, abs=0.02)
