"""The Gaussian that [posterior] reports, where it is far away or one of several."""

import h5py
import numpy as np
import pytest

TWO_MODES = """
[target]
kind = "mixture"
weights = [0.01, 0.99]
means = [[0.0], [20.0]]
covariances = [1.0, 1.0]
[posterior]
"""


def test_a_far_optimum_is_found(gaussgap):
    target = 'kind = "formula"\ndimension = 1\npotential = "(x0 - 200)/2 + exp(-(x0 - 200)/2)"'
    posterior = gaussgap.run(f"[target]\n{target}\n[posterior]")["posterior"]
    np.testing.assert_allclose([posterior["mean"][0], posterior["sd"][0]], [201, 2], rtol=1e-8)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_group_with_no_events_is_fitted(gaussgap, ranks):
    (gaussgap.folder / "d.csv").write_text("group,count\n0,3\n0,5\n0,4\n0,6\n" + "1,0\n" * 4)
    target = 'kind = "poisson"\ndata = "d.csv"\nresponse = "count"\npredictors = ["group"]'
    result = gaussgap.run(f"[target]\n{target}\nprior_sd = 1e6\n[posterior]", ranks=ranks)
    posterior = result["posterior"]
    # 18 events in 4 rows; and s^4 / 8e12 - log s is least at s^4 = 2e12.
    assert posterior["mean"][0] == pytest.approx(np.log(18 / 4) - 1 / 36, abs=1e-5)
    assert posterior["sd"][1] == pytest.approx(2e12**0.25, rel=1e-4)
    # The posterior of `group` is half of its prior, whose standard deviation is 6e5.
    assert posterior["upper"][()] > 6e5


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_heavier_mode_is_chosen(gaussgap, ranks):
    assert gaussgap.run(TWO_MODES, ranks=ranks)["posterior/mean"][0] == pytest.approx(20)


def test_a_local_optimum_is_not_called_optimal(gaussgap):
    start = "[start]\nmean = [1.0]\ncovariance = 1.0\n[time]\nend = 0.1"
    summary = gaussgap("run", gaussgap.case(TWO_MODES + start), "-o", "out.h5").stdout
    assert "only a local optimum" in summary and "optimal" not in summary
    with h5py.File(gaussgap.folder / "out.h5") as result:
        assert result["posterior"].attrs["optimum"] == "local"
        assert result["posterior/mean"][0] == pytest.approx(0, abs=1e-6)
