#!/bin/bash
# Runs a command beside a private one-machine Slurm that listens on loopback alone, and then stops
# it. Exits 77 where that cannot be done.
#
#   tests/class/with-slurm.sh COMMAND...
#
# The partition "cpu" is the default, and "gpu" offers two pretend cards. A task that has started
# waits for as long as the file $SLURM_GATE exists.
set -euo pipefail
PATH=$PATH:/usr/sbin

skip() {
    echo "$1"
    exit 77
}

for program in munged slurmctld slurmd sbatch; do
    command -v "$program" >/dev/null || skip "$program is not installed"
done

# The daemons listen on the address of the host's name.
if [[ $(getent ahostsv4 "$(hostname)") != 127.* ]]; then
    unshare --uts true 2>/dev/null || skip "this host's name is not a loopback address"
    # shellcheck disable=SC2016
    exec unshare --uts sh -c 'hostname localhost && exec "$@"' sh "$0" "$@"
fi

home=$(mktemp -d)
daemons=()
stop() {
    rm -f "$home/gate"
    if ((${#daemons[@]} == 3)); then
        timeout 10 scancel --user="$(id -un)" || true
        for _ in {1..50}; do
            [[ -n $(timeout 5 squeue --noheader) ]] || break
            sleep 0.2
        done
    fi
    kill "${daemons[@]}" 2>/dev/null || true
    wait
    rm -rf "$home"
}
trap stop EXIT

port=$((20000 + RANDOM % 10000))
while grep -qE ":($(printf '%04X|%04X' $port $((port + 1)))) " /proc/net/tcp*; do
    port=$((port + 2))
done

host=$(hostname -s)
export SLURM_CONF=$home/slurm.conf SLURM_GATE=$home/gate
chmod 755 "$home"
mkdir "$home/state" "$home/spool"
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$home/munge,cred_expire=5
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
TaskProlog=$home/prolog
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
MaxArraySize=5
GresTypes=gpu
NodeName=$host NodeAddr=127.0.0.1 CPUs=4 Gres=gpu:2
PartitionName=cpu Nodes=$host Default=YES MaxTime=60
PartitionName=gpu Nodes=$host MaxTime=60
CONF
printf 'Name=gpu File=/dev/%s\n' null zero >"$home/gres.conf"
echo CgroupPlugin=cgroup/v1 >"$home/cgroup.conf" # the other one needs systemd
printf '#!/bin/sh\nwhile [ -e %s ]; do sleep 0.1; done\n' "$SLURM_GATE" >"$home/prolog"
chmod +x "$home/prolog"
(umask 077 && head -c 128 /dev/urandom >"$home/key")

start() {
    "$@" >>"$home/log" 2>&1 &
    daemons+=($!)
}

await() {
    for _ in {1..300}; do
        "$@" && return
        sleep 0.2
    done
    cat "$home/log" >&2
    return 1
}

is_idle() { [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; }

start munged --foreground --force --socket="$home/munge" --key-file="$home/key" \
    --pid-file="$home/munged.pid" --seed-file="$home/seed"
await test -S "$home/munge"
start slurmctld -D
start slurmd -D
await is_idle
"$@"
