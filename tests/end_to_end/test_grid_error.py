"""The grid's error holds where pilot runs alone would not show it."""

import shutil

import h5py
import numpy as np
import pytest
from conftest import ROOT
from hidden_problems import hidden_problem

BARRIER = "x0^2/2 + 10*exp(-((x0 - 1)/0.001)^2)"


def potential(text, dimension=1):
    return f'kind = "formula", dimension = {dimension}, potential = "{text}"'


def drift(field, diffusion):
    return f'kind = "drift", dimension = {len(field)}, drift = {field}, diffusion = {diffusion}'


def case(target, mean, variance, end, table="", flow="false"):
    return f"""
        target = {{ {target} }}
        start = {{ mean = {mean}, covariance = {variance} }}
        time = {{ end = {end}, record_every = {end / 4} }}
        gaussian_flow = {{ enabled = {flow} }}
        [fokker_planck]
        {table}
        """


def assert_error_holds(result, mean, deviation, tolerance=0.003):
    flow = result["fokker_planck"]
    shifts = np.r_[flow["mean"][-1] - mean, np.sqrt(np.diag(flow["covariance"][-1])) - deviation]
    error = np.linalg.norm(shifts) / np.linalg.norm(deviation)
    assert error <= flow.attrs["grid_error"] <= tolerance


def test_a_thin_barrier_holds_the_flow_back(gaussgap):
    # By a finite-volume solver on 80,000 cells.
    flow = gaussgap.run(case(potential(BARRIER), [2], 0.04, 1, "grid_tolerance = 0.03"))
    assert flow["fokker_planck/mean"][-1, 0] == pytest.approx(1.445, abs=0.006)


def test_a_fast_ripple_slows_the_flow_as_homogenisation_says(gaussgap):
    result = gaussgap.run(case(potential("x0^2/2 + 0.5*cos(1000*x0)"), [2], 0.5, 1))
    decay = np.exp(-1 / np.i0(0.5) ** 2)
    assert_error_holds(result, 2 * decay, np.sqrt(1 - 0.5 * decay**2))


@pytest.mark.parametrize("seed", range(8))
def test_the_error_holds_with_a_hidden_feature(gaussgap, seed):
    problem = hidden_problem(seed, narrowest=0.004)
    text = case(potential(problem.potential), [problem.mean], problem.variance, problem.end)
    assert_error_holds(gaussgap.run(text), *problem.truth())


def test_a_barrier_written_as_a_drift_acts_as_its_potential_does(gaussgap):
    problem = hidden_problem(0)
    problem.potential, problem.features = "x0^2/2 + 4*exp(-((x0 - 1)/0.01)^2)", [(1, 0.003)]
    problem.mean, problem.variance, problem.end = 2, 0.04, 1
    field = drift(["-x0 + 8e4*(x0 - 1)*exp(-((x0 - 1)/0.01)^2)"], 1)
    assert_error_holds(gaussgap.run(case(field, [2], 0.04, 1)), *problem.truth())


def test_a_narrow_mode_of_the_start_gets_its_half(gaussgap):
    start = 'start = { potential = "-log(exp(-x0^2/2) + 200*exp(-((x0 - 2)/0.005)^2/2))" }'
    result = gaussgap.run(case(potential("x0^2/2"), [0], 1, 1, start))
    assert_error_holds(result, np.exp(-1), np.sqrt(1 + 0.5 * np.exp(-2)))


def test_a_pin_that_the_flow_goes_round_costs_no_cells(gaussgap):
    pin = potential("(x0^2 + x1^2)/2 + 30*exp(-(x0^2 + (x1 - 1)^2)/0.001^2)", 2)
    result = gaussgap.run(case(pin, [0, 0], 1, 1))
    assert_error_holds(result, np.zeros(2), np.ones(2))
    assert result["fokker_planck/mass"][0].size < 1e5


def test_a_barrier_that_no_grid_resolves_is_named(gaussgap):
    wall = potential("(x0^2 + x1^2)/2 + 10*exp(-((x0 + x1 - 1)/0.001)^2)", 2)
    assert "the potential varies over 0.000" in gaussgap.refusal(case(wall, [2, 0], 0.1, 1))


def test_given_cells_that_miss_a_barrier_say_so_after_a_resume_too(gaussgap):
    result = gaussgap.run_interrupted(case(potential(BARRIER), [2], 0.04, 1, "cells = 500"))
    assert result["fokker_planck"].attrs["subcell_error"] > 0.7
    assert "along x0 near (" in result["fokker_planck"].attrs["unresolved"]
    assert "cells may be too long" in result.attrs["report"]


def test_a_pulse_in_the_drift_moves_the_flow_and_its_box(gaussgap):
    pulse = drift(["-0.1*x0 + 1410.47*exp(-((t - 3.37)/0.002)^2)"], 1)
    result = gaussgap.run(case(pulse, [0], 1, 10, "grid_tolerance = 0.03\ntolerance = 1e-6"))
    assert_error_holds(result, 2.576508, np.sqrt(10 - 9 * np.exp(-2)), 0.03)


