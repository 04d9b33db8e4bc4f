"""[bures_jko], [forward_backward], [mixture_flow], [gradient_descent] and [proximal_point]."""

import numpy as np
import pytest

STEPPED = ("bures_jko", "forward_backward", "gradient_descent", "proximal_point")


def case(potential, mean, covariance, end, step, methods=STEPPED, beta=1.0, records=4):
    tables = "".join(f"[{name}]\nstep = {step}\n" for name in methods)
    return f"""
beta = {beta}
[target]
kind = "formula"
dimension = {len(mean)}
potential = "{potential}"
[start]
mean = {mean}
covariance = {covariance}
[time]
end = {end}
record_every = {end / records}
{tables}"""


@pytest.mark.parametrize(("end", "step"), [(2.0, 0.01), (0.1, 0.001), (1.5, 0.375 / 38)])
def test_an_empty_table_gets_a_step_that_divides_the_records(gaussgap, end, step):
    result = gaussgap.run(case("x0^2/2", [1.0], 1.0, end, None, methods=()) + "[gradient_descent]")
    expected = (1 - step) ** (result["time"][()] / step)
    np.testing.assert_allclose(result["gradient_descent/mean"][:, 0], expected, 1e-12)


def test_closed_forms_on_a_gaussian_target(gaussgap):
    h, beta, rates, mean = 0.25, 2.0, np.array([1.0, 3.0]), np.array([2.0, -1.0])
    result = gaussgap.run(case("x0^2/2 + 3*x1^2/2", [2.0, -1.0], [4.0, 0.01], 1.0, h, beta=beta))
    k = np.arange(5)[:, None]
    for name in ("bures_jko", "proximal_point"):
        np.testing.assert_allclose(result[f"{name}/mean"], mean / (1 + h * rates) ** k, 1e-9)
    for name in ("forward_backward", "gradient_descent"):
        np.testing.assert_allclose(result[f"{name}/mean"], mean * (1 - h * rates) ** k, 1e-12)
    flow = mean * np.exp(-h * k * rates)
    np.testing.assert_allclose(result["proximal_point/gradient_flow"], flow, atol=1e-8)

    implicit = split = np.array([2.0, 0.1])
    for row in range(1, 5):
        stiffness = 1 + h * rates
        implicit = (implicit + np.sqrt(implicit**2 + 4 * stiffness * h / beta)) / (2 * stiffness)
        split = split * (1 - h * rates)
        split = (split + np.sqrt(split**2 + 4 * h / beta)) / 2
        for name, deviations in (("bures_jko", implicit), ("forward_backward", split)):
            covariance = result[f"{name}/covariance"][row]
            np.testing.assert_allclose(covariance, np.diag(deviations**2), 1e-8, 1e-12)


def test_a_long_bures_step_solves_its_optimality_condition(gaussgap):
    """The map back to the start is x + h grad(V + log p), whose linear part is M."""
    h, start = 50.0, np.array([[3.0, -1.0], [-1.0, 0.5]])
    text = case(
        "1e4*(x0 + 2*x1)^2 + x1^2/100",
        [1.0, 1.0],
        start.tolist(),
        h,
        h,
        records=1,
        methods=["bures_jko"],
    )
    covariance = gaussgap.run(text)["bures_jko/covariance"][-1]
    hessian = np.array([[2e4, 4e4], [4e4, 8e4 + 0.02]])
    back = np.eye(2) + h * (hessian - np.linalg.inv(covariance))
    np.testing.assert_allclose(back @ covariance @ back, start, atol=1e-4)


def test_each_scheme_converges_to_its_flow_at_first_order(gaussgap):
    potential = "x0^4/4 + x1^2/2 + log(1 + exp(x0 - 2*x1))"
    errors = []
    for step in (0.01, 0.005):
        result = gaussgap.run(
            case(potential, [1.0, -1.0], [[1, 0.3], [0.3, 0.5]], 0.4, step, beta=3)
        )
        names = ["w2_to_gaussian_flow"] * 2 + ["distance_to_flow"] * 2
        pairs = zip(STEPPED, names, strict=True)
        errors.append([result[method][name][-1] for method, name in pairs])
    np.testing.assert_allclose(np.divide(*errors), 2, rtol=0.03)


def test_implicit_methods_come_to_rest_in_a_kink(gaussgap):
    text = case("abs(x0) + abs(x1 - x0)/2", [1.0, 3.0], 1.0, 40, 0.5, records=80)
    result = gaussgap.run(text)
    # x0 reaches 0 at t = 2 and stays there, while x1 slides down at the speed 1/2.
    time = result["time"][:]
    expected = np.maximum(np.stack([1 - time / 2, 3 - time / 2], axis=1), 0)
    np.testing.assert_allclose(result["proximal_point/mean"], expected, atol=1e-5)
    np.testing.assert_allclose(result["proximal_point/gradient_flow"], expected, atol=1e-5)
    laplace = gaussgap.run(case("abs(x0)", [1.0], 1.0, 200, 20, ["bures_jko"], records=1))
    assert laplace["bures_jko/covariance"][-1, 0, 0] == pytest.approx(np.pi / 2, rel=1e-6)


