#!/usr/bin/env bash
# A study on Slurm. With Tolman's environment active, in a folder that outlives the job:
#
#   sbatch --nodes=4 cluster/slurm.sh experiment=battery profile=full
#
# The arguments are those of `tolman run`. Shortly before its time limit the job requeues itself,
# and the study resumes from the cells that it has stored. A cell gets at most half of the limit,
# unless the arguments set `timeout`.
#
#SBATCH --job-name=tolman
#SBATCH --nodes=2
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=tolman-%j.log
set -euo pipefail

if [[ -z ${SLURM_JOB_ID:-} ]]; then
  echo "Error: submit this with sbatch, as in: sbatch $0 experiment=t2_detour" >&2
  exit 2
fi
if ! command -v tolman >/dev/null; then
  echo "Error: there is no tolman on PATH. Activate Tolman's environment before sbatch" >&2
  exit 2
fi

# In an array, one task's SLURM_JOB_ID stands for them all.
job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
max_requeues=${TOLMAN_MAX_REQUEUES:-20}
interrupted=130
near_limit='' cancelled=''
trap near_limit=yes USR1
trap cancelled=yes TERM # Or preempted, in which case Slurm does the requeuing.

# A cell that hangs must fail, and the study end, before the job does.
default_timeout=14400
read -r began ends < <(SLURM_TIME_FORMAT=%s squeue --noheader --jobs="$job" --format='%S %e')
if [[ $ends =~ ^[0-9]+$ ]] && (((ends - began) / 2 < default_timeout)); then
  set -- "timeout=$(((ends - began) / 2))" "$@"
fi

# A token for this job alone. It reaches the nodes in the environment, which others cannot read.
RAY_AUTH_TOKEN=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token
# Keeps the driver, too, from finding its address by aiming at a public DNS server.
export RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0

# Waits until so many of Ray's nodes are up. Each prints the head's address, or fails to.
await_nodes() {
  for _ in $(seq "$1"); do
    if ! read -r address || [[ -z $address ]]; then
      [[ -z $cancelled ]] || exit "$interrupted"
      echo "Error: Ray did not start on every node. The reason is above." >&2
      exit 1
    fi
  done
}

# This script runs on the job's first node, and so do the head and the driver.
node='python -P -m tolman.execution.on_ray.start_node'
exec {head}< <(exec $node --head)
head_pid=$!
trap 'kill "$head_pid" 2>/dev/null && wait "$head_pid" || true' EXIT
await_nodes 1 <&"$head"

# Every node runs cells, on the CPUs that Slurm gave it.
exec {workers}< <(
  exec srun --nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 \
    --export=ALL --cpu-bind=none --kill-on-bad-exit=0 --wait=0 \
    bash -c "exec $node --address=$address --num-cpus=\$SLURM_CPUS_ON_NODE"
)
srun_pid=$!
await_nodes "$SLURM_JOB_NUM_NODES" <&"$workers"
echo "Ray is up on $SLURM_JOB_NODELIST, with its head at $address."

status=$interrupted
if [[ -z $near_limit$cancelled ]]; then
  tolman run "$@" "cluster.address=$address" &
  driver=$!
  # The driver must be told once, or its clean-up is cut short. So the traps only take note, and
  # when it is Slurm that ends the job, which tells every process, nothing is passed on.
  while [[ -z $near_limit$cancelled ]] && kill -0 "$driver" 2>/dev/null; do sleep 0.2 || true; done
  [[ -n $cancelled ]] || kill -TERM "$driver" 2>/dev/null || true
  deadline=$((SECONDS + 60))
  while ((SECONDS < deadline)) && kill -0 "$driver" 2>/dev/null; do sleep 0.2 || true; done
  kill -KILL "$driver" 2>/dev/null || true
  # A trap ends `wait` early, and then its status is not the driver's.
  while kill -0 "$driver" 2>/dev/null; do wait "$driver" || true; done
  wait "$driver" && status=0 || status=$?
fi

# Slurm would end the nodes with the job, but with an error in the log.
if [[ -z $near_limit$cancelled ]]; then
  if scancel --signal=HUP "$job"; then wait "$srun_pid" || true; fi
fi

# Failed cells are not stored, so a run that stored none would be repeated just as it was.
# A sweep has no one config to ask, and is given the benefit of the doubt.
stored_nothing() {
  local output_dir
  output_dir=$(tolman run "$@" --cfg job --resolve --package output_dir) &&
    [[ -z $(find "${output_dir/#\~/$HOME}/cells" -type f -newermt "@$began" -print -quit) ]]
} 2>/dev/null

# A study that is done (0), has failed (1) or was refused (2) would only end the same way again.
if [[ -n $near_limit && -z $cancelled ]] && ((status >= interrupted)); then
  if ((${SLURM_RESTART_COUNT:-0} >= max_requeues)); then
    echo "Unfinished after $max_requeues requeues. To resume, submit it with more --time." >&2
  elif stored_nothing "$@"; then
    echo "No cell was stored in this run, so it is not requeued. If cells are slow, raise" \
      "--time. If they hang, a short timeout=SECONDS shows where." >&2
  else
    echo "The time limit is near. Requeuing job $job, which will resume."
    scontrol requeue "$job"
  fi
fi
exit "$status"
