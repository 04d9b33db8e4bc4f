"""Runs the built program as a user would. GAUSSGAP names it; the default is build/gaussgap."""

import itertools
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("GAUSSGAP", ROOT / "build" / "gaussgap")).resolve()
ENVIRONMENT = {
    **os.environ,
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    # Tests run side by side, on more ranks than there are cores.
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OPENBLAS_NUM_THREADS": "1",
}


class Gaussgap:
    """The program, working in a folder of its own."""

    def __init__(self, folder, sessions):
        self.folder = folder
        # Launches that share a session directory remove it under each other.
        self.environment = {**ENVIRONMENT, "OMPI_MCA_orte_tmpdir_base": str(sessions)}
        self._numbers = itertools.count()

    def command(self, *arguments, ranks=1):
        launcher = ["mpirun", "--oversubscribe", "-n", str(ranks)] if ranks > 1 else []
        return [*launcher, str(PROGRAM), *map(str, arguments)]

    def __call__(self, *arguments, ranks=1, status=0):
        """Runs a command, checks its exit status, and returns the finished process."""
        process = subprocess.run(
            self.command(*arguments, ranks=ranks),
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert process.returncode == status, process.stdout + process.stderr
        return process

    def spawn(self, *arguments, ranks=1):
        """Starts a command, and returns the running process."""
        return subprocess.Popen(
            self.command(*arguments, ranks=ranks),
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def case(self, text):
        """Saves the text of a case and returns its path. A path is returned as it is."""
        if isinstance(text, Path):
            return text
        path = self.folder / f"case{next(self._numbers)}.toml"
        path.write_text(text)
        return path

    def run(self, case, *arguments, ranks=1, status=0):
        """Runs a case and returns its open result."""
        output = self.folder / f"result{next(self._numbers)}.h5"
        self("run", self.case(case), "-o", output, *arguments, ranks=ranks, status=status)
        return h5py.File(output)

    def refusal(self, case, *arguments, status=2, ranks=1):
        """Runs a case that must not succeed, and returns its standard error."""
        output = self.folder / f"refused{next(self._numbers)}.h5"
        return self(
            "run", self.case(case), "-o", output, *arguments, ranks=ranks, status=status
        ).stderr

    def run_interrupted(self, case, *arguments, ranks=(1, 2)):
        """Stops a run at a checkpoint after one step on each number of ranks, and ends it on the
        last of them. Returns its open result."""
        output = self.folder / f"resumed{next(self._numbers)}.h5"
        command = ("run", self.case(case), "-o", output)
        for count in ranks[:-1]:
            self(*command, "--wall-time", "0", *arguments, ranks=count, status=3)
        self(*command, *arguments, ranks=ranks[-1])
        return h5py.File(output)


def datasets_of(group):
    found = {}
    group.visititems(lambda path, item: found.update({path: item}))
    return {path: item for path, item in found.items() if isinstance(item, h5py.Dataset)}


def assert_same_datasets(actual, expected, rtol=0, atol=0):
    """All but the timings."""
    assert datasets_of(actual).keys() == datasets_of(expected).keys()
    for path, dataset in datasets_of(expected).items():
        if dataset.dtype.kind != "f":
            np.testing.assert_array_equal(actual[path][()], dataset[()], path)
        elif path != "summary/seconds":
            np.testing.assert_allclose(actual[path][()], dataset[()], rtol, atol, err_msg=path)


@pytest.fixture
def gaussgap(tmp_path, tmp_path_factory):
    return Gaussgap(tmp_path, tmp_path_factory.mktemp("mpi"))
