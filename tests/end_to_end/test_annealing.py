"""A beta or a potential that depends on time, against closed forms and a solver by SciPy."""

import numpy as np
import pytest
from conftest import assert_same_datasets
from line_truth import evaluate
from moving_truth import case, distances_to_flow, random_schedule, true_masses
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp


@pytest.mark.parametrize(
    ("potential", "beta", "looseness"),
    [
        ("x0^2/2 + x0^4/4", "1 + t", 5),
        ("(x0 - sin(2*t))^4/4 + x0^2/2", "2", 6),
        ("(x0^2 - t)^2/4 + t*x0/4", "1 + t^2", 20),
    ],
)
def test_every_flow_and_bound_follows_the_target(gaussgap, potential, beta, looseness):
    methods = "[fokker_planck]\n[w2]\n[coupling]\n[ula]\nparticles = 4000\nstep = 0.005"
    result = gaussgap.run(case(potential, f'"{beta}"', methods))
    x, masses = true_masses(potential, beta)
    mean = masses @ x
    variance = masses @ x**2 - mean**2
    for method, tolerance in {"fokker_planck": 3e-3, "ula": 0.06}.items():
        assert_allclose(result[f"{method}/mean"][:, 0], mean, atol=tolerance)
        assert_allclose(result[f"{method}/covariance"][:, 0, 0], variance, atol=tolerance)
    truth = distances_to_flow(x, masses, result)
    assert_allclose(result["w2/continuum"][1:], truth, rtol=0.02)
    upper = result["bound/upper"]
    assert np.all((truth < upper[1:]) & (upper[1:] < looseness * truth))
    assert (upper.attrs["constants"], upper.attrs["integrals"]) == ("proved", "enclosed")
    assert np.all((result["coupling/lower"][1:] < truth) & (truth < result["coupling/upper"][1:]))


@pytest.mark.parametrize(
    "beta", ["0.01 + t", "2 + sign(t - 0.7)", "1/(1 + 50*exp(-1e4*(t - 1)^2))"]
)
def test_a_moving_gaussian_under_annealing_is_followed_exactly(gaussgap, beta):
    result = gaussgap.run(case("(1 + t)*(x0 - t)^2/2", f'"{beta}"', "[coupling]"))

    def rates(t, moments):
        noise = 2 / evaluate(beta.replace("sign(t - 0.7)", "(1 if t > 0.7 else -1)"), t=t)
        return [-(1 + t) * (moments[0] - t), noise - 2 * (1 + t) * moments[1]]

    times = result["time"][:]
    mean, variance = solve_ivp(
        rates, (0, 2), [1, 0.5], t_eval=times, rtol=1e-10, atol=1e-12, max_step=0.01
    ).y
    assert_allclose(result["gaussian_flow/mean"][:, 0], mean, rtol=1e-6)
    assert_allclose(result["gaussian_flow/covariance"][:, 0, 0], variance, rtol=1e-6)
    assert result["bound/upper"].attrs["integrals"] == "enclosed"
    assert np.all(result["bound/upper"][:] < 1e-4)
    assert np.all(result["coupling/upper"][:] < 1e-3)


@pytest.mark.parametrize(
    "target",
    [
        'kind = "mixture"\nweights = [1, 2]\nmeans = [[-1, 0], [1, 0.5]]\ncovariances = 1.0',
        'kind = "logistic"\ndata = "rows.csv"\nresponse = "y"\nprior_sd = 1\npredictors = "u"',
        'kind = "drift"\ndimension = 2\ndrift = ["x1 - x0^3", "-x0 - x1"]',
    ],
)
def test_any_kind_under_a_beta_that_hardly_moves_is_as_under_a_fixed_one(gaussgap, target):
    (gaussgap.folder / "rows.csv").write_text("y,u\n0,-1\n1,0.5\n0,0.8\n1,2\n")
    text = f"start = {{ mean = [1, 0], covariance = 0.5 }}\ntime.end = 1\n[target]\n{target}"
    fixed, annealed = (gaussgap.run(f"beta = {beta}\n{text}") for beta in (2, '"2 + 1e-9*t"'))
    for name in ("mean", "covariance"):
        path = f"gaussian_flow/{name}"
        assert_allclose(annealed[path], fixed[path], atol=1e-6)
    assert_allclose(annealed["bound/upper"], fixed["bound/upper"], rtol=0.06)
    assert annealed["bound/upper"].attrs["integrals"] == "enclosed"


