#!/bin/bash
# How long a student waits: `check` of each reference, beside `nvcc -c` on the same file.
#   check.sh WARPGRADE NVCC [NAME...]      from the project's root
# "first" starts from an empty cache. "estimate" is a check of the lesson's first step in which only
# its estimate and the reference's are left to make. Each figure is the median of ROUNDS runs, taken
# in turn.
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

# A first step may miss its targets.
check_step() {
    "$tool" check "$name" "${steps[0]}" --device cpu >/dev/null || [ $? = 1 ]
}

median() {
    sort -n "$scratch/$1" | sed -n "$(((rounds + 1) / 2))p"
    rm "$scratch/$1"
}

printf '%-12s %10s %10s %8s %10s %10s   (seconds, %s cores)\n' \
    reference 'nvcc -c' first ratio unchanged estimate "$(nproc)"
for name in "${names[@]}"; do
    source=solutions/$name/$name.cu
    [ -f "$source" ] || continue
    steps=("solutions/$name"/steps/*.cu)
    for ((round = 0; round < rounds; round++)); do
        rm -rf "$WARPGRADE_CACHE"
        measure nvcc "$nvcc" -Icommon -c "$source" -o "$scratch/plain.o"
        measure first "$tool" check "$name" "$source" --device cpu
        measure again "$tool" check "$name" "$source" --device cpu
        check_step
        find "$WARPGRADE_CACHE" \( -path '*/estimates/*.json' -o -name '*.estimate.json' \) -delete
        measure estimate check_step
    done
    echo "$name $(median nvcc) $(median first) $(median again) $(median estimate)" |
        awk '{ printf "%-12s %10.2f %10.2f %8.2f %10.3f %10.2f\n", $1, $2, $3, $3 / $2, $4, $5 }'
done
