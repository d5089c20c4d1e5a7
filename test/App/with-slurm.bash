#!/usr/bin/env bash
# with-slurm.bash COMMAND...: runs a command beside a Slurm of its own, whose files go into ./slurm.
# Exits with 77, saying why, if Slurm is absent or cannot start.
#
# It all runs without privileges in new namespaces. Their network has only loopback, which nothing outside can reach, so
# it needs neither munge nor free ports. When this script ends or is killed, the kernel ends the daemons.
set -euo pipefail
PATH+=:/usr/sbin:/sbin

skip() {
  echo "$*"
  exit 77
}

if (($$ != 1)); then
  for program in slurmctld slurmd srun ip unshare setpriv; do
    command -v "$program" >/dev/null || skip "needs $program (slurmctld, slurmd, slurm-client, iproute2, util-linux)"
  done
  apart=(unshare --map-user=nobody --map-group="$(id -g nobody)" --keep-caps --net --uts --pid --mount-proc --kill-child)
  why=$("${apart[@]}" true 2>&1) || skip "needs user namespaces: $why"
  exec setpriv --pdeathsig KILL "${apart[@]}" bash "$0" "$@"
fi

unset "${!SLURM_@}" "${!SBATCH_@}" "${!SRUN_@}"
# Slurm resolves no name on a machine whose only address is 127.0.0.1.
why=$({ hostname localhost && ip link set lo up && ip address add 127.0.0.2/8 dev lo; } 2>&1) || skip "has no loopback: $why"

folder=$PWD/slurm
mkdir -p "$folder"/{state,spool}
export SLURM_CONF=$folder/slurm.conf
touch "$folder"/gpu{0..15}
echo "Name=gpu File=$folder/gpu[0-15]" >"$folder/gres.conf"
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=nobody
SlurmdUser=nobody
AuthType=auth/none
CredType=cred/none
MailProg=/bin/true
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=64 Gres=gpu:16
PartitionName=all Nodes=ALL Default=YES
END
slurmctld -D >"$folder/slurmctld.log" 2>&1 &
slurmd -D >"$folder/slurmd.log" 2>&1 &
until [[ $(sinfo --noheader --format=%T 2>/dev/null) == idle ]]; do
  ((SECONDS < 60 && $(jobs -pr | wc -l) == 2)) || skip "Slurm did not start: $(tail -n 5 "$folder"/*.log)"
  sleep 0.1
done
"$@"