@pytest.mark.parametrize("name", STEPPED)
def test_a_step_past_the_stable_range_stops_with_the_time_and_the_cause(gaussgap, name):
    implicit = name in ("bures_jko", "proximal_point")
    text = case("-x0^2" if implicit else "1.05*x0^2", [1.0], 1.0, 4.0, 1.0, [name])
    complaint = gaussgap.refusal(text, status=1)
    assert f"[{name}]: at t = 0 " in complaint
    assert "past the stable range" in complaint


BIMODAL = """
[target]
kind = "mixture"
weights = [0.5, 0.5]
means = [[-5.0, -5.0], [5.0, -5.0]]
covariances = [1.0, 1.0]
[start]
mean = [0.0, 5.0]
covariance = 2.0
[time]
end = 20.0
record_every = 5.0
[mixture_flow]
components = 2
"""


def test_two_components_fit_the_bimodal_target_that_one_cannot(gaussgap):
    result = gaussgap.run(BIMODAL)
    flow = result["mixture_flow"]
    np.testing.assert_allclose(flow["mean"][0], [0, 5], atol=1e-12)
    np.testing.assert_allclose(flow["covariance"][0], 2 * np.eye(2), atol=1e-12)
    means = np.sort(flow["component_means"][-1], axis=0)
    np.testing.assert_allclose(means, [[-5, -5], [5, -5]], atol=1e-4)
    np.testing.assert_allclose(flow["component_covariances"][-1], [np.eye(2)] * 2, atol=1e-4)

    single = gaussgap.run(BIMODAL, "--set", "mixture_flow.components=1")
    np.testing.assert_allclose(
        single["mixture_flow/covariance"], single["gaussian_flow/covariance"], 1e-5, 1e-8
    )


def test_a_mixture_has_the_exact_moments_on_a_gaussian_target(gaussgap):
    text = case("x0^2", [3.0], 4.0, 1.0, None, [], beta=0.5) + "[mixture_flow]\ncomponents = 3\n"
    result = gaussgap.run(text)
    decay = np.exp(-2 * result["time"][:])
    np.testing.assert_allclose(result["mixture_flow/mean"][:, 0], 3 * decay, atol=1e-6)
    np.testing.assert_allclose(result["mixture_flow/covariance"][:, 0, 0], 1 + 3 * decay**2, 1e-6)


def test_a_restart_on_other_ranks_changes_nothing_and_a_grid_measures_the_laws(gaussgap):
    text = case("x0^4/4 - x0^2", [0.3], 0.5, 2.0, 0.05) + "[mixture_flow]\n[fokker_planck]\n[w2]\n"
    whole = gaussgap.run(text)
    resumed = gaussgap.run_interrupted(text, ranks=(1, 2))
    for name in (*STEPPED, "mixture_flow"):
        np.testing.assert_allclose(resumed[name]["mean"], whole[name]["mean"], 1e-12)
    distances = {name: whole[name]["w2_to_flow"][-1] for name in ("mixture_flow", "bures_jko")}
    assert distances["mixture_flow"] < distances["bures_jko"] / 2


def mixture_on_a_quadratic(rates, keys=""):
    potential = " + ".join(f"{rate}*x{k}^2/2" for k, rate in enumerate(rates))
    return case(potential, [1.0] * len(rates), 4.0, 1.0, None, []) + f"[mixture_flow]\n{keys}"


@pytest.mark.parametrize("rates", [[1] * 20, [1, 2, 3, 4, 5]])
def test_the_moments_are_exact_in_many_dimensions_too(gaussgap, rates):
    flow = gaussgap.run(mixture_on_a_quadratic(rates))["mixture_flow"]
    rates = np.array(rates)
    variances = 1 / rates + (4 - 1 / rates) * np.exp(-2 * rates)
    np.testing.assert_allclose(flow["mean"][-1], np.exp(-rates), atol=1e-6)
    np.testing.assert_allclose(flow["covariance"][-1], np.diag(variances), atol=1e-6)
    assert flow["error"][-1] < 1e-4


def test_components_that_differ_along_one_direction_move_as_on_a_line(gaussgap):
    line, space = (
        gaussgap.run(mixture_on_a_quadratic(rates, "components = 2"))["mixture_flow"]
        for rates in ([1], [1] * 8)
    )
    gaps = [np.linalg.norm(np.diff(x["component_means"], axis=1), axis=2) for x in (line, space)]
    np.testing.assert_allclose(*gaps, 1e-5)


def test_the_error_of_sampled_pushes_holds_and_survives_a_restart(gaussgap):
    text = mixture_on_a_quadratic([1, 1.5, 2, 2.5])
    rough = gaussgap.run_interrupted(text)["mixture_flow"]
    fine = gaussgap.run(text + "samples = 8192")["mixture_flow"]
    gaps = np.linalg.norm(rough["component_means"][1:] - fine["component_means"][1:], axis=2)
    assert (gaps.max(axis=1) < rough["component_error"][1:]).all()
    assert gaps.max() > 1e-5 and fine["component_error"][-1] < rough["component_error"][-1] < 0.02
