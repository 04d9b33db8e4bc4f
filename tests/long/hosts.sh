#!/usr/bin/env bash
# Runs jobs across three hosts that talk over TCP: network namespaces on a bridge, all inside a
# namespace that leads nowhere else. Each host has its own name, process ids and shared memory.
# Needs root, build/gaussgap and Debian's iproute2.
set -euo pipefail
cd "$(dirname "$0")/../.."
if [[ ${1:-} != --inside ]]; then
  # A PID namespace too, so that no daemon or rank can outlive the test.
  exec unshare --net --uts --mount --pid --fork --kill-child --mount-proc "$PWD/tests/long/hosts.sh" --inside
fi
program=${GAUSSGAP:-$PWD/build/gaussgap}
export PYTHONPATH=$PWD/tests/end_to_end
site=$(mktemp -d)
trap 'rm -r "$site"' EXIT
cd "$site"

mount -t tmpfs tmpfs /run # where `ip netns` keeps its names
hostname login
ip link set lo up
ip link add switch type bridge
ip address add 10.9.0.254/24 dev switch
ip link set switch up
echo "10.9.0.254 login" >hosts
for k in 1 2 3; do
  ip netns add "node$k"
  ip link add "port$k" type veth peer name cable netns "node$k"
  ip link set "port$k" master switch up
  ip -n "node$k" address add "10.9.0.$k/24" dev cable
  ip -n "node$k" link set cable up
  ip -n "node$k" link set lo up
  echo "10.9.0.$k node$k" >>hosts
done
mount --bind hosts /etc/hosts

# In place of ssh. The folder `private` is a disk of each host's own.
mkdir private
cat >on_host <<SHELL
#!/bin/bash
host=\$1
shift
exec ip netns exec "\$host" unshare --uts --ipc --pid --fork --kill-child --mount-proc bash -c \\
  "hostname \$host; mount -t tmpfs tmpfs /dev/shm; mount -t tmpfs tmpfs $site/private; \$*; exit"
SHELL
chmod +x on_host
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_orte_tmpdir_base=$site
launcher=(mpirun --mca plm_rsh_agent "$site/on_host" --mca plm_rsh_no_tree_spawn 1 --mca pml ob1
  --mca btl self,vader,tcp --mca mpi_yield_when_idle 1 --mca rtc ^hwloc --bind-to none
  --leave-session-attached)

fail() {
  echo "FAILED: $1"
  cat log
  exit 1
}
# STATUS HOSTS ARGUMENT...
expect() {
  local status=0
  "${launcher[@]}" --host "$2" "$program" "${@:3}" &>log || status=$?
  ((status == $1)) || fail "status $status from ${*:3} on $2"
}
await() {
  for _ in $(seq 6000); do
    eval "$1" && return
    sleep 0.05
  done
  fail "still not true after 5 minutes: $1"
}
same_as_direct() {
  "$program" run "$1.toml" -o "direct-$1.h5" &>/dev/null
  /usr/bin/python3 - "$1.h5" "direct-$1.h5" <<'PYTHON' || fail "$1.h5 differs from a direct run"
import sys
import h5py
from conftest import assert_same_datasets
assert_same_datasets(*map(h5py.File, sys.argv[1:]), rtol=1e-7, atol=1e-10)
PYTHON
}
bytes_sent() { ip netns exec node2 cat /sys/class/net/cable/statistics/tx_bytes; }

cat >run.toml <<CASE
target = { kind = "formula", dimension = 2, potential = "(x0^2 + x1^2)/2 + x0^4/10" }
start = { mean = [1, 0], covariance = 0.5 }
time = { end = 0.1, record_every = 0.05 }
fokker_planck = { lower = -6, upper = 6, cells = 32, save_every = 0.05 }
ula = { particles = 600000, step = 0.01, seed = 1 }
CASE
expect 3 node1,node2,node3 run run.toml --wall-time 0
expect 3 node3:2,node1:2 run run.toml --wall-time 0
expect 0 node2,node3 run run.toml
grep -q 'Resuming from the checkpoint' log || fail "the run started afresh"
same_as_direct run
(($(bytes_sent) > 100000)) || fail "little crossed the network"
echo "ok: a divided run stopped and resumed on other hosts, which wrote its result together"

{ sed 's/600000/20000/' run.toml && echo 'sweep = { beta = { from = 1, to = 2, count = 60 } }'; } >sweep.toml
"${launcher[@]}" --host node1,node2,node3 "$program" run sweep.toml &>first.log &
first=$!
await '[[ $(compgen -G "sweep.h5.work/members-*" | wc -l) == 3 ]]'
mapfile -t ranks < <(pgrep -f "^$program run")
kill -STOP "${ranks[@]}"
expect 2 node2 run sweep.toml
grep -q 'another process is writing' log || fail "a rival on another host was let in"
mapfile -t lost < <(ip netns pids node1)
kill -KILL "${lost[@]}" "${ranks[@]}" 2>/dev/null
wait $first && fail "the job outlived its first host"
expect 0 node2:2,node3 run sweep.toml
grep -q 'Resuming: [0-9]* of 60' log || fail "the sweep started afresh"
same_as_direct sweep
echo "ok: a sweep on three hosts kept a rival out, lost a host, and resumed on the other two"

expect 2 node1,node2 run run.toml -o private/run.h5
grep -q 'the node node2 does not see' log || fail "private disks were not named"
echo "ok: disks private to each host are refused"
