"""inputs/thesis/ against values computed independently with NumPy, SciPy and POT."""

import json
import re
import tomllib

import numpy as np
import pytest
from conftest import ROOT, assert_same_datasets
from gaussgap.printed import TABLE_5_4

CASES = ROOT / "inputs" / "thesis"
REFERENCE = json.loads((ROOT / "tests" / "reference" / "thesis_experiments.json").read_text())


def row_at(clock, time):
    (row,) = np.flatnonzero(np.isclose(clock[()], time))
    return row


def assert_matches_reference(result, name, rates):
    tolerance = 2e-3 if name == "banana" else 1e-4
    for expected in REFERENCE[name]:
        row = row_at(result["time"], expected["time"])
        on_grid = expected[rates]
        for path, value in {
            "gaussian_flow/mean": expected["gaussian_flow/mean"],
            "gaussian_flow/covariance": expected["gaussian_flow/covariance"],
            "fokker_planck/mean": on_grid["mean"],
            "fokker_planck/covariance": on_grid["covariance"],
            "fokker_planck/kl_to_target": on_grid["kl"],
        }.items():
            np.testing.assert_allclose(result[path][row], value, 0, tolerance, err_msg=path)
        w2 = result["w2/grid"][row_at(result["w2/time"], expected["time"])]
        assert w2 == pytest.approx(on_grid["w2"], abs=tolerance)


def assert_the_manual_has(result, name):
    """Its table gives each printed value in full, and then ours to three digits."""
    page = (ROOT / "docs" / "thesis.md").read_text()
    row = re.search(rf"^\| `{name}` \|(.*)\|$", page, re.MULTILINE)[1]
    row = re.sub(r"[$†}]", "", row).replace(r" \times 10^{", "e").replace(r"\infty", "inf")
    cells = [float(cell) for cell in row.split("|")]
    assert tuple(cells[::2]) == TABLE_5_4[tomllib.loads(result.attrs["case"])["title"]]
    ours = [result[path][-1] for path in ("w2/grid", "thesis/u1", "thesis/u2", "thesis/u3")]
    np.testing.assert_allclose(ours, cells[1::2], rtol=1e-2, atol=1e-12)


@pytest.mark.parametrize("name", REFERENCE)
def test_experiment_matches_the_reference(gaussgap, name):
    result = gaussgap.run(CASES / f"{name}.toml")
    assert result.attrs["status"] == "complete"
    assert_matches_reference(result, name, "scharfetter-gummel")
    assert_the_manual_has(result, name)
    np.testing.assert_allclose(result["fokker_planck/mass_time"], result["w2/time"])
    if name.startswith("bimodal") or name == "generic":
        assert np.isfinite(result["bound/upper"]).all()


def test_midpoint_rates_match_the_reference(gaussgap):
    result = gaussgap.run(CASES / "gaussian_separate.toml", "--set", "fokker_planck.rates=midpoint")
    assert_matches_reference(result, "gaussian_separate", "midpoint")


def test_the_published_off_grid_mean_is_reproduced(gaussgap):
    precision = np.log(np.sqrt(2 * np.pi) * 4) / 2
    result = gaussgap.run(
        CASES / "gaussian_offgrid.toml",
        *("--set", f"target.covariance={1 / precision}"),
        *("--set", "fokker_planck.rates=midpoint"),
    )
    np.testing.assert_allclose(result["fokker_planck/mean"][-1], -5.63566, atol=1e-5)


def test_results_agree_to_rounding_on_one_two_and_three_ranks(gaussgap):
    case = (CASES / "bimodal_asymmetric.toml", "--set", "time.end=2")
    alone = gaussgap.run(*case)
    for ranks in (2, 3):
        assert_same_datasets(gaussgap.run(*case, ranks=ranks), alone, rtol=1e-9, atol=1e-12)
