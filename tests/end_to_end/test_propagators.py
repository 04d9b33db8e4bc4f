"""Every propagator beside SciPy, PETSc's options and logs, and the division among ranks."""

import re

import h5py
import numpy as np
import pytest
from conftest import ROOT, assert_same_datasets
from grid_references import bent_well, crossing_error, generator_of, shaken_trap
from scipy import linalg, sparse

EXAMPLES = ROOT / "inputs" / "propagators"
WELLS = EXAMPLES / "automatic.toml"
SAVE = ("--set", "fokker_planck.save_operator=true")


def saved_operator(flow):
    saved = flow["operator"]
    return sparse.csr_matrix((saved["data"][()], saved["indices"][()], saved["indptr"][()]))


@pytest.mark.parametrize("name", ["uniformization", "krylov", "expokit", "shift_invert"])
def test_an_example_agrees_with_scipy(gaussgap, name):
    flow = gaussgap.run(EXAMPLES / f"{name}.toml")["fokker_planck"]
    expected = bent_well(flow["x0"][()], flow["x1"][()], flow["mass"][0])
    assert np.abs(flow["mass"][-1] - expected).sum() < 1e-9


def test_magnus_steps_agree_with_an_integrator(gaussgap):
    flow = gaussgap.run(EXAMPLES / "magnus.toml")["fokker_planck"]
    expected = shaken_trap(flow["x0"][()], flow["mass"][0], 2)
    assert np.abs(flow["mass"][-1] - expected).sum() < 1e-9


def assert_crosses_as_on_a_line(flow):
    error, left = crossing_error(flow["x0"][()], flow["mass"], 20, 3e8)
    assert 0.1 < left < 0.9
    assert error < 1e-9


def test_implicit_steps_cross_a_barrier(gaussgap):
    assert_crosses_as_on_a_line(gaussgap.run(WELLS)["fokker_planck"])


def test_a_grid_with_slow_factors_takes_multigrid(gaussgap):
    process = gaussgap("run", EXAMPLES / "multigrid.toml", "-o", "out.h5", "--", "-log_view")
    assert "GridCoarsen" in process.stdout
    assert_crosses_as_on_a_line(h5py.File(gaussgap.folder / "out.h5")["fokker_planck"])


@pytest.mark.parametrize(
    "options", ["-pc_type lu", "-pc_type gamg", "-ksp_type lgmres -pc_type mg -ksp_rtol 1e-2"]
)
def test_another_solver_is_used_and_is_as_accurate(gaussgap, options):
    process = gaussgap("run", WELLS, "-o", "out.h5", "--", *options.split(), "-ksp_view")
    assert f"type: {options.split()[1]}" in process.stdout
    assert "nothing used" not in process.stderr
    assert_crosses_as_on_a_line(h5py.File(gaussgap.folder / "out.h5")["fokker_planck"])


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("-pc_type jacobi -ksp_type preonly", "stall"),
        ("-pc_type nonsense", "nonsense"),
        ("-pc_type mg -pc_mg_levels 5", "its own levels"),
    ],
)
def test_a_solver_that_cannot_work_is_refused(gaussgap, options, reason):
    assert reason in gaussgap.refusal(WELLS, "--", *options.split(), status=1)


def test_multigrid_resumes_on_other_ranks(gaussgap):
    result = gaussgap.run_interrupted(WELLS, "--", "-pc_type", "mg", ranks=(1, 1, 2))
    assert_crosses_as_on_a_line(result["fokker_planck"])


def test_the_log_shows_the_default_run_and_unused_options_are_named(gaussgap):
    case = ("run", EXAMPLES / "uniformization.toml", "--set", "fokker_planck.propagator=automatic")
    process = gaussgap(*case, "-o", "out.h5", "--", "-log_view", "-ksp_typo", "cg")
    stage = process.stdout.split("Event Stage 1: Time steps")[1]
    assert float(re.search(r"^MatMult +(?:\S+ +){4}(\S+)", stage, re.MULTILINE)[1]) > 1e6
    assert "nothing used the PETSc option -ksp_typo\n" in process.stderr


