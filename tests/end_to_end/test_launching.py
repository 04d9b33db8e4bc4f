"""Launchers, schedulers and the names and disks that they bring."""

import subprocess
import tomllib

import h5py
import pytest
from conftest import ROOT, assert_same_datasets
from kill_trials import KillTrials
from test_damage import SWEEP
from test_resuming import PARTICLES, assert_as_if_uninterrupted
from test_targets import build_model


def test_kills_at_random_moments_lose_and_change_nothing(gaussgap):
    """A sample of tests/long/kills.py."""
    KillTrials(gaussgap, seed=0).run(6)


def test_a_step_of_one_task_runs_alone(gaussgap):
    step = {"JOBID": "7", "STEP_ID": "0", "STEPID": "0", "NODELIST": "n1", "STEP_NUM_TASKS": "1"}
    gaussgap.environment |= {f"SLURM_{name}": value for name, value in step.items()}
    assert gaussgap("--version").stdout.startswith("gaussgap ")
    assert gaussgap.run(PARTICLES).attrs["status"] == "complete"


def test_only_a_sweep_in_several_groups_asks_for_mpi_in_threads(gaussgap):
    source = gaussgap.folder / "spy.c"
    source.write_text("""
        #include <mpi.h>
        #include <stdio.h>
        int MPI_Init_thread(int* count, char*** words, int wanted, int* given) {
          if (wanted == MPI_THREAD_MULTIPLE) fputs("threads\\n", stderr);
          return PMPI_Init_thread(count, words, wanted, given);
        }""")
    subprocess.run(["mpicc", "-shared", "-fPIC", source, "-o", f"{source}.so"], check=True)
    gaussgap.environment["LD_PRELOAD"] = f"{source}.so"
    for case, options, asks in [
        (PARTICLES, [], False),
        (SWEEP, [], True),
        (SWEEP, ["--ranks-per-member", "2"], False),
        (PARTICLES, ["--set", "sweep.beta=[1, 2]"], True),
    ]:
        assert ("threads" in gaussgap("run", gaussgap.case(case), *options, ranks=2).stderr) == asks


def test_a_colon_may_be_in_the_name_of_a_result_with_large_fields(gaussgap):
    case = gaussgap.case(PARTICLES.replace("100", "550000"))
    gaussgap.environment["OMPI_MCA_io"] = "^ompio"
    gaussgap("run", case, "-o", "12:30.h5", ranks=2)
    assert_same_datasets(h5py.File(gaussgap.folder / "12:30.h5"), gaussgap.run(case), atol=1e-14)


def test_a_result_may_lie_behind_a_symbolic_link_to_a_directory(gaussgap):
    (gaussgap.folder / "far").mkdir()
    (gaussgap.folder / "scratch").symlink_to("far")
    gaussgap("run", gaussgap.case(PARTICLES), "-o", "scratch/out.h5")
    assert [path.name for path in gaussgap.folder.glob("far/*")] == ["out.h5"]
    assert h5py.File(gaussgap.folder / "far/out.h5").attrs["status"] == "complete"


def test_disks_that_are_private_to_each_node_are_refused_at_once(gaussgap):
    program = gaussgap.command("run", gaussgap.case(PARTICLES), "-o", "out.h5")
    disks = [gaussgap.folder / name for name in ("first", "second")]
    for disk in disks:
        disk.mkdir()
    first, second = (["-n", "1", "-wdir", disk, *program] for disk in disks)
    job = subprocess.run(
        ["mpirun", "--oversubscribe", *first, ":", *second],
        env=gaussgap.environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert job.returncode == 2 and "does not see out.h5.work" in job.stderr
    assert not list(gaussgap.folder.glob("*/*"))


def test_a_new_title_and_logging_resume_and_the_result_has_them(gaussgap):
    command = ("run", gaussgap.case(SWEEP), "-o", "out.h5")
    gaussgap(*command, "--set", "title=first", "--shard", "0/2")
    logging = ("--", "-log_view", "-ksp_monitor")
    gaussgap(*command, "--set", "title=second", "--shard", "1/2", *logging)
    gaussgap("merge", "out.h5")
    with h5py.File(gaussgap.folder / "out.h5") as result:
        assert "-log_view" in result.attrs["petsc_options"]
        for group in (result, *result["members"].values()):
            assert tomllib.loads(group.attrs["case"])["title"] == "second"
    assert_as_if_uninterrupted(gaussgap, SWEEP)
    assert "already holds" in gaussgap(*command).stderr
    refusal = gaussgap(*command, *logging, "-ksp_rtol", "1e-3", status=2).stderr
    assert "was not set, is now -ksp_rtol 1e-3\n" in refusal


def test_a_models_own_message_is_in_the_reason_for_a_failure(gaussgap):
    build_model(gaussgap.folder / "model.so")
    case = """
    target = { kind = "library", path = "model.so", data = '{"y": 3}' }
    start = { mean = [60, 0], covariance = 1 }
    time = { end = 1 }
    """
    assert "the rate is too large" in gaussgap.refusal(case)


def run_job_script(gaussgap, script, commands, **variables):
    """With stand-ins for the scheduler's commands. Returns the lines that they were called with."""
    for name, body in commands.items():
        (gaussgap.folder / name).write_text(f'#!/bin/bash\necho {name} "$@" >>calls\n{body}\n')
        (gaussgap.folder / name).chmod(0o755)
    path = f"{gaussgap.folder}:{gaussgap.environment['PATH']}"
    environment = {"PATH": path, "GAUSSGAP_JOBS": ROOT / "jobs", **variables}
    job = subprocess.run(["bash", *script], cwd=gaussgap.folder, env=environment)
    assert job.returncode == 3
    return (gaussgap.folder / "calls").read_text().splitlines()


@pytest.mark.parametrize(
    ("array", "job"),
    [({}, "40"), ({"SLURM_ARRAY_JOB_ID": "40", "SLURM_ARRAY_TASK_ID": "0"}, "40_0")],
)
def test_a_slurm_job_that_stops_early_requeues_itself_alone(gaussgap, array, job):
    script = [ROOT / "jobs/array.slurm", "3", "case.toml", "out.h5"]
    commands = {"mpirun": "exit 3", "scontrol": ""}
    calls = run_job_script(gaussgap, script, commands, SLURM_JOB_ID="40", **array)
    assert calls[-1] == f"scontrol requeue {job}"


def test_a_pbs_job_that_stops_early_submits_itself_as_it_was_submitted(gaussgap):
    status = """cat <<END
Job Id: 9.server
    queue = long
    Account_Name = physics
    Resource_List.select = 2:ncpus=8:mpiprocs=8
    Resource_List.walltime = 08:00:00
END"""
    commands = {"qstat": status, "mpirun": "exit 3", "qsub": ""}
    variables = {"PBS_O_WORKDIR": ".", "PBS_NODEFILE": "nodes", "CASE": "c.toml", "OUT": "o.h5"}
    _, run, submit = run_job_script(gaussgap, [ROOT / "jobs/sweep.pbs"], commands, **variables)
    assert run == "mpirun --hostfile nodes gaussgap run c.toml -o o.h5 --wall-time 27600"
    options = "-V -q long -A physics -l select=2:ncpus=8:mpiprocs=8 -l walltime=08:00:00"
    assert submit == f"qsub {options} {ROOT}/jobs/sweep.pbs"
