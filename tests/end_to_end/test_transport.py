"""The w2 command."""

import json

import h5py
import numpy as np
import pytest
from scipy.optimize import linprog


def w2(gaussgap, *arguments, ranks=1):
    return json.loads(gaussgap("w2", *arguments, "--json", ranks=ranks).stdout)


def save_pair(folder, shape, seed=0):
    random = np.random.default_rng(seed)
    pair = random.integers(1, 100, (2, *shape)) * (random.random((2, *shape)) < 0.8)
    np.save(folder / "a.npy", pair[0].astype(float))
    np.save(folder / "b.npy", pair[1].astype(float))
    return pair[0], pair[1]


def dense_costs(shape, spacing, periodic):
    cells = np.indices(shape).reshape(len(shape), -1).T
    steps = np.abs(cells[:, None] - cells[None])
    steps = np.where(periodic, np.minimum(steps, np.array(shape) - steps), steps)
    return ((steps * spacing) ** 2).sum(axis=2)


def dense_optimum(source, target, costs):
    eye, ones = np.eye(source.size), np.ones(source.size)
    marginals = np.concatenate([source.ravel() / source.sum(), target.ravel() / target.sum()])
    sums = np.vstack([np.kron(eye, ones), np.kron(ones, eye)])
    return linprog(costs.ravel(), A_eq=sums, b_eq=marginals).fun


def test_the_plan_file_holds_an_optimal_plan_and_its_dual(gaussgap):
    shape, spacing = (4, 5, 3), (0.3, 1.0, 0.7)
    source, target = save_pair(gaussgap.folder, shape)
    options = ("--periodic-axes", 1, "-o", "plan.h5", "--interpolate", "0,0.25,1")
    result = w2(gaussgap, "--spacing", *spacing, "a.npy", "b.npy", *options)
    costs = dense_costs(shape, spacing, [False, True, False])
    assert result["w2_squared"] == pytest.approx(dense_optimum(source, target, costs), rel=1e-9)
    assert result["w2"] == np.sqrt(result["w2_squared"])
    assert 0 < result["gap"] < 1e-12
    assert result["seconds"] > 0

    a, b = source / source.sum(), target / target.sum()
    with h5py.File(gaussgap.folder / "plan.h5") as file:
        plan = np.zeros_like(costs)
        plan[file["plan/source"][:], file["plan/target"][:]] = file["plan/mass"][:]
        u, v = file["source_potential"][:], file["target_potential"][:]
        destination = file["barycentric_map"][:]
        path = file["interpolation/mass"][:]
        x0 = file["x0"][:][:, None, None]
    np.testing.assert_allclose([plan.sum(1), plan.sum(0)], [a.ravel(), b.ravel()], atol=1e-15)
    assert (plan * costs).sum() == pytest.approx(result["w2_squared"], rel=1e-13)
    assert (a * u + b * v).sum() == pytest.approx(result["w2_squared"], rel=1e-12)
    assert (u.ravel()[:, None] + v.ravel() <= costs + 1e-12).all()
    assert (a * destination[..., 0]).sum() == pytest.approx((b * x0).sum(), rel=1e-13)
    np.testing.assert_allclose(path[[0, 2]], [a, b], atol=1e-15)
    assert (path[1] * x0).sum() == pytest.approx(((0.75 * a + 0.25 * b) * x0).sum(), rel=1e-13)


def test_every_format_gives_the_same_masses(gaussgap):
    source, _ = save_pair(gaussgap.folder, (5, 7))
    np.savetxt(gaussgap.folder / "a.csv", source, delimiter=",")
    with h5py.File(gaussgap.folder / "a.h5", "w") as file:
        file["deep/mass"] = source.astype(">i2")
        file["series"] = [source + 1, source]
    names = ["a.csv", "a.h5:/deep/mass", "a.h5:/series[-1]"]
    for number, kind in enumerate(["u1", ">i2", "<u4", ">i8", "<f2", ">f4", ">f8", "longdouble"]):
        names.append(f"{number}.npy")
        array = source.astype(kind, order="CF"[number % 2])
        with open(gaussgap.folder / names[-1], "wb") as file:
            np.lib.format.write_array(file, array, version=(1 + number % 3, 0))
    for name in names:
        result = w2(gaussgap, name, "a.npy")
        assert (result["w2"], result["gap"]) == (0, 0), name


def test_rows_columns_and_lists_are_one_dimensional(gaussgap):
    (gaussgap.folder / "row.csv").write_text("1,0,0,0,0\n")
    (gaussgap.folder / "column.csv").write_text("0\n0\n0\n0\n7\n")
    np.save(gaussgap.folder / "mask.npy", np.arange(5) == 3)
    assert gaussgap("w2", "row.csv", "column.csv", "--spacing", 0.5).stdout.startswith("W2 = 2\n")
    assert w2(gaussgap, "row.csv", "mask.npy", "--periodic")["w2"] == 2


