#!/bin/bash
# How long a student waits: `check` of each reference, beside `nvcc -c` on the same file.
#   check.sh WARPGRADE NVCC [NAME...]      from the project's root
# "first" starts from an empty cache. Each figure is the median of ROUNDS runs, taken in turn.
set -euo pipefail

tool=$1 nvcc=$2
shift 2
names=("$@")
[ $# -gt 0 ] || mapfile -t names < <(ls solutions)
rounds=${ROUNDS:-3}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export WARPGRADE_CACHE=$scratch/cache TIMEFORMAT=%R LC_ALL=C

measure() { # FILE COMMAND...
    local times=$1
    shift
    { time "$@" >"$scratch/log" 2>&1; } 2>>"$scratch/$times" || { cat "$scratch/log" >&2 && exit 1; }
}

median() {
    sort -n "$scratch/$1" | sed -n "$(((rounds + 1) / 2))p"
    rm "$scratch/$1"
}

printf '%-12s %10s %10s %8s %10s   (seconds, %s cores)\n' reference 'nvcc -c' first ratio unchanged "$(nproc)"
for name in "${names[@]}"; do
    source=solutions/$name/$name.cu
    [ -f "$source" ] || continue
    for ((round = 0; round < rounds; round++)); do
        rm -rf "$WARPGRADE_CACHE"
        measure nvcc "$nvcc" -Icommon -c "$source" -o "$scratch/plain.o"
        measure first "$tool" check "$name" "$source" --device cpu
        measure again "$tool" check "$name" "$source" --device cpu
    done
    echo "$name $(median nvcc) $(median first) $(median again)" |
        awk '{ printf "%-12s %10.2f %10.2f %8.2f %10.3f\n", $1, $2, $3, $3 / $2, $4 }'
done
