"""Which members a [sweep] has, and how they reach the ranks."""

import tomllib

import h5py
import numpy as np
import pytest
from conftest import assert_same_datasets
from scipy.stats import qmc
from test_commands import CASE

GRID = "[fokker_planck]\nlower = -9\nupper = 9\ncells = 64\n[w2]\nevery = 0.5\n"
# The flow of the second member diverges.
UNSTABLE = '[sweep]\n"target.potential" = ["x0^2", "-x0^4", "x0^4", "2*x0^2"]\n'


def assert_members_follow_their_keys(result):
    """The Ornstein-Uhlenbeck mean, from the columns of the summary."""
    summary = result["summary"]
    rate = summary["target.parameters.k"][()]
    end = summary["time"][()]
    means = [member["gaussian_flow/mean"][-1, 0] for member in result["members"].values()]
    np.testing.assert_allclose(means, 3 * np.exp(-rate * end), rtol=1e-5)


def test_the_product_is_in_file_order_with_the_last_key_fastest(gaussgap):
    result = gaussgap.run(
        CASE
        + """[sweep]
        target.parameters.k = [1, 2]
        "beta" = { from = 0.5, to = 8, count = 3, spacing = "log" }
        time.end = { from = 1, to = 2, count = 2 }
        """,
        ranks=2,
    )
    summary = result["summary"]
    assert list(summary["target.parameters.k"]) == [1] * 6 + [2] * 6
    assert list(summary["beta"]) == [0.5, 0.5, 2, 2, 8, 8] * 2
    assert list(summary["time.end"]) == [1, 2] * 6
    assert set(summary["status"].asstr()) == {"complete"}
    assert_members_follow_their_keys(result)
    # The default interval follows each member's end, also when the stored case runs again.
    assert "record_every" not in tomllib.loads(result.attrs["case"])["time"]
    assert_same_datasets(gaussgap.run(result.attrs["case"]), result)


def test_keys_vary_together_and_by_sobol_points(gaussgap):
    result = gaussgap.run(
        CASE
        + """[sweep.together]
        "time.end" = [1, 2]
        "start.covariance" = [[3], [4]]
        [sweep.sobol]
        count = 8
        "target.parameters.k" = { from = 1, to = 3 }
        "beta" = { from = 1, to = 100, spacing = "log" }
        """
    )
    points = np.tile(qmc.Sobol(2, scramble=False).random(8), (2, 1))
    np.testing.assert_allclose(result["summary/target.parameters.k"], 1 + 2 * points[:, 0])
    np.testing.assert_allclose(result["summary/beta"], 100 ** points[:, 1])
    assert list(result["summary/start.covariance"].asstr()) == ["[3]"] * 8 + ["[4]"] * 8
    assert_members_follow_their_keys(result)


def test_members_come_from_a_csv_as_people_save_it(gaussgap):
    members = gaussgap.folder / "members.csv"
    members.write_bytes(
        "\ufeffMy members\r\n\r\nTarget.Parameters.K; Time.End ;start.mean;title\r\n"
        "0,5;2;[3];first\r\n\r\n1,25;1;[3.0];second\r\n".encode()
    )
    command = ("run", gaussgap.case(CASE + '[sweep]\ncsv = "members.csv"'), "-o", "out.h5")
    gaussgap(*command)
    with h5py.File(gaussgap.folder / "out.h5") as result:
        assert list(result["summary/target.parameters.k"]) == [0.5, 1.25]
        assert list(result["summary/title"].asstr()) == ["first", "second"]
        assert_members_follow_their_keys(result)
    members.write_bytes(members.read_bytes().replace(b"1,25", b"1,75"))
    assert f"the contents of {members}" in gaussgap(*command, status=2).stderr


