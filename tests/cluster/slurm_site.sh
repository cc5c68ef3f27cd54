#!/usr/bin/env bash
# Usage: slurm_site.sh FOLDER SHARED...
# A Slurm site in FOLDER, run as the first process of new namespaces of every kind.
# Each node has a name, an address on loopback and a /tmp of its own, in which it sees FOLDER and
# the SHARED folders. It prints "ready", and lasts until its input ends.
set -euo pipefail
cd "$1"
export SLURM_CONF=$PWD/slurm.conf PATH=$PATH:/usr/sbin
nodes=(node1 node2)

ip link set lo up
echo "127.0.0.1 localhost" >hosts
number=0
for host in "${nodes[@]}" login; do
  ip address add "192.0.2.$((++number))/32" dev lo
  echo "192.0.2.$number $host" >>hosts
done
hostname login
printf '%s: files\n' passwd group hosts >nsswitch.conf
mount --bind hosts /etc/hosts
mount --bind nsswitch.conf /etc/nsswitch.conf

cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=login
SlurmUser=daemon
SlurmdUser=daemon
AuthInfo=socket=$PWD/munge.socket
StateSaveLocation=$PWD/state
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/%n/slurmd.pid
SlurmdSpoolDir=$PWD/%n/spool
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
KillWait=10
MailProg=/bin/true
NodeName=node[1-2] Port=[6818-6819] CPUs=1 RealMemory=4000
PartitionName=main Nodes=node[1-2] Default=YES
END

# Slurm's root changes its groups, which a user namespace forbids. An ordinary user does not.
as_daemon=(unshare --map-user=daemon --map-group=daemon)

# shellcheck disable=SC2317 # It is called in each node's namespaces.
prepare_node() {
  local name=$1 path
  mkdir -p "$name/tmp" "$name/spool"
  hostname "$name"
  for path in "${@:2}"; do
    if [[ $path == /tmp/* ]]; then
      mkdir -p "$name$path"
      mount --bind "$path" "$name$path"
    fi
  done
  mount --rbind "$name/tmp" /tmp
}
export -f prepare_node

"${as_daemon[@]}" mungekey --create --keyfile="$PWD/munge.key"
"${as_daemon[@]}" munged --foreground --force --key-file="$PWD/munge.key" \
  --socket="$PWD/munge.socket" --pid-file="$PWD/munged.pid" --seed-file="$PWD/munge.seed" \
  --origin=login &>munged.log &
until [[ -S munge.socket ]]; do kill -0 $!; sleep 0.05; done
"${as_daemon[@]}" slurmctld -D &>slurmctld.log &
for name in "${nodes[@]}"; do
  unshare --mount --uts bash -ec \
    "prepare_node \"\$@\"; exec ${as_daemon[*]} slurmd -D" - "$name" "$@" &>"$name.log" &
done
for _ in {1..100}; do
  if [[ $(sinfo --noheader --states=idle --responding --format=%D) == "${#nodes[@]}" ]]; then
    echo ready
    while read -r; do :; done
    exit
  fi
  sleep 0.2
done
tail ./*.log >&2
exit 1
