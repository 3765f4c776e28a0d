#!/usr/bin/env bash
# Starts a two-node Ray cluster and a one-node SLURM, checks that `run -m` and `verify` give the rows
# of a serial run on each, and stops them.
#
#   scripts/clusters.sh [ray] [slurm]
#
# Needs Linux, root, iproute2, and for SLURM munge, slurmctld, slurmd and slurm-client. VENV names an
# environment with rcgdm[ray,submitit] (default: .venv).
set -euo pipefail

# Ray looks up outside addresses as it starts, and these daemons trust whoever reaches them. So they get
# a network with only loopback. They also get process ids of their own, so that none outlives this script.
if [[ ${1:-} != --isolated ]]; then
    exec unshare --net --uts --pid --mount-proc --fork --kill-child bash "$0" --isolated "$@"
fi
shift
[[ -z $(ip -oneline link show up) ]] || { echo "The network is not isolated." >&2; exit 1; }
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with 127.0.0.1 alone, the C library resolves no address for SLURM
hostname localhost
export RAY_USAGE_STATS_ENABLED=0

PATH=$(realpath "${VENV:-$(dirname "$0")/../.venv}")/bin:$PATH:/usr/sbin
work=$(mktemp -d)
chmod 755 "$work" # munge insists that its socket can be reached
daemons=()
stop() {
    ((${#daemons[@]})) || return 0
    kill "${daemons[@]}" 2>/dev/null || true
    sleep 3
    kill -KILL "${daemons[@]}" 2>/dev/null || true
    daemons=()
}
trap 'stop; cd /; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
cd "$work"

# A learner from outside the package, which notes the node that it runs on.
mkdir -p lab/reward nodes
echo '_target_: noted.Noted' >lab/reward/noted.yaml
cat >lab/noted.py <<PYTHON
import os
from pathlib import Path

from rcgdm.rewards.linear import Ridge


class Noted(Ridge):
    def fit(self, labels, d, streams):
        Path("$work/nodes", os.environ.get("NODE", "submitter")).touch()
        return super().fit(labels, d, streams)
PYTHON

sweeps() { # OUT [OVERRIDES]
    local out=$1 common=(reward=noted --config-dir lab)
    shift
    timeout 180 rcgdm run -m score=gaussian,subspace n2=64,128,256 'a=[1,2]' d=2 D=8 n1=1024 samples=64 \
        seeds=2 "${common[@]}" "$@" "out=$out" >/dev/null
    timeout 180 rcgdm verify labels "${common[@]}" "$@" "out=$out" >/dev/null
}

check() { # NAME NODES OVERRIDES...
    local name=$1 nodes=$2
    shift 2
    rm -f nodes/*
    sweeps "$name" "$@"
    [[ $(ls nodes | xargs) == "$nodes" ]] || { echo "$name ran on: $(ls nodes | xargs)" >&2; exit 1; }
    cmp serial/verdicts.json "$name/verdicts.json"
    python - "$name" "$nodes" <<'PYTHON'
import sys

from pandas.testing import assert_frame_equal

from sims.sweeps.store import Store

serial, launched = (Store(out).read().drop(columns="written") for out in ("serial", sys.argv[1]))
assert_frame_equal(launched, serial, check_exact=True)
print(f"{sys.argv[1]}: {len(launched)} rows from {sys.argv[2]}, identical to a serial run's")
PYTHON
}

within_a_minute() {
    local deadline=$((SECONDS + 60))
    while ((SECONDS < deadline)); do
        "$@" 2>/dev/null && return
        sleep 1
    done
    echo "Gave up waiting for: $*" >&2
    tail -n 20 ./*.log >&2
    exit 1
}

daemon() { # LOG COMMAND...
    "${@:2}" >"$1.log" 2>&1 &
    daemons+=($!)
}

test_ray() {
    local node=(--block --num-cpus=1 --object-store-memory=100000000 --disable-usage-stats)
    RAY_AUTH_TOKEN=$(python -c "import secrets; print(secrets.token_hex(32))")
    export RAY_AUTH_MODE=token RAY_AUTH_TOKEN PYTHONUNBUFFERED=1
    NODE=ray1 daemon ray1 ray start --head --node-ip-address=127.0.0.2 --port=6379 \
        --include-dashboard=false --temp-dir="$work/tmp" "${node[@]}"
    within_a_minute grep -q "runtime started" ray1.log
    NODE=ray2 daemon ray2 ray start --address=127.0.0.2:6379 --node-ip-address=127.0.0.3 "${node[@]}"
    within_a_minute grep -q "runtime started" ray2.log
    check ray "ray1 ray2" hydra/launcher=ray hydra.launcher.ray.init.address=127.0.0.2:6379 \
        +hydra.launcher.ray.init.object_store_memory=null
}

slurm_is_idle() { [[ $(sinfo --noheader --format=%t) == idle ]]; }

test_slurm() {
    mkdir state spool
    mungekey --create --keyfile="$work/munge.key"
    daemon munge munged --foreground --force --key-file="$work/munge.key" --socket="$work/munge.socket" \
        --pid-file="$work/munge.pid" --seed-file="$work/munge.seed"
    within_a_minute test -S munge.socket
    export SLURM_CONF=$work/slurm.conf
    cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=test Nodes=localhost Default=YES State=UP
CONF
    daemon slurmctld slurmctld -D
    daemon slurmd slurmd -D
    within_a_minute slurm_is_idle
    check slurm slurm1 hydra/launcher=submitit_slurm hydra.launcher.partition=test \
        hydra.launcher.timeout_min=10 "hydra.launcher.setup=['export NODE=slurm1']"
}

sweeps serial
for cluster in ${*:-ray slurm}; do
    "test_$cluster"
    stop
done
