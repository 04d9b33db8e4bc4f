# Sourced by the Slurm scripts. Runs a command, passes Slurm's warning signal on to it, and puts the
# job back in the queue if it stopped early. Slurm signals this shell alone, and a shell acts on a
# signal only between commands, so the command runs in the background.
run_or_requeue() {
  "$@" &
  local child=$! status signalled=yes
  trap 'signalled=yes; kill -USR1 "$child"' USR1
  while [[ $signalled ]]; do
    signalled=
    wait "$child"
    status=$?
  done
  # One task of an array has the array's own SLURM_JOB_ID, which stands for all of them.
  local job=$SLURM_JOB_ID
  [[ -z ${SLURM_ARRAY_TASK_ID:-} ]] || job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
  ((status != 3)) || scontrol requeue "$job"
  exit "$status"
}