TURNING_WELLS = """
    start = { mean = [1, 0], covariance = 0.01 }
    time = { end = 1e7, record_every = 1e6 }
    fokker_planck = { lower = -2, upper = 2, cells = [40, 36], steady_state = true }
    [target]
    kind = "drift"
    dimension = 2
    drift = ["-4*x0*(x0^2 - 1) - 0.1 + 2*x1", "-2*x1 - 4*x0*(x0^2 - 1)"]
    diffusion = 0.04
    """


def test_multigrid_finds_the_steady_state_and_the_gap_that_elimination_does(gaussgap):
    modes = ("--set", "fokker_planck.eigenvalues=2")
    direct = gaussgap.run(TURNING_WELLS, *modes)["fokker_planck"]
    iterated = gaussgap.run(TURNING_WELLS, *modes, "--", "-pc_type", "mg")["fokker_planck"]
    assert direct["steady_state"][()].min() < 1e-40
    for name in ("steady_state", "eigenvalues", "kl_to_target"):
        np.testing.assert_allclose(
            iterated[name], direct[name], rtol=1e-6, atol=1e-14, err_msg=name
        )
    np.testing.assert_allclose(np.log(iterated["steady_state"]), np.log(direct["steady_state"]))


def test_the_saved_operator_is_the_generator_with_its_margins(gaussgap):
    case = """
        target = { kind = "formula", dimension = 2, potential = "x0^2/2 + x0*x1/3 + x1^4/4" }
        start = { mean = [0.5, 0], covariance = 0.2 }
        time = { end = 0.3 }
        fokker_planck = { lower = [-6, -4], upper = [6, 4], cells = [20, 16] }
        """
    flow = gaussgap.run(case, *SAVE, ranks=3)["fokker_planck"]
    saved, generator = flow["operator"], saved_operator(flow)
    x, y = saved["centres"][()].T.reshape(2, *saved["cells"])
    expected = generator_of(x**2 / 2 + x * y / 3 + y**4 / 4, (0.6, 0.5))
    np.testing.assert_allclose(generator.toarray(), expected.toarray(), rtol=1e-11)

    in_box = saved["in_box"][()] == 1
    start = np.zeros(in_box.size)
    start[in_box] = flow["mass"][0].ravel()
    end = (linalg.expm(0.3 * generator.toarray()) @ start)[in_box]
    assert np.abs(end / end.sum() - flow["mass"][-1].ravel()).sum() < 1e-9


# Large enough that each of 27 ranks has a part of the window.
BLOCK = """
    start = { mean = [0.3, 0, -0.2], covariance = 0.3 }
    time = { end = 0.02, record_every = 0.02 }
    [target]
    kind = "formula"
    dimension = 3
    potential = "x0^2/2 + sin(pi*x1 + x0) + x2^2/2 + x0*x2/3"
    [fokker_planck]
    lower = [-3, -1, -3.5]
    upper = [3, 1, 3.5]
    cells = [48, 44, 56]
    boundary = ["reflecting", "periodic", "reflecting"]
    currents = true
    """


@pytest.mark.parametrize("ranks", [2, 8, 27])
def test_explicit_steps_do_not_depend_on_the_ranks(gaussgap, ranks):
    alone, divided = (gaussgap.run(BLOCK, ranks=count)["fokker_planck"] for count in (1, ranks))
    assert_same_datasets(divided, alone, rtol=1e-10, atol=1e-13)


@pytest.mark.parametrize(("ranks", "preconditioner"), [(8, "shell"), (3, "mg")])
def test_implicit_steps_do_not_depend_on_the_ranks(gaussgap, ranks, preconditioner):
    result = gaussgap.run(WELLS, "--", "-pc_type", preconditioner, ranks=ranks)
    assert_crosses_as_on_a_line(result["fokker_planck"])
