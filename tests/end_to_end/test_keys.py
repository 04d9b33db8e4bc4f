"""`gaussgap keys`, and the manual's page that it writes."""

import re

import pytest
from conftest import ROOT

CASE = """
    target = { kind = "formula", dimension = 1, potential = "x0^2/2" }
    start = { mean = [1.0], covariance = 1 }
    time = { end = 0.01 }
    fokker_planck = { lower = -7, upper = 7, cells = 20 }
    coupling = {}
    mixture_flow = {}
"""


def test_the_manual_has_the_declared_keys(gaussgap):
    page = (ROOT / "docs/reference/keys.md").read_text()
    assert page[page.index("## ") :] == gaussgap("keys").stdout, "run tools/write-keys"


def test_one_table_is_listed_alone_and_a_misspelt_one_is_refused(gaussgap):
    names = re.findall(r"^\| `(\S+)`", gaussgap("keys", "time").stdout, re.MULTILINE)
    assert names == ["time.end", "time.record_every"]
    assert "Did you mean `coupling`" in gaussgap("keys", "copling", status=2).stderr


@pytest.mark.parametrize("table", ["gaussian_flow", "fokker_planck", "coupling", "mixture_flow"])
def test_the_listed_defaults_are_those_of_the_filled_in_case(gaussgap, table):
    case = gaussgap.run(CASE).attrs["case"]
    section = case.split(f"[{table}]\n")[1].split("\n[")[0]
    listed = re.findall(
        r"^\| `\w+\.(\w+)` \|[^|]*\| `(.*?)` \|", gaussgap("keys", table).stdout, re.M
    )
    assert len(listed) >= 3
    for key, default in listed:
        assert f"{key} = {default}\n" in section + "\n"


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("coupling.confidence=1", "at least 0.8 and below 1"),
        ("coupling.particles=99", "from 100 to 1000000000"),
        ("mixture_flow.spread=0", "above 0 and below 1"),
        ("fokker_planck.tolerance=1", "between 1e-14 and 0.1"),
    ],
)
def test_the_declared_limits_are_enforced(gaussgap, setting, words):
    message = gaussgap.refusal(CASE, "--set", setting)
    assert words in message and setting.split("=")[0] in message