def test_ranks_share_one_problem_and_write_the_same_plan(gaussgap):
    save_pair(gaussgap.folder, (131, 97))
    serial = w2(gaussgap, "a.npy", "b.npy", "--spacing", "1,1.3", "-o", "1.h5")
    shared = w2(gaussgap, "a.npy", "b.npy", "--spacing", "1,1.3", "-o", "3.h5", ranks=3)
    assert (shared["w2"], shared["gap"]) == (serial["w2"], serial["gap"])
    with h5py.File(gaussgap.folder / "1.h5") as one, h5py.File(gaussgap.folder / "3.h5") as three:
        np.testing.assert_array_equal(one["plan/mass"], three["plan/mass"])


def test_ranks_read_their_own_parts(gaussgap):
    folder = gaussgap.folder
    source, target = save_pair(folder, (131, 97))
    np.savetxt(folder / "b.csv", target, delimiter=",")
    with h5py.File(folder / "data.h5", "w") as file:
        file["both"] = [source, target]
    expected = w2(gaussgap, "a.npy", "b.npy")
    for name in ("data.h5:/both[1]", "b.csv"):
        shared = w2(gaussgap, "a.npy", name, ranks=3)
        assert (shared["w2"], shared["gap"]) == (expected["w2"], expected["gap"])
    target[130, 5] = -1
    np.save(folder / "b.npy", target)
    message = gaussgap("w2", "a.npy", "b.npy", status=2, ranks=2).stderr
    assert message.count("b.npy, index [130, 5]: the mass is -1") == 1


def test_a_different_file_is_replaced_only_by_force(gaussgap):
    save_pair(gaussgap.folder, (3, 3))
    w2(gaussgap, "a.npy", "b.npy", "-o", "plan.h5")
    w2(gaussgap, "a.npy", "b.npy", "-o", "plan.h5")
    assert "--force" in gaussgap("w2", "b.npy", "a.npy", "-o", "plan.h5", status=2).stderr
    w2(gaussgap, "a.npy", "a.npy", "-o", "plan.h5", "--force")
    with h5py.File(gaussgap.folder / "plan.h5") as file:
        assert file["w2"][0] == 0


def test_capped_work_is_a_failure_and_never_a_number(gaussgap):
    save_pair(gaussgap.folder, (30, 30))
    capped = ("--max-pivots-per-cell", 0.1, "-o", "plan.h5")
    process = gaussgap("w2", "a.npy", "b.npy", *capped, status=1, ranks=2)
    assert process.stderr.count("cap of 90 pivots") == 1
    assert process.stdout == ""
    assert not (gaussgap.folder / "plan.h5").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["negative.csv"], "negative.csv, row 2, column 3: the mass is -1"),
        (["nan.csv"], "nan.csv, line 2"),
        (["inf.npy"], "inf.npy, index [1, 0]: the mass is inf"),
        (["zero.npy"], "zero.npy: every mass is zero"),
        (["turned.npy"], "a.npy is 2 x 3 and turned.npy is 3 x 2"),
        (["complex.npy"], "complex.npy does not hold real numbers"),
        (["cut.npy"], "cut.npy is not a whole .npy file"),
        (["absent.npy"], "cannot read absent.npy"),
        (["data.h5"], "name a dataset of data.h5"),
        (["data.h5:/other"], "data.h5 has no dataset /other"),
        (["data.h5:/huge"], "past the limit"),
        (["data.h5:/huge[100000]"], "has 100000 entries"),
        (["data.h5:/text"], "cannot read data.h5:/text as numbers"),
        (["b.npy", "--spacing", "1,2,3"], "--spacing lists 3 values"),
        (["b.npy", "--spacing", "0"], "--spacing takes positive numbers"),
        (["b.npy", "--periodic-axes", "2"], "has no axis 2"),
        (["b.npy", "--interpolate", "0.5"], "needs -o"),
        (["b.npy", "-o", "nowhere/plan.h5"], "no such directory"),
    ],
)
def test_bad_input_is_named(gaussgap, arguments, message):
    folder = gaussgap.folder
    source, _ = save_pair(folder, (2, 3))
    (folder / "negative.csv").write_text("1,2,3\n4,5,-1\n")
    (folder / "nan.csv").write_text("1,2,3\n4,nan,6\n")
    np.save(folder / "inf.npy", [[1, 1, 1], [np.inf, 1, 1]])
    np.save(folder / "zero.npy", 0 * source)
    np.save(folder / "turned.npy", source.T)
    np.save(folder / "complex.npy", 1j * source)
    (folder / "cut.npy").write_bytes((folder / "a.npy").read_bytes()[:-1])
    with h5py.File(folder / "data.h5", "w") as file:
        file.create_dataset("huge", (100000, 100000), "f8", chunks=(10, 10))
        file["text"] = [b"one", b"two"]
    assert message in gaussgap("w2", "a.npy", *arguments, status=2).stderr
