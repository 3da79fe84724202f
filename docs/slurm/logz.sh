#!/bin/bash
# Estimates log Z on a Slurm cluster: a job array of shards, then a job that merges them.
#
#   logz.sh FOLDER SHARDS MODEL --runs N --steps T --seed S [other flags of mixwell logz]
#
# The result is FOLDER/logz.json. A shard that is pre-empted or nears its time limit saves its work
# and is requeued. After any other failure, run the same command again.
#
# MIXWELL names the program, and CPUS the cores of each shard. sbatch itself reads SBATCH_PARTITION,
# SBATCH_ACCOUNT, SBATCH_TIMELIMIT and the like.
set -euo pipefail
mixwell=${MIXWELL:-mixwell}

submit() {
    local folder=$1 shards=$2 array merge
    mkdir -p "$folder"
    local options=(--parsable --requeue --open-mode=append)
    array=$(sbatch "${options[@]}" --job-name=mixwell-shard --array="0-$((shards - 1))" \
        --cpus-per-task="${CPUS:-1}" --signal=B:USR1@60 --output="$folder/%a.log" "$0" --as-shard "$@")
    # On some clusters the id is followed by ";cluster".
    merge=$(sbatch "${options[@]}" --job-name=mixwell-merge --dependency="afterok:${array%%;*}" \
        --kill-on-invalid-dep=yes --output="$folder/merge.log" "$0" --as-merge "$folder" "$shards")
    echo "shards: job $array; merge: job $merge"
}

shard() {
    local stem=$1/$SLURM_ARRAY_TASK_ID shards=$2 is_late=false status=0
    shift 2
    # Before the time limit, Slurm signals this shell alone. On pre-emption it signals mixwell too, and
    # a second signal would end mixwell before it had saved.
    trap 'is_late=true; kill -TERM $!' USR1
    trap : TERM
    "$mixwell" logz "$@" --shard "$SLURM_ARRAY_TASK_ID/$shards" --out "$stem.shard" \
        --checkpoint "$stem.ckpt" --threads "${SLURM_CPUS_PER_TASK:-1}" &
    # A trapped signal ends a wait early.
    while kill -0 $! 2>/dev/null; do
        wait $! || true
    done
    wait $! || status=$?
    if $is_late && ((status == 143)); then
        scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
    fi
    return "$status"
}

merge() {
    local folder=$1 shards=$2 index files=() status=0
    for ((index = 0; index < shards; index++)); do
        files+=("$folder/$index.shard")
    done
    "$mixwell" merge "${files[@]}" --json >"$folder/logz.json.part" || status=$?
    # Exit code 1 is a result that failed its own check.
    if ((status <= 1)); then
        mv "$folder/logz.json.part" "$folder/logz.json"
    fi
    return "$status"
}

case ${1-} in
--as-shard) shard "${@:2}" ;;
--as-merge) merge "${@:2}" ;;
*)
    if (($# < 3)) || [[ ! $2 =~ ^[1-9][0-9]*$ ]]; then
        echo "usage: $0 FOLDER SHARDS MODEL --runs N --steps T --seed S [flags]" >&2
        exit 2
    fi
    submit "$@"
    ;;
esac
