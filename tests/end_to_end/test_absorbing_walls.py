"""Survival and exit times, against closed forms and an independent solver."""

import numpy as np
import pytest
from known_moments import Line, Product
from scipy import integrate, special

TILTED = Line("0.5 - u^3", ("gaussian", 0.2, 0.15), ends=(-1.0, 1.5), absorbing=(False, True))
NOISY = Line("-u", ("gaussian", 0.1, 0.1), "0.5 + 0.3*u", (-1.0, 1.0), (True, True))


def case(target, end, table, start="mean = [0], covariance = 0.01"):
    return f"""
        target = {{ {target} }}
        start = {{ {start} }}
        time = {{ end = {end}, record_every = {end / 4} }}
        gaussian_flow = {{ enabled = false }}
        [fokker_planck]
        {table}
        """


def potential(text, dimension=1):
    return f'kind = "formula", dimension = {dimension}, potential = "{text}"'


def assert_holds(flow, name, expected, most_error):
    error = flow[f"continuum_{name}_error"][-1]
    assert abs(flow[f"continuum_{name}"][-1] - expected) <= error <= most_error


@pytest.mark.parametrize("line", [TILTED, NOISY])
def test_survival_and_exit_time_are_of_second_order(gaussgap, line):
    product = Product((line,), 2, np.eye(1), walls=True)
    errors = []
    for cells in (80, 160):
        flow = gaussgap.run(product.case(f"cells = {cells}\nexit_time = true"))["fokker_planck"]
        survival = np.abs(flow["survival"][1:] - product.truth()["survival"]).max()
        errors.append([survival, flow["mean_exit_time"][0] - line.mean_exit_time()])
    np.testing.assert_allclose(np.divide(*errors), 4, rtol=0.1)
    assert flow["survival"][0] == 1
    assert product.misses(flow)[2] <= 1
    assert_holds(flow, "mean_exit_time", line.mean_exit_time(), 1e-4)
    np.testing.assert_allclose(flow["mass"][()].sum(axis=1), 1)


@pytest.mark.parametrize("propagator", ["automatic", "uniformization", "krylov", "shift-invert"])
def test_two_axes_survive_independently(gaussgap, propagator):
    product = Product((TILTED, NOISY), 1, np.eye(2), walls=True)
    flow = gaussgap.run(product.case(f'cells = 48\npropagator = "{propagator}"'))["fokker_planck"]
    error, _, share = product.misses(flow)
    assert error < 1e-4 and share <= 1
    assert flow["x0"].attrs["boundary"] == "reflecting, absorbing"


def test_the_last_survivors_keep_their_digits(gaussgap):
    table = 'lower = -1\nupper = 1\ncells = 50\nboundary = "absorbing"'
    table += '\nstart = { potential = "-log(cos(pi*x0/2))" }'
    result = gaussgap.run(case(potential("0*x0"), 200, table))
    # The start is the slowest mode of the cells too.
    rate = (2 * np.sin(np.pi / 100) * 25) ** 2
    np.testing.assert_allclose(
        np.log(result["fokker_planck/survival"]), -rate * result["time"][()], rtol=1e-8
    )
    np.testing.assert_allclose(result["fokker_planck/covariance"], 1 - 8 / np.pi**2, rtol=1e-3)


def test_an_escape_over_thirty_kt_from_a_half_open_box(gaussgap):
    table = 'lower = -2\nupper = 0\nboundary = [["open", "absorbing"]]\nexit_time = true'
    text = case(potential("30*(x0^2 - 1)^2"), 1e12, table, "mean = [-1], covariance = 0.004")
    flow = gaussgap.run(text)["fokker_planck"]
    x = np.linspace(-2, 0, 200001)
    energy = 30 * (x**2 - 1) ** 2
    behind = integrate.cumulative_trapezoid(np.exp(-energy), x, initial=0)
    expected = np.trapz((np.exp(energy) * behind)[x > -1], x[x > -1])
    assert flow["mean_exit_time"][0] == pytest.approx(expected, rel=3e-3)
    assert_holds(flow, "mean_exit_time", expected, 1e-3 * expected)
    assert flow["survival"][-1] == pytest.approx(np.exp(-1e12 / expected), rel=1e-2)


def test_a_wall_that_the_flow_drifts_to_ever_faster(gaussgap):
    # With the clock t + t^2, this is Brownian motion with a drift of 1.
    target = 'kind = "drift", dimension = 1, drift = ["1 + 2*t"], diffusion = ["0.5 + t"]'
    table = 'lower = -8\nupper = 1\ncells = 400\nboundary = [["open", "absorbing"]]'
    result = gaussgap.run(case(target, 1, table + "\ntolerance = 1e-6\nstart = { point = [0] }"))
    clock = (result["time"][1:] + 0.5) ** 2 - 0.25
    ahead, behind = (special.ndtr((sign - clock) / np.sqrt(clock)) for sign in (1, -1))
    survival = result["fokker_planck/survival"][1:]
    np.testing.assert_allclose(survival, ahead - np.e**2 * behind, atol=2e-4)


def test_iterations_ranks_and_a_resume_give_the_same_exit(gaussgap):
    text = Product((TILTED, NOISY), 20, np.eye(2), walls=True).case("cells = 24\nexit_time = true")
    whole = gaussgap.run(text)["fokker_planck"]
    resumed = gaussgap.run_interrupted(text, ranks=(3, 1, 2))
    gaussgap.environment["PETSC_OPTIONS"] = "-pc_type mg"
    for other in (resumed, gaussgap.run(text)):
        for name in ("survival", "mean_exit_time", "covariance", "continuum_survival"):
            np.testing.assert_allclose(
                other["fokker_planck"][name], whole[name], 1e-6, 1e-10 * (name == "covariance")
            )


def test_mass_that_never_leaves_takes_forever(gaussgap):
    target = 'kind = "drift", dimension = 1, drift = ["-x0"], diffusion = 0'
    table = 'lower = -1\nupper = 1\ncells = 101\nboundary = "absorbing"\nexit_time = true'
    flow = gaussgap.run(case(target, 0.1, table))["fokker_planck"]
    assert flow["mean_exit_time"][0] == np.inf and flow["survival"][-1] == 1


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ('boundary = "reflecting"\nexit_time = true', "needs a wall that absorbs"),
        ('boundary = "absorbing"\nsteady_state = true', "a wall absorbs this one"),
        ('boundary = "absorbing"\n[jko]', "cannot go with an absorbing wall"),
        ('boundary = ["reflecting", "absorbing"]', "a list within the list"),
        ('boundary = [["periodic", "absorbing"]]', "only one end"),
        ('boundary = [["absorbing"]]', "1 ends, not 2"),
        ('boundary = [["sticky", "open"]]', "must be one of"),
        ('boundary = [["open", "absorbing"]]\nexit_time = true', "outside the open box"),
    ],
)
def test_what_cannot_go_with_such_walls_is_refused(gaussgap, table, complaint):
    text = case(potential("0*x0"), 0.1, f"lower = -5\nupper = 5\ncells = 100\n{table}")
    assert complaint in gaussgap.refusal(text)
