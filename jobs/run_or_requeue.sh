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
  ((status != 3)) || scontrol requeue "$SLURM_JOB_ID"
  exit "$status"
}
