#!/usr/bin/env bash
# Runs a sweep with large fields on two ranks on a disk that is too small, and grows the disk until
# the sweep fits. Each attempt must fail clearly, and the last must equal a run that had room.
# Needs root, for a small file system in a mount namespace of its own.
set -euo pipefail
cd "$(dirname "$0")/../.."
[[ ${1:-} == --inside ]] || exec unshare --mount "$PWD/tests/long/full_disk.sh" --inside
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
program=${GAUSSGAP:-$PWD/build/gaussgap}
folder=$(mktemp -d)
trap 'umount "$folder/disk"; rm -r "$folder"' EXIT
cd "$folder"
mkdir disk
mount -t tmpfs -o size=4k tmpfs disk

cat >case.toml <<CASE
target = { kind = "gaussian", mean = [0, 0], covariance = 1 }
start = { mean = [1, 0], covariance = 0.5 }
time = { end = 0.01 }
fokker_planck = { lower = -7, upper = 7, cells = 320, save_every = 0.001 }
sweep = { beta = [1, 2] }
CASE
"$program" run case.toml -o roomy.h5 >/dev/null

for size in 4k 8k 16k 1m 10m 20m 25m 30m 35m 40m 50m 70m; do
  mount -o remount,size=$size disk
  status=0
  mpirun --oversubscribe -n 2 "$program" run case.toml -o disk/out.h5 >/dev/null 2>errors || status=$?
  ((status == 0)) && break
  echo "$size: status $status, $(grep -m1 '^gaussgap:' errors)"
  ((status == 1))
  grep -q '^gaussgap: .*No space left on device' errors
done
/usr/bin/python3 - <<'PYTHON'
import h5py
roomy, tight = h5py.File("roomy.h5"), h5py.File("disk/out.h5")
assert tight.attrs["status"] == "complete"
for name in roomy["members"]:
    path = f"members/{name}/fokker_planck/mass"
    assert abs(roomy[path][()] - tight[path][()]).max() < 1e-15
PYTHON
echo "ok: finished on $size"