@pytest.mark.parametrize("width", [1e-5, 1e-11])
def test_a_pulse_in_the_diffusion_spreads_the_flow(gaussgap, width):
    noise = f"1 + 2/sqrt(pi)/{width}*exp(-((t - 0.37)/{width})^2)"
    result = gaussgap.run(case(drift(["-x0"], [noise]), [0], 1, 1, "tolerance = 1e-6"))
    assert_error_holds(result, 0, np.sqrt(1 + 4 * np.exp(-1.26)))


def test_noise_in_the_velocity_alone(gaussgap):
    inertial = drift(["x1", "-x0 - 0.5*x1"], [0, 0.5])
    result = gaussgap.run(case(inertial, [2, 0], 0.1, 4, flow="true"))
    exact = result["gaussian_flow"]
    assert_error_holds(result, exact["mean"][-1], np.sqrt(np.diag(exact["covariance"][-1])), 0.03)
    np.testing.assert_allclose(result["fokker_planck/covariance"], exact["covariance"], atol=0.03)


@pytest.mark.parametrize("walls", ['lower = 0\nupper = 1\nboundary = "reflecting"', ""])
def test_genetic_drift_keeps_its_mean(gaussgap, walls):
    result = gaussgap.run(case(drift(["0"], ["x0*(1 - x0)/2"]), [0.3], 0.001, 2, walls))
    assert_error_holds(result, 0.3, np.sqrt(0.21 - 0.209 * np.exp(-2)))
    np.testing.assert_allclose(result["fokker_planck/mean"], 0.3, atol=1e-8)


@pytest.mark.parametrize(("sign", "wall"), [(1, 0), (-1, 2.5)])
def test_a_square_root_diffusion_ends_the_box(gaussgap, sign, wall):
    height = f"({sign})*(x0 - {wall})"
    rates = drift([f"({sign})*(0.04 - {height})"], [f"0.125*{height}"])
    result = gaussgap.run(case(rates, [wall + sign * 0.1], 1e-5, 1))
    assert_error_holds(result, wall + sign * (0.04 + 0.06 * np.exp(-1)), np.sqrt(0.007812))
    end = result["fokker_planck/x0"].attrs["lower" if sign > 0 else "upper"]
    assert end == pytest.approx(wall, abs=1e-14)


def test_a_heavy_tail_is_held_by_its_variance(gaussgap):
    start = 'start = { potential = "2*log(1 + x0^2/3)" }\n'
    text = case(potential("x0^2/2"), [0], 1, 0.1, start)
    assert_error_holds(gaussgap.run(text), 0, np.sqrt(1 + 2 * np.exp(-0.2)))
    assert "variance is outside" in gaussgap.refusal(
        text + "lower = -200\nupper = 200\ncells = 2000"
    )


@pytest.mark.parametrize(("end", "deviations"), [(1, (1.50, 1.09)), (5, (2.28, 1.51))])
def test_neals_funnel_has_an_automatic_grid(gaussgap, end, deviations):
    # By simulation.
    funnel = potential("x0^2/18 + x0/2 + x1^2*exp(-x0)/2", 2)
    covariance = gaussgap.run(case(funnel, [0, 0], 1, end, flow="true"))["fokker_planck/covariance"]
    np.testing.assert_allclose(np.sqrt(np.diag(covariance[-1])), deviations, atol=0.015)


def test_a_version_1_checkpoint_keeps_its_automatic_grid(gaussgap):
    shutil.copytree(ROOT / "tests/reference/stopped_v1_grid", gaussgap.folder, dirs_exist_ok=True)
    log = gaussgap("run", "case.toml", "-o", "out.h5").stderr
    assert "Resuming from the checkpoint" in log and "damaged" not in log
    with h5py.File(gaussgap.folder / "out.h5") as result:
        flow = result["fokker_planck"]
        # Version 0.1.0's own result.
        assert flow["x0"].size == 256
        assert flow["mean"][-1, 0] == pytest.approx(0.6754251305, abs=1e-8)


@pytest.mark.parametrize("step", [1e-5, 1e-3])
def test_jko_spreads_a_point_to_within_half_a_squared_cell(gaussgap, step):
    table = f"lower = -1\nupper = 1\ncells = 20\nstart = {{ point = [0.08] }}\n[jko]\nstep = {step}"
    found = gaussgap.run(case(potential("1e-9*x0^2"), [0], 1, 0.004, table))["jko/covariance"]
    deviations = [0]
    for _ in range(round(0.004 / step)):
        deviations.append((deviations[-1] + np.sqrt(deviations[-1] ** 2 + 4 * step)) / 2)
    exact = np.square(deviations[:: round(0.001 / step)])
    np.testing.assert_allclose(found[:, 0, 0], exact, atol=0.1**2 / 2)
