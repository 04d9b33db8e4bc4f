"""Tables, and the words and numbers in them."""

import csv
import io
import re

import h5py
import numpy as np
import pytest
from gaussgap import text
from kept_results import HOSTILE, RUN, SWEEP, command, edited, retitled


@pytest.fixture
def table(capsys):
    def printed(*words):
        assert command("table", *words) == 0
        return capsys.readouterr().out

    return printed


def rows_of(csv_text):
    return list(csv.DictReader(io.StringIO(csv_text)))


def test_a_sweep_summary_keeps_every_digit_and_its_failed_member(table):
    rows = rows_of(table(SWEEP, "--format", "csv"))
    with h5py.File(SWEEP) as file:
        assert set(rows[0]) == set(file["summary"])
        np.testing.assert_array_equal(
            [float(row["w2.grid"]) for row in rows], file["summary/w2.grid"]
        )
        assert rows[0]["reason"] == file["members/000000"].attrs["reason"]


def test_columns_and_members_can_be_chosen(table):
    chosen = table(SWEEP, "--format=csv", "--where=beta=2", "--columns", "member", "beta")
    assert chosen == "member,beta\n1,2.0\n3,2.0\n"


def test_the_thesis_table_marks_curves_below_w2_and_keeps_bounds_from_grids(table, tmp_path):
    with edited(RUN, tmp_path / "walled.h5") as file:
        del file["summary/w2.continuum"], file["summary/w2.continuum_error"]
        for name, value in {
            "w2.grid": 2,
            "thesis.u1": 3,
            "thesis.u2": 1,
            "thesis.u3": 2e88,
        }.items():
            file["summary"][name][0] = value
    unwalled, walled = rows_of(table(RUN, tmp_path / "walled.h5", "--format=csv"))
    assert float(unwalled["bound.upper"]) > float(unwalled["w2.continuum"])
    assert (walled["bound.upper"], walled["below_w2"]) == ("nan", "thesis.u2")
    assert "| 2 | 3 | **1**† | 2e+88 |" in table(tmp_path / "walled.h5")
    latex = table(tmp_path / "walled.h5", "--format=latex")
    assert r"$3$ & $\mathbf{1}$$^\dagger$ & $2 \times 10^{88}$ \\" in latex


def test_a_title_stays_text_in_every_format(table, tmp_path):
    result = retitled(RUN, tmp_path)
    assert rows_of(table(result, "--format=csv"))[0]["experiment"] == "'" + HOSTILE
    heading, _, row = table(result, "--format=markdown").splitlines()[:3]
    cells = re.split(r"(?<!\\)\|", row)
    assert len(cells) == len(heading.split("|"))
    assert re.sub(r"\\(.)", r"\1", cells[1]).strip() == HOSTILE
    assert not re.search(r"[<$*\[]", re.sub(r"\\.", "", cells[1]))
    cell = table(result, "--format=latex").splitlines()[4].split(" & ")[0]
    inert = re.sub(r'\\text[a-z]+\{"?\}|\\[&%$#_{}]|\{[][*]\}', "", cell)
    assert not re.search(r"[\\&%$#_{}~^<>|]", inert) and "script" in inert


@pytest.mark.parametrize("start", ["=", "+", "-", "@", "\t", "\r", "  ="])
def test_no_cell_begins_a_spreadsheet_formula(start):
    ((cell,),) = csv.reader(io.StringIO(text.for_csv(f"{start}A1;B2"), newline=""))
    assert cell == f"'{start}A1;B2"


def test_a_shortened_bound_is_still_a_bound():
    for value in 10 ** np.random.default_rng(1).uniform(-300, 300, 2000):
        assert value <= float(text.bound(value)) <= 1.0101 * value
    assert [text.bound(value) for value in (0.0, 0.25, 0.9991, np.inf)] == ["0", "0.25", "1", "inf"]


def test_a_value_is_given_to_the_digits_of_its_error():
    assert text.with_error(0.0623456, 0.00121) == "0.0623 ± 0.0013"
    assert text.with_error(-1234.56, 25) == "-1235 ± 25"
