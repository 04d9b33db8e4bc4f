"""Kills jobs at seeded moments, resumes each on another number of ranks, and checks the work."""

import contextlib
import itertools
import os
import random
import signal
import time
from collections import Counter
from functools import partial
from pathlib import Path

import h5py
from conftest import assert_same_datasets, datasets_of
from test_resuming import finished_seconds

COMMON = """
target = { kind = "formula", dimension = 1, potential = "x0^2/2 + x0^4/10" }
start = { mean = [1], covariance = 0.5 }
time = { end = 0.5, record_every = 0.1 }
ula = { particles = 64, step = 0.01, seed = 1, save_every = 0.1 }
"""
GRID = """
fokker_planck = { lower = -3, upper = 3, cells = 32, boundary = "reflecting", save_every = 0.1 }
"""
# Each with its time between checkpoints, and the rounding that the number of ranks may bring.
CASES = [
    (COMMON + "sweep = { beta = [1, 2, 3, 4, 5, 6, 7, 8] }", "0.003", 1e-14),
    (COMMON + "sweep = { beta = [1, 2] }", "0.001", 1e-14),
    (COMMON + GRID, "0", 1e-7),
]
# A sweep of eight that takes five from an earlier result, or whose step is too long for three.
EARLIER = COMMON + "sweep = { beta = [7, 2, 3, 5, 6] }"
UNSTABLE = COMMON + 'sweep."start.mean[0]" = [1, 30, 2, 31, 3, 32, 4, 5]'
MENDING = ("--retry-failed", "--set", "ula.step=0.001")
# With their weights. A kill's delay starts when such a file appears, so short stages are hit too.
EVENTS = {"holder-*": 3, "checkpoint-*/draft-*": 5, "members-*": 2, "result-*": 1}


def ranks_of(process):
    with contextlib.suppress(FileNotFoundError):
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
        return [int(child) for child in children.split()]
    return []


class KillTrials:
    """`kills` counts them by what the job was doing."""

    def __init__(self, gaussgap, seed):
        self.kills = Counter()
        self._gaussgap = gaussgap
        self._random = random.Random(seed)
        self._result = gaussgap.folder / "out.h5"
        self._work = gaussgap.folder / "out.h5.work"
        self._ranks = 0
        self._references = {}
        # A killed job leaves its shared memory behind.
        gaussgap.environment["OMPI_MCA_btl_vader_backing_directory"] = str(gaussgap.folder)

    def run(self, count):
        trials = [partial(self._kill_until_finished, *case) for case in CASES]
        for trial in itertools.cycle([*trials, self._kill_while_reusing, self._kill_while_mending]):
            self._result.unlink(missing_ok=True)
            trial(count)
            if self.kills.total() >= count:
                return

    def _kill_while_reusing(self, most):
        with self._gaussgap.run(EARLIER) as earlier:
            path = Path(earlier.filename)
        before = path.read_bytes()
        self._kill_until_finished(*CASES[0], most, options=("--reuse", path))
        assert path.read_bytes() == before

    def _kill_while_mending(self, most):
        self._gaussgap("run", self._gaussgap.case(UNSTABLE), "-o", "out.h5", status=1)
        self._kill_until_finished(UNSTABLE, "0.003", 1e-14, most, options=MENDING)

    def _uninterrupted(self, path, options):
        output = self._gaussgap.folder / f"reference{len(self._references)}.h5"
        if options == MENDING:
            self._gaussgap("run", path, "-o", output, status=1)
        self._gaussgap("run", path, "-o", output, *options)
        return h5py.File(output)

    def _names(self, pattern):
        with contextlib.suppress(FileNotFoundError):
            return set(self._work.glob(pattern))
        return set()

    def _status(self):
        if not self._result.exists():
            return None
        with h5py.File(self._result) as result:
            return result.attrs["status"]

    def _await_new(self, pattern, old, process):
        while process.poll() is None and not self._names(pattern) - old:
            time.sleep(0.001)

    def _launch(self, command, kill):
        self._ranks = self._random.choice([n for n in (1, 2, 3, 4) if n != self._ranks])
        event = self._random.choices(list(EVENTS), EVENTS.values())[0]
        delay = 10 ** self._random.uniform(-3.5, -0.7)
        victims = self._random.choices(["all", "one rank", "launcher"], [8, 3, 1])[0]
        victim_rank = self._random.randrange(self._ranks)
        old = self._names(event)
        process = self._gaussgap.spawn(*command, ranks=self._ranks)
        self._await_new(event, old, process)
        time.sleep(delay)
        if kill and process.poll() is None:
            ranks = ranks_of(process)
            chosen = {"all": [*ranks, process.pid], "one rank": ranks[victim_rank:][:1]}
            for pid in chosen.get(victims) or [process.pid]:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        # The pipes close only when the last rank has ended.
        return process.communicate(timeout=300)[1], process.returncode

    def _stage(self):
        if self._status() == "complete":
            return "ending"
        if not self._result.exists():
            return "starting"
        if self._names("result-*"):
            return "writing the result"
        return "writing a checkpoint" if self._names("checkpoint-*/draft-*") else "computing"

    def _kill_until_finished(self, case, checkpoint_every, tolerance, most, options=()):
        gaussgap = self._gaussgap
        path = gaussgap.case(case)
        command = ("run", path, "-o", "out.h5", "--checkpoint-every", checkpoint_every, *options)
        finished, latest = {}, 0
        while True:
            log, status = self._launch(command, kill=self.kills.total() < most)
            assert "damaged" not in log and "gaussgap:" not in log, log
            if self._status() is not None:
                earlier, finished = finished, finished_seconds(gaussgap)
                assert earlier.items() <= finished.items() or "sweep" not in case
            if status == 0:
                break
            assert status in (-signal.SIGKILL, 128 + signal.SIGKILL), log
            self.kills[self._stage()] += 1
            numbers = [int(path.name) for path in self._names("checkpoint-000000/0*")]
            if (
                "sweep" not in case
                and not self._names("members-*")
                and self._status() != "complete"
            ):
                assert max(numbers, default=0) >= latest
                latest = max(numbers, default=0)
        key = (case, options[:1])
        if key not in self._references:
            self._references[key] = self._uninterrupted(path, options)
        with h5py.File(self._result) as result:
            assert result.attrs["status"] == "complete"
            assert_same_datasets(result, self._references[key], tolerance, tolerance / 100)
            for path, dataset in datasets_of(self._references[key]).items():
                assert not path.endswith("ula/particles") or (dataset[()] == result[path]).all()
        assert not self._names("*")
