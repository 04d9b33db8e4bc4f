"""Two nodes on one file system that caches names, and lacks shared locks, links and fallocate."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

import h5py
import pytest
from conftest import assert_same_datasets
from test_resuming import (
    PARTICLES,
    RUN,
    SWEEP,
    assert_as_if_uninterrupted,
    await_true,
    journal_bytes,
)

pytestmark = pytest.mark.skipif(not os.access("/dev/fuse", os.W_OK), reason="needs FUSE")

# Processes that cannot see each other by their ids are as on different nodes.
OWN_NODE = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"]
ENDLESS = SWEEP.replace("24", "5000")


@pytest.fixture(scope="session")
def client_program(tmp_path_factory):
    program = tmp_path_factory.mktemp("fuse") / "caching_client"
    source = Path(__file__).with_name("caching_client.c")
    subprocess.run(["cc", source, "-lfuse3", "-o", program], check=True)
    return program


class Nodes:
    """Each sees the program's folder through a client of its own."""

    def __init__(self, gaussgap, views, cleanup):
        self._gaussgap = gaussgap
        self._cleanup = cleanup
        self.views = views

    def spawn(self, nodes, *arguments):
        """One rank on each of the nodes."""
        program = self._gaussgap.command(*arguments)
        if len(nodes) == 1:
            command = [*OWN_NODE, "env", "-C", self.views[nodes[0]], *program]
        else:
            ranks = [[":", "-n", "1", "-wdir", self.views[node], *program] for node in nodes]
            command = ["mpirun", "--oversubscribe", *[word for rank in ranks for word in rank][1:]]
        process = subprocess.Popen(
            command,
            env=self._gaussgap.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self._cleanup.enter_context(process)
        self._cleanup.callback(process.kill)
        return process

    def run(self, nodes, *arguments, status=0):
        return log_of(self.spawn(nodes, *arguments), status)


def log_of(process, status=0):
    log = process.communicate(timeout=300)[0]
    assert process.returncode == status, log
    return log


def signal_program(process, number):
    os.kill(int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()), number)


@pytest.fixture(params=["local", "none"], ids=["local locks", "no locks"])
def nodes(request, gaussgap, client_program, tmp_path_factory):
    views = [tmp_path_factory.mktemp("node") for _ in range(2)]
    with contextlib.ExitStack() as cleanup:
        for view in views:
            client = subprocess.Popen([client_program, gaussgap.folder, view, request.param])
            cleanup.enter_context(client)
            cleanup.callback(client.terminate)
            await_true(view.is_mount)
        yield Nodes(gaussgap, views, cleanup)


def test_a_run_stops_and_resumes_across_nodes(gaussgap, nodes):
    command = ("run", gaussgap.case(RUN), "-o", "out.h5")
    times = []
    for where in [(0, 1), (1, 0, 1), (0,), (1,)]:
        log = nodes.run(where, *command, "--wall-time", "0", status=3)
        assert "damaged" not in log
        times += map(float, re.findall(r"from the checkpoint at t = (.*)\.\n", log))
    assert 0 < times[0] < times[1] < times[2]
    assert "damaged" not in nodes.run((0, 1), *command, "--checkpoint-every", "0")
    assert_as_if_uninterrupted(gaussgap, RUN)
    assert "already holds" in nodes.run((1,), *command)


def test_six_shards_start_at_once(gaussgap, nodes):
    case = SWEEP.replace("24", "6")
    command = ("run", gaussgap.case(case), "-o", "out.h5")
    for shard in [nodes.spawn((k % 2,), *command, "--shard", f"{k}/6") for k in range(6)]:
        assert "1 complete" in log_of(shard)
    assert "6 complete" in nodes.run((1,), "merge", "out.h5")
    assert_as_if_uninterrupted(gaussgap, case)
    assert "6 complete" in nodes.run((0,), "merge", "out.h5")


def test_large_fields_reach_the_result_from_two_nodes(gaussgap, nodes):
    case = PARTICLES.replace("100", "550000")
    nodes.run((0, 1), "run", gaussgap.case(case), "-o", "out.h5")
    assert_as_if_uninterrupted(gaussgap, case)


def test_a_result_that_one_node_has_not_seen_is_still_kept(gaussgap, nodes):
    command = ("run", gaussgap.case(RUN), "-o", "out.h5")
    assert not (nodes.views[1] / "out.h5").exists()
    nodes.run((0,), *command)
    assert not (nodes.views[1] / "out.h5").exists()
    assert "beta: was 1.0" in nodes.run((1,), *command, "--set", "beta=2", status=2)


def test_a_rival_on_another_node_is_refused(gaussgap, nodes):
    first = nodes.spawn((0,), "run", gaussgap.case(ENDLESS), "-o", "out.h5")
    await_true(lambda: journal_bytes(gaussgap) > 0)
    log = nodes.run((1,), "run", gaussgap.case(RUN), "-o", "out.h5", "--force", status=2)
    assert "another process is writing out.h5" in log
    signal_program(first, signal.SIGUSR1)
    log_of(first, status=3)


@pytest.mark.parametrize("nodes", ["none"], indirect=True)
def test_a_job_that_was_taken_for_dead_spoils_nothing(gaussgap, nodes):
    first = nodes.spawn((0,), "run", gaussgap.case(ENDLESS), "-o", "out.h5")
    await_true(lambda: journal_bytes(gaussgap) > 0)
    signal_program(first, signal.SIGSTOP)
    case = SWEEP.replace("from = 1", "from = 1.5").replace("24", "3")
    command = ("run", gaussgap.case(case), "-o", "out.h5")
    nodes.run((1,), *command, "--force", "--wall-time", "0", status=3)
    signal_program(first, signal.SIGUSR1)
    signal_program(first, signal.SIGCONT)
    first.communicate(timeout=300)
    assert first.returncode in (1, 2)
    nodes.run((1,), *command)
    assert_same_datasets(h5py.File(gaussgap.folder / "out.h5"), gaussgap.run(case), atol=1e-10)
