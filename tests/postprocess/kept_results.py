"""The kept results of format version 1, and the command line called in this process."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import h5py
from gaussgap.cli import main

REFERENCE = Path(__file__).resolve().parents[1] / "reference"
RUN = REFERENCE / "format1_run.h5"
SWEEP = REFERENCE / "format1_sweep.h5"
HOSTILE = r"""=1+1, <script>alert("x")</script> $\frac{a$ & 50%_#{}~^|*[b]"""


def command(*words):
    return main([str(word) for word in words])


@contextmanager
def edited(source, copy):
    shutil.copy(source, copy)
    with h5py.File(copy, "r+") as file:
        yield file


def retitled(source, folder, title=HOSTILE):
    with edited(source, folder / "retitled.h5") as file:
        rest = file.attrs["case"].split("\n", 1)[1]
        file.attrs["case"] = f"title = '{title}'\n{rest}"
    return folder / "retitled.h5"
