#!/bin/bash
# Times one transpose on the CPU device and in Oclgrind, each with all of its checks and one thread.
# Usage: compare.sh WARPGRADE
set -euo pipefail
warpgrade=$(realpath "$1")
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Prints wall seconds and the peak megabytes of the largest process.
measure() {
    local start=$EPOCHREALTIME
    command time -f %M -o "$work/memory" "$@" >"$work/log" 2>&1 || { cat "$work/log" >&2 && exit 1; }
    awk -v start="$start" -v end="$EPOCHREALTIME" '{ printf "%.4f %.0f", end - start, $1 / 1024 }' "$work/memory"
}

# The median of nine runs, after one that compiles: wall seconds, megabytes and executor seconds.
ours() {
    local command=("$warpgrade" run transpose.cu --jobs "$3" --report "$work/report" -- "$1" "$2")
    measure "${command[@]}" >/dev/null
    for _ in {1..9}; do
        measure "${command[@]}"
        sed -n 's/.*"executor_seconds": *\([0-9.e-]*\).*/ \1/p' "$work/report"
    done | sort -g | sed -n 5p
}

row() {
    printf '%-36s %9.3f s %6d MB%s\n' "$1" "$2" "$3" "${4:+$(printf '  %.3f s in the executor' "$4")}"
}

export LC_ALL=C
read -r seconds megabytes inside < <(ours 1024 1024 1)
row "warpgrade, 1024 x 1024" "$seconds" "$megabytes" "$inside"
for jobs in 1 "$(nproc)"; do
    read -r -a figures < <(ours 10240 1024 "$jobs")
    row "warpgrade, 10240 x 1024, --jobs $jobs" "${figures[@]}"
done
if ! command -v oclgrind-kernel >/dev/null; then
    echo "Install the package oclgrind to compare with it."
    exit
fi
read -r -a peer < <(measure oclgrind-kernel --data-races --uninitialized --num-threads 1 transpose.sim && echo)
row "Oclgrind, 1024 x 1024" "${peer[@]}"
awk -v ours="$seconds" -v peer="${peer[0]}" 'BEGIN { printf "warpgrade is %.0f times as fast.\n", peer / ours }'
