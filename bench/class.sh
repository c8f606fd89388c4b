#!/bin/bash
# Times `grade` on a generated class beside nvcc alone, and then reruns in which nothing changed.
#
#   bench/class.sh STUDENTS [RERUN_STUDENTS...]
#
# Each student hands in four files, taken in turn from the references and their steps and made
# distinct, and the cache starts empty. The classes for the reruns repeat those students' files:
# that shortens their first run, but a rerun reads, hashes and scores every hand-in all the same.
set -euo pipefail
cd "$(dirname "$0")/.."

tool=${WARPGRADE:-build/warpgrade}
students=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export WARPGRADE_CACHE=$work/cache

for name in scan transpose matvec stencil; do
    versions=("solutions/$name/$name.cu" "solutions/$name"/steps/*.cu)
    for ((i = 0; i < students; i++)); do
        mkdir -p "$work/class/$i"
        {
            cat "${versions[i % ${#versions[@]}]}"
            echo "__device__ int student = $i;"
        } >"$work/class/$i/$name.cu"
    done
done
find "$work/class" -name '*.cu' -print0 >"$work/files"

# The shell's `time` misses what runs in a sandbox, so processor time needs perf.
counter=(perf stat -x ' ' -e task-clock -o "$work/count")
"${counter[@]}" true 2>/dev/null || counter=()

# Runs a command, and sets `seconds`, `busy` (processor seconds, or 0) and `megabytes`: the most
# that the command's own process held.
measure() {
    local started=${EPOCHREALTIME/[.,]/} kilobytes=0 pid='' now
    : >"$work/count"
    : >"$work/pid"
    # shellcheck disable=SC2016
    "${counter[@]}" sh -c 'echo $$ >"$0/pid"; exec "$@"' "$work" "$@" >"$work/log" 2>&1 &
    while [[ -e /proc/$! ]]; do
        [[ $pid ]] || pid=$(<"$work/pid")
        now=$(grep -s VmHWM "/proc/$pid/status") && kilobytes=${now//[^0-9]/}
        sleep 0.1
    done
    wait $! || { tail "$work/log"; exit 1; }
    seconds=$(calculate "(${EPOCHREALTIME/[.,]/} - $started) / 1e6")
    busy=$(calculate "$(awk '/task-clock/ { print $1 }' "$work/count") + 0")
    busy=$(calculate "$busy / 1000")
    megabytes=$((kilobytes * 1024 / 1000000))
}

calculate() { awk "BEGIN { printf \"%.2f\", $1 }"; }
grade() { measure "$tool" grade "$1" --out "$1.results" --device cpu --seed 1; }
report() { printf '%-24s %8s s %8s processor s  %s\n' "$1" "$seconds" "${busy/#0.00/-}" "${2:-}"; }

echo "$students students, $((4 * students)) distinct files, $(nproc) cores"
measure xargs -0 -a "$work/files" -P "$(nproc)" -I {} \
    "${NVCC:-nvcc}" -arch=sm_75 -Icommon -c {} -o /dev/null
report "nvcc -c alone"
nvcc_seconds=$seconds
grade "$work/class"
[[ $(grep -c '"verdict": "correct"' "$work/class.results/class.json") == $((4 * students)) ]]
report grade "$megabytes MB; $(calculate "$seconds / $nvcc_seconds") times nvcc (goals: 200 and 2)"

for size; do
    mkdir "$work/$size"
    for ((i = 0; i < size; i++)); do
        cp -R "$work/class/$((i % students))" "$work/$size/$i"
    done
    grade "$work/$size"
    report "$size students, cached" "$megabytes MB"
    grade "$work/$size"
    grep -q Judging "$work/log" && exit 1
    report "$size students, rerun" "$megabytes MB (goal: $((size > 300 ? size / 60 : 5)) s)"
    rm -rf "${work:?}/$size" "$work/$size.results"
done
