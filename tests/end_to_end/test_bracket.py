"""[bracket] beside recorded truths and an independent solver."""

import gaussgap as package
import numpy as np
import pytest
from bracket_problems import (
    RING_TRUTHS,
    ends_and_truth,
    formula_case,
    random_trial,
    recorded_case,
    recorded_truth,
    ring_case,
)
from conftest import assert_same_datasets
from gaussgap.verdict import verdict

DOUBLE_WELL = formula_case("x0^4/4 - x0^2", 1)


def assert_proved(result):
    bracket = result["bracket"]
    assert (bracket.attrs["constants"], bracket.attrs["integrals"]) == ("proved", "enclosed")
    assert np.all(bracket["upper"][()] <= result["bound/upper"][()])


@pytest.mark.parametrize("name", ["quartic", "weak_prior_apart", "double_well", "bimodal"])
def test_it_is_close_to_a_recorded_truth(gaussgap, name):
    result = gaussgap.run(recorded_case(name))
    assert_proved(result)
    rows, truth, error = recorded_truth(name, result)
    lower, upper = result["bracket/lower"][rows], result["bracket/upper"][rows]
    assert np.all((0.75 * truth < lower) & (lower < truth + error))
    assert np.all((truth - error < upper) & (upper < 1.25 * truth))


@pytest.mark.parametrize("seed", [0, 1, 3, 7, 24, 36])
def test_it_holds_the_truth_of_a_random_problem(gaussgap, seed):
    trial = random_trial(seed)
    lower, upper, least, most = ends_and_truth(trial, gaussgap.run(trial.case)).T
    assert np.all((lower <= most) & (least <= upper) & np.isfinite(upper))


def test_a_ring_is_within_a_small_factor(gaussgap):
    result = gaussgap.run(ring_case(8))
    assert_proved(result)
    least, most = RING_TRUTHS[8]
    assert result["bracket/lower"][-1] < most < result["bracket/upper"][-1] < 2.2 * least


def test_a_chain_keeps_its_path_where_its_tails_collapse(gaussgap):
    result = gaussgap.run(ring_case(3), "--set", "start.covariance=1.0")
    least, most = RING_TRUTHS[3]
    assert result["bracket/lower"][-1] < most < result["bracket/upper"][-1] < 3 * least


def test_independent_blocks_add_in_squares(gaussgap):
    one = gaussgap.run(DOUBLE_WELL)["bracket"]
    many = gaussgap.run(formula_case("sum(i, 0, d - 1, x[i]^4/4 - x[i]^2)", 4), ranks=2)["bracket"]
    for end in ("lower", "upper"):
        np.testing.assert_allclose(many[end], 2 * one[end][()], rtol=1e-3)


def test_ranks_and_a_resume_change_nothing(gaussgap):
    resumed = gaussgap.run_interrupted(DOUBLE_WELL, ranks=(1, 2, 1))
    assert_same_datasets(resumed["bracket"], gaussgap.run(DOUBLE_WELL)["bracket"])


def test_a_target_without_a_path_is_refused(gaussgap):
    case = formula_case("(x0^2 + x1^2 + x2^2 + x3^2)^2", 4)
    assert "needs a chain" in gaussgap.refusal(case)


@pytest.mark.parametrize("more", ["fokker_planck = {}\nw2.grid = false\n", "hermite = {}\n"])
def test_the_figure_and_the_verdict_show_it_around_the_truth(gaussgap, more):
    with gaussgap.run(more + formula_case("x0^2/2 + x0^4/10", 1)) as result:
        path = result.filename
    with package.open(path) as run:
        assert "±" in verdict(run) and "provably between" in verdict(run)
        (legend,) = package.plot(run).legends
        assert {"proved bracket", "computed $W_2$"} <= {text.get_text() for text in legend.texts}
