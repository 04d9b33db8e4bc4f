"""The estimate of memory, and the refusal of a run that would not fit."""

import re
import subprocess

import pytest


def case(dimension, tables):
    return f"""
target = {{ kind = "gaussian", mean = {[0.0] * dimension}, covariance = 1.0 }}
start = {{ mean = 1.0, covariance = 2.0 }}
{tables}
"""


def run_after(gaussgap, preamble, path):
    """The shell's `preamble` comes before the command."""
    command = gaussgap.command("run", path, "-o", "out.h5")
    return subprocess.run(
        ["bash", "-c", f'{preamble} "$@"', "bash", *command],
        cwd=gaussgap.folder,
        env=gaussgap.environment,
        capture_output=True,
        text=True,
    )


LONG_SERIES = case(60, "time = { end = 1.0, record_every = 0.0005 }")
PARTICLES = case(10, "time.end = 0.02\nmala = { particles = 1e6, step = 0.01 }")


@pytest.mark.parametrize("text", [LONG_SERIES, PARTICLES], ids=["series", "particles"])
def test_the_estimate_is_near_the_peak(gaussgap, text):
    path = gaussgap.case(text)
    estimate = float(re.search(r"memory: (\S+) MB", gaussgap("check", path).stdout)[1])
    done = run_after(gaussgap, "/usr/bin/time -f %M", path)
    assert done.returncode == 0, done.stderr
    assert 0.9 < estimate / (int(done.stderr.split()[-1]) * 1024 / 1e6) < 2


@pytest.mark.parametrize("limit", ["-v", "-d"])
@pytest.mark.parametrize(
    ("text", "key"),
    [
        (case(100, "time = { end = 1.0, record_every = 0.0001 }"), "raise `time.record_every`"),
        (PARTICLES.replace("1e6", "1e7"), "lower `mala.particles`"),
        (case(2, "time.end = 1.0\nfokker_planck.cells = 5000"), "lower `fokker_planck.cells`"),
    ],
    ids=["series", "particles", "cells"],
)
def test_a_refusal_comes_first_and_names_the_key(gaussgap, limit, text, key):
    done = run_after(gaussgap, f"ulimit {limit} 1270000;", gaussgap.case(text))
    assert done.returncode == 2 and key in done.stderr, done.stderr


def test_a_run_that_is_only_just_admitted_ends(gaussgap):
    path, kilobytes = gaussgap.case(LONG_SERIES), 560_000
    refusal = run_after(gaussgap, f"ulimit -v {kilobytes};", path).stderr
    needed, free = map(float, re.findall(r"(\S+) MB", refusal))
    done = run_after(gaussgap, f"ulimit -v {int(kilobytes + 1000 * (needed - free + 2))};", path)
    assert done.returncode == 0, done.stderr
