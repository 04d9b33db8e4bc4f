"""Tables, and the words and numbers in them."""

import csv
import io
import re
import shutil
import subprocess
from fractions import Fraction

import h5py
import numpy as np
import pytest
from gaussgap import text
from gaussgap.latex import for_latex
from gaussgap.table_formats import as_latex
from gaussgap.tables import Column, Table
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
    assert r"$3$ & $\mathbf{1}$$^{\dagger}$ & $2 \times 10^{88}$ \\" in latex


def test_the_printed_values_stand_beside_ours_with_their_credit(table, tmp_path):
    result = retitled(RUN, tmp_path, "Asymmetric bimodal")
    (row,) = rows_of(table(result, "--kind=printed", "--format=csv"))
    (plain,) = rows_of(table(result, "--format=csv"))
    names = list(row)
    assert names[names.index("printed.u2") + 1] == "thesis.u2"
    assert row["printed.w2"] == "2.85395" and row["thesis.u2"] == plain["thesis.u2"]
    assert "printed.u1" in row["below_w2"] and "printed.u3" not in row["below_w2"]
    for form in ("markdown", "latex"):
        assert "Gallie" in table(result, "--kind=printed", "--format", form)


def test_a_run_that_is_not_of_the_thesis_has_no_printed_values(capsys):
    assert command("table", RUN, "--kind=printed") == 2
    assert "prints values only for 'Generic'" in capsys.readouterr().err


def test_an_infinite_value_is_tabulated_without_a_warning(tmp_path, capsys):
    with edited(RUN, tmp_path / "run.h5") as file:
        file["summary/thesis.u3"][0] = np.inf
    assert command("table", tmp_path / "run.h5") == 0
    output = capsys.readouterr()
    assert "| inf |" in output.out and not output.err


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
    assert text.with_error(-1234.56, 25) == "-1235 ± 26"
    assert text.with_error(2024.123456789, 2e-8) == "2024.123456789 ± 2e-08"


def test_a_printed_interval_holds_the_stored_one():
    random = np.random.default_rng(2)
    for value, error in random.normal(size=(2000, 2)) * 10 ** random.uniform(-9, 9, (2000, 2)):
        centre, radius = map(Fraction, text.with_error(value, abs(error)).split(" ± "))
        assert abs(centre - Fraction(repr(float(value)))) + abs(error) <= radius * (1 + 1e-15)
        assert radius <= 1.2 * abs(error) + 1e-16 * abs(value)
        assert float(text.lower_bound(value)) <= value <= float(text.bound(value))


def test_a_summary_rounds_each_column_in_its_safe_direction(table, tmp_path):
    shown = {
        "kalman.predicted_upper": (0.12345611, "0.123457"),
        "bound.statistical": (0.12345611, "0.123457"),
        "posterior.lower_whitened": (0.12345699, "0.123456"),
        "fokker_planck.spectral_gap": (0.12345611, "0.123456"),
        "w2.continuum_error": (1.0000001e-7, "1.00001e-07"),
        "w2.continuum": (1000.123456789123, "1000.12345679"),
    }
    with edited(RUN, tmp_path / "run.h5") as file:
        for name, (value, _) in shown.items():
            file["summary"].require_dataset(name, 1, float)[0] = value
    row = table(tmp_path / "run.h5", "--columns", *shown).splitlines()[2]
    assert row.strip("| ").split(" | ") == [words for _, words in shown.values()]


def test_a_coefficient_is_printed_within_its_error(table, tmp_path):
    with edited(RUN, tmp_path / "run.h5") as file:
        file["posterior/mean"][0], file["posterior/error"][0] = 2024.123456789012, 8.18e-11
    row = table(tmp_path / "run.h5", "--kind=intervals").splitlines()[2]
    _, mean, _, error = row.strip("| ").split(" | ")
    assert abs(float(mean) - 2024.123456789012) + 8.18e-11 <= float(error) < 8.4e-11


def test_letters_beyond_ascii_become_commands():
    assert for_latex("β = 2") == r"$\beta$ = 2"
    assert for_latex("Gro\u0308ße, é²") == r"Gr\"{o}\ss{}e, \'{e}\textsuperscript{2}"
    assert for_latex("\u00b5 中") == r"$\mu$ {[}U+4E2D{]}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_table_compiles_in_a_bare_article(table, tmp_path):
    blocks = (0x20, 0x530), (0x1E00, 0x2300), (0x27E0, 0x27F0), (0x1D6A8, 0x1D700)
    letters = "".join(chr(code) for first, last in blocks for code in range(first, last))
    cells = [letters[k : k + 40] for k in range(0, len(letters), 40)] + ["\u0301中😀"]
    titled = retitled(RUN, tmp_path, "Quartic well, β = 2")
    body = table(titled, "--format=latex") + "\n" + as_latex(Table([Column("Δ", cells)]))
    assert body.isascii()
    article = f"\\documentclass{{article}}\\begin{{document}}\n{body}\\end{{document}}\n"
    (tmp_path / "article.tex").write_text(article)
    latex = ["pdflatex", "-halt-on-error", "-draftmode", "article.tex"]
    done = subprocess.run(latex, cwd=tmp_path, capture_output=True, text=True, input="")
    assert done.returncode == 0, done.stdout
    assert "Missing character" not in (tmp_path / "article.log").read_text(errors="replace")