@pytest.mark.parametrize("seed", range(4))
def test_the_bound_holds_on_a_random_schedule(gaussgap, seed):
    potential, beta = random_schedule(seed)
    result = gaussgap.run(case(potential, f'"{beta}"'))
    fine, coarse = (
        distances_to_flow(*true_masses(potential, beta, *sizes), result)
        for sizes in ((800, 400), (400, 200))
    )
    upper = result["bound/upper"][1:]
    assert np.all(np.isfinite(upper) & (upper > fine - np.abs(fine - coarse) / 2))


def test_a_pulse_weakens_the_constants_only_while_it_lasts(gaussgap):
    result = gaussgap.run(case("x0^2/2 + 3e3*exp(-1e8*(t - 0.7)^2)*cos(x0)"))
    # The pulse moves no point by more than its integral, and the least curvature is -2999.
    kick, upper = 0.3 * np.sqrt(np.pi), result["bound/upper"][:]
    assert upper[1] < 1e-9 and 0.03 < upper[2] < kick
    assert upper[4] == pytest.approx(upper[2] / np.e, rel=1e-3)


def test_a_parameter_called_t_keeps_its_meaning(gaussgap):
    result = gaussgap.run(case("t*x0^2/2", more="parameters = { t = 3 }\n[mala]"))
    assert_allclose(result["gaussian_flow/mean"][:, 0], np.exp(-3 * result["time"][:]))


def test_annealing_is_swept_and_resumed(gaussgap):
    text = case("x0^4/4 - x0^2 + x1^2", '"1 + rate*t"', "parameters.rate = 2\n[coupling]", 2, 0.4)
    whole = gaussgap.run(text)
    assert_same_datasets(gaussgap.run_interrupted(text, ranks=(1, 1)), whole)
    swept = gaussgap.run(text + '\n[sweep]\n"target.parameters.rate" = [0, 2]')
    assert swept["summary/bound.upper"][1] == whole["bound/upper"][-1]
    assert swept["summary/bound.upper"][0] != whole["bound/upper"][-1]


@pytest.mark.parametrize(
    "method", ["mala", "svgd", "posterior", "jko]\nstep = 0.1\n[fokker_planck"]
)
@pytest.mark.parametrize(("potential", "beta"), [("x0^2", '"1 + t"'), ("(x0 - t)^2", "1")])
def test_a_method_that_needs_a_fixed_target_says_so(gaussgap, method, potential, beta):
    assert "depends on `t`" in gaussgap.refusal(case(potential, beta, f"[{method}]"))


@pytest.mark.parametrize(
    ("potential", "beta", "words"),
    [
        ("x0^2", '"1.5 - t"', ["`beta`", "positive", "t = 1.5"]),
        ("x0^2", '"t"', ["`beta`", "t = 0"]),
        ("x0^2", '"1 + t*x0"', ["`beta`", "unknown name"]),
        ("x0^2 + sign(x0 - t)", "1", ["`target.potential`", "jump"]),
        ("x0^2 + exp(-1e4*(t - 1)^2)*sign(x0)", "1", ["`target.potential`", "jump"]),
        ("x0^2 + max(0, t - 1.9)*x0/abs(x0)", "1", ["`target.potential`", "jump"]),
    ],
)
def test_a_bad_schedule_is_refused(gaussgap, potential, beta, words):
    message = gaussgap.refusal(case(potential, beta))
    assert all(word in message for word in words), message
