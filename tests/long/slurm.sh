#!/usr/bin/env bash
# Runs the scripts of jobs/ under a real Slurm of its own, through signals and requeues.
# It starts and stops its daemons, in a network namespace that has only loopback.
# Needs root, build/gaussgap, and Debian's slurmctld slurmd slurm-client munge iproute2.
set -euo pipefail
cd "$(dirname "$0")/../.."
if [[ ${1:-} != --inside ]]; then
  # A PID namespace too, so that no daemon or job can outlive the test.
  exec unshare --net --uts --pid --fork --kill-child --mount-proc "$PWD/tests/long/slurm.sh" --inside
fi
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # getaddrinfo wants some address other than 127.0.0.1

site=$(mktemp -d)
daemons=()
trap 'kill "${daemons[@]}"; wait; rm -r "$site"' EXIT
chmod 755 "$site"
export GAUSSGAP=${GAUSSGAP:-$PWD/build/gaussgap} GAUSSGAP_JOBS=$PWD/jobs SLURM_CONF=$site/slurm.conf
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_oob_tcp_if_include=lo
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_hwloc_base_binding_policy=none
export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_odls_base_sigkill_timeout=0
cd "$site"

cat >slurm.conf <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$site/munge.socket,cred_expire=10
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=sched_interval=2,batch_sched_delay=0
SlurmdParameters=config_overrides
StateSaveLocation=$site/state
SlurmdSpoolDir=$site/spool
SlurmctldPidFile=$site/slurmctld.pid
SlurmdPidFile=$site/slurmd.pid
NodeName=localhost NodeAddr=127.0.0.1 CPUs=3
PartitionName=all Nodes=localhost Default=YES State=UP
CONF
mkdir state spool
mungekey --create --keyfile=munge.key
munged --foreground --force --key-file="$site/munge.key" --socket="$site/munge.socket" \
  --pid-file="$site/munge.pid" --seed-file="$site/munge.seed" &>munged.log &
daemons+=($!)

fail() {
  echo "FAILED: $1"
  tail -n 20 ./*.log ./*.out
  exit 1
}
await() {
  for _ in $(seq 6000); do
    eval "$1" && return
    sleep 0.1
  done
  fail "still not true after 10 minutes: $1"
}
await '[[ -S munge.socket ]]'
slurmctld -D &>slurmctld.log &
daemons+=($!)
slurmd -D &>slurmd.log &
daemons+=($!)
await '[[ $(sinfo -h -o %T 2>/dev/null) == idle ]]'

# ULA's particles are the same on any ranks and across a restart, so results must match exactly.
cat >run.toml <<CASE
target = { kind = "formula", dimension = 2, potential = "(x0^2 + x1^2)/2 + x0^4/10" }
start = { mean = [1.0, 0.0], covariance = 1.0 }
time = { end = 100.0 }
ula = { particles = 20000, step = 0.01, seed = 1 }
CASE
{ sed 's/100.0/10.0/' run.toml && echo 'sweep = { beta = { from = 1, to = 2, count = 12 } }'; } >sweep.toml

same_as_direct() {
  "$GAUSSGAP" run "$1" -o "direct-$1.h5" &>/dev/null
  /usr/bin/python3 - "direct-$1.h5" "$2" <<'PYTHON' || fail "$2 differs from a direct run"
import sys
import h5py
direct, queued = map(h5py.File, sys.argv[1:])
assert queued.attrs["status"] == "complete"
for place in [f"members/{name}/" for name in direct.get("members", [])] or [""]:
    assert (direct[place + "ula/particles"][()] == queued[place + "ula/particles"][()]).all()
PYTHON
}

# Slurm looks at time limits every 30 seconds, so the job is kept waiting, with its ranks paused,
# until the warning has reached its script. This makes the test independent of the machine's speed.
through_warning_and_requeue() {
  local job ranks
  job=$(sbatch --parsable --nodes=1 --ntasks=2 --ntasks-per-node=2 --time=10 --signal=B:USR1@595 \
    "$GAUSSGAP_JOBS/$1.slurm" "$1.toml" "$1.h5")
  await "[[ -e $1.h5 ]]"
  mapfile -t ranks < <(pgrep -x gaussgap)
  kill -STOP "${ranks[@]}"
  await "grep -q 'Forwarding signal' slurm-$job.out"
  sleep 1
  kill -CONT "${ranks[@]}"
  await "[[ \$(squeue -h -j $job -o %T) == PENDING ]]"
  # A node refuses a job until the credential of its last start has expired.
  scontrol update "jobid=$job" timelimit=60 starttime=now+12
  await '[[ -z $(squeue -h) ]]'
  scontrol show job "$job" | grep -q 'Restarts=1' || fail "$1 was not requeued once"
  grep -q 'Stopped early' "slurm-$job.out" || fail "$1 did not stop on the signal"
  same_as_direct "$1.toml" "$1.h5"
  echo "ok: $1.slurm stopped on the warning, was requeued, and finished"
}
through_warning_and_requeue run
through_warning_and_requeue sweep

# The signal goes to the task that has the array's own job id, while all three are running. They wait
# at a gate, so that none can finish first.
cat >gated <<GATE
#!/bin/bash
trap 'exit 3' USR1
touch "$site/waiting-\$SLURM_ARRAY_TASK_ID"
until [[ -e $site/open ]]; do sleep 0.1; done
exec "$GAUSSGAP" "\$@"
GATE
chmod +x gated
GAUSSGAP=$site/gated "$GAUSSGAP_JOBS/submit_array.sh" 3 sweep.toml array.h5
await '[[ -e waiting-0 && -e waiting-1 && -e waiting-2 ]]'
read -r array signalled < <(squeue -h -r -n gaussgap-shard -o '%A %F %K' | awk '$1 == $2 { print $2, $3 }')
scancel --batch --signal=USR1 "${array}_$signalled"
await "[[ \$(squeue -h -j ${array}_$signalled -o %T) == PENDING ]]"
[[ $(squeue -h -r -n gaussgap-shard -t RUNNING | wc -l) == 2 ]] || fail "other tasks were stopped"
touch open
scontrol update "jobid=${array}_$signalled" starttime=now+12
await '[[ -z $(squeue -h) ]]'
for task in 0 1 2; do
  scontrol show job "${array}_$task" | grep -q "Restarts=$((task == signalled))" ||
    fail "task $task has the wrong number of restarts"
done
same_as_direct sweep.toml array.h5
echo "ok: of an array, only the signalled task was requeued, and the merge waited for it"

for tasks in 1 2; do
  srun --mpi=none --ntasks=$tasks "$GAUSSGAP" check sweep.toml >check.out || fail "check in a plain step"
  [[ $(grep -c '12 members' check.out) == "$tasks" ]] || fail "check printed nothing in a plain step"
done
srun --mpi=none --ntasks=1 "$GAUSSGAP" run sweep.toml -o plain.h5 >/dev/null
same_as_direct sweep.toml plain.h5
echo "ok: check and run inside a plain srun step"

srun --mpi=pmix --ntasks=2 "$GAUSSGAP" run sweep.toml -o srun.h5 >/dev/null
same_as_direct sweep.toml srun.h5
echo "ok: srun --mpi=pmix"
