"""The moments of the flow itself, against independent ones."""

import re

import numpy as np
import pytest
from conftest import ROOT
from known_moments import Line, Product, random_product

WELLS = (
    Line("u - 0.5*u^3 + 0.3", ("gaussian", 1.0, 0.6)),
    Line("-u - 0.4*u^3", ("gaussian", -0.5, 0.7)),
    Line("-1.5*u + sin(2*u)", ("gaussian", 0.5, 0.8)),
)
TURN = np.linalg.qr([[1.0, 2, 0], [-1, 1, 1], [0.5, 0, 2]])[0]
CONTRACTING = """
    target = { kind = "gaussian", mean = [1, 0], covariance = [0.002, 0.004] }
    start = { mean = [0, 0], covariance = 1 }
    time = { end = 0.05, record_every = 0.01 }
    fokker_planck = { cells = 64 }
    """


@pytest.mark.parametrize("seed", range(12))
def test_the_errors_hold_on_a_random_flow(gaussgap, seed):
    product = random_product(seed, 1 + seed % 2)
    flow = gaussgap.run(product.case("cells = 60" if seed % 3 else ""))["fokker_planck"]
    assert product.misses(flow)[2] <= 1


def test_few_cells_give_a_covariance_far_better_than_their_own(gaussgap):
    product = Product(WELLS[:2], 2, np.array([[0.8, 0.6], [-0.6, 0.8]]))
    flow = gaussgap.run(product.case("cells = 64"))["fokker_planck"]
    error, bar, share = product.misses(flow)
    assert error < 1e-5 and bar < 1e-4 and share <= 1
    assert np.abs(flow["covariance"][1:] - product.truth()["covariance"]).max() > 1e-3


def test_the_default_grid_is_good_to_four_digits_in_three_dimensions(gaussgap):
    product = Product(WELLS, 0.5, TURN)
    error, _, share = product.misses(gaussgap.run(product.case())["fokker_planck"])
    assert error < 1e-4 and share <= 1


def test_walls_with_unequal_cells_are_coarsened_alike(gaussgap):
    lines = tuple(Line(line.drift, line.start, ends=(-1.5, 2.0)) for line in WELLS[:2])
    product = Product(lines, 1, np.eye(2), walls=True)
    error, bar, share = product.misses(
        gaussgap.run(product.case("cells = [90, 60]"))["fokker_planck"]
    )
    assert error < 1e-6 and bar < 1e-5 and share <= 1


def test_the_coarser_grids_follow_a_flow_that_contracts_past_its_cells(gaussgap):
    result = gaussgap.run(CONTRACTING + "w2 = { grid = false }")
    flow, exact = result["fokker_planck"], result["gaussian_flow"]
    for name in ("mean", "covariance"):
        error = np.abs(flow[f"continuum_{name}"][()] - exact[name])
        assert np.all(error <= flow[f"continuum_{name}_error"][()] + 1e-8)
    assert flow["continuum_covariance_error"][-1].max() < 1e-5
    assert np.abs(flow["covariance"][-1] - exact["covariance"][-1]).max() > 1e-3
    assert result["w2/continuum"][-1] <= result["w2/continuum_error"][-1] < 1e-3


def test_a_resumed_run_has_the_same_moments_in_a_smaller_box(gaussgap):
    whole = gaussgap.run(CONTRACTING)
    resumed = gaussgap.run_interrupted(CONTRACTING, ranks=(1, 1, 1, 1, 1, 1, 2))
    for name in ("continuum_mean", "continuum_covariance", "continuum_covariance_error"):
        path = f"fokker_planck/{name}"
        np.testing.assert_allclose(resumed[path], whole[path], rtol=1e-5, atol=1e-9)


def test_the_open_banana_ends_with_a_useful_error_bar(gaussgap):
    text = (ROOT / "inputs/thesis/banana.toml").read_text()
    text = re.sub(r"(?m)^(lower|upper|cells|boundary|save_every|record_every|every) = .*", "", text)
    options = ["fokker_planck.cells=256", "time.record_every=15", "w2.grid=false"]
    options += ["w2.to_target=true", "bound.enabled=false"]
    w2 = gaussgap.run(text, *(word for option in options for word in ("--set", option)))["w2"]
    value, error = w2["continuum"][-1], w2["continuum_error"][-1]
    assert error < value / 10
    # By then the flow is at its target, whose distance is found without the flow's grid.
    to_target = "gaussian_to_target_continuum"
    assert abs(value - w2[to_target][-1]) <= error + w2[to_target + "_error"][-1]


def test_what_cannot_be_extrapolated_is_left_out_with_the_reason(gaussgap):
    product = Product(WELLS[:1], 1, np.eye(1))
    few = gaussgap.run(product.case('cells = 6\nlower = -3\nupper = 3\nboundary = "reflecting"'))
    assert "continuum_mean" not in few["fokker_planck"]
    assert "too few cells" in few["fokker_planck"].attrs["continuum_left_out"]


def test_switching_the_moments_off_changes_nothing_else(gaussgap):
    product = Product(WELLS[:1], 1, np.eye(1))
    without = gaussgap.run(product.case("continuum = false"))["fokker_planck"]
    usual = gaussgap.run(product.case())["fokker_planck"]
    assert {name.split("_")[0] for name in set(usual) - set(without)} == {"continuum"}
    np.testing.assert_array_equal(without["covariance"], usual["covariance"])