@pytest.mark.parametrize(
    ("sweep", "words"),
    [
        ("beta = [1, 2, -3]", "member 2 (beta = -3)"),
        ("betta = [1]", "mean `beta`"),
        ("beta = []", "a list of values"),
        ('"target.parameters.q" = [1]', "no parameter `q`"),
        ("together = { beta = [1, 2], time.end = [1] }", "varies with it"),
        ('beta = [1]\ntogether = { beta = [2], "time.end" = [1] }', "swept twice"),
        ("beta = {from=1, to=2, count=2000}\ntime.end = {from=1, to=2, count=2000}", "the limit"),
    ],
)
def test_check_finds_a_bad_member(gaussgap, sweep, words):
    case = gaussgap.case(f"{CASE}[sweep]\n{sweep}")
    assert words in gaussgap("check", case, status=2).stderr


def test_check_describes_a_sweep_and_its_estimate_is_near(gaussgap):
    case = gaussgap.case(CASE + GRID + '[sweep]\n"fokker_planck.cells" = [64, 128]')
    printed = gaussgap("check", case, ranks=2).stdout
    assert "2 members" in printed and "128 cells" in printed and "Estimated memory" in printed
    number, unit = printed.split("Estimated output: ")[1].split()[:2]
    written = (gaussgap.folder / gaussgap.run(case).filename).stat().st_size
    assert unit == "kB," and 0.5 < float(number) * 1e3 / written < 2


def test_an_override_of_a_swept_key_is_not_ignored(gaussgap):
    case = CASE + "[sweep]\nbeta = [1, 2]"
    assert "is swept" in gaussgap.refusal(case, "--set", "beta=3")
    assert list(gaussgap.run(case, "--set", "sweep.beta=[3]")["summary/beta"]) == [3]


def test_groups_of_any_size_give_the_same_result_over_loopback_tcp(gaussgap):
    case = CASE + GRID + "[sweep]\nbeta = [1, 2, 3, 4, 5]"
    alone = gaussgap.run(case)
    gaussgap.environment |= {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
    assert_same_datasets(gaussgap.run(case, ranks=3), alone)
    in_pairs = gaussgap.run(case, "--ranks-per-member", 2, ranks=4)
    assert_same_datasets(in_pairs, alone, rtol=1e-7, atol=1e-10)


def test_a_member_fails_in_a_group_of_ranks_and_only_it_is_retried(gaussgap):
    command = ("run", gaussgap.case(CASE + UNSTABLE), "-o", "out.h5")
    errors = gaussgap(*command, "--ranks-per-member", 2, ranks=2, status=1).stderr
    assert errors.count("member 1 failed") == 1

    def seconds():
        with h5py.File(gaussgap.folder / "out.h5") as result:
            assert result.attrs["status"] == "failed"
            assert (
                list(result["summary/status"].asstr()) == ["complete", "failed"] + ["complete"] * 2
            )
            assert "t = " in result["members/000001"].attrs["reason"]
            assert np.isnan(result["summary/bound.upper"][1])
            return result["summary/seconds"][()]

    first = seconds()
    gaussgap(*command, status=1)
    assert (seconds() == first).all()
    gaussgap(*command, "--retry-failed", status=1)
    assert list(seconds() == first) == [True, False, True, True]


def test_shards_share_a_directory_and_merge(gaussgap):
    case = gaussgap.case(CASE + GRID + "[sweep]\nbeta = { from = 1, to = 2, count = 7 }")
    command = ("run", case, "-o", "out.h5", "--shard")
    for shard in [gaussgap.spawn(*command, f"{index}/3") for index in (0, 1)]:
        assert shard.wait() == 0, shard.communicate()
    assert "different case" in gaussgap(*command, "2/3", "--set", "time.end=2", status=2).stderr
    assert "5 complete, 0 failed, 2 pending" in gaussgap("merge", "out.h5", status=3).stdout
    gaussgap(*command, "2/3", ranks=2)
    gaussgap("merge", "out.h5", ranks=2)
    assert_same_datasets(h5py.File(gaussgap.folder / "out.h5"), gaussgap.run(case))
    assert not (gaussgap.folder / "out.h5.work").exists()
