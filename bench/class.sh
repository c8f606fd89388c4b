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
TIMEFORMAT='%2R %2U %2S'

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

compile_class() {
    find "$work/class" -name '*.cu' -print0 |
        xargs -0 -P "$(nproc)" -I {} "${NVCC:-nvcc}" -arch=sm_75 -Icommon -c {} -o /dev/null 2>&1
}

# grade_class FOLDER. Notes the most memory that the coordinating process itself has held.
grade_class() {
    "$tool" grade "$1" --out "$1.results" --device cpu --seed 1 >"$work/log" 2>&1 &
    while grep -s VmHWM "/proc/$!/status" >"$work/now"; do
        mv "$work/now" "$work/peak"
        sleep 0.2
    done
    wait $! || { tail "$work/log"; return 1; }
}

peak() { awk '{ printf "%.0f MB", $2 * 1024 / 1e6 }' "$work/peak"; }

echo "$students students, $((4 * students)) distinct files, $(nproc) cores"
{ time compile_class; } 2>"$work/nvcc"
{ time grade_class "$work/class"; } 2>"$work/grade"
[[ $(grep -c '"verdict": "correct"' "$work/class.results/class.json") == $((4 * students)) ]]
paste "$work/nvcc" "$work/grade" | awk -v peak="$(peak)" '{
    printf "  nvcc -c alone  %7.1f s\n", $1
    printf "  grade          %7.1f s, %.2f times that (goal: 2); coordinator %s (goal: 200)\n",
        $4, $4 / $1, peak }'

for size; do
    mkdir "$work/$size"
    for ((i = 0; i < size; i++)); do
        cp -R "$work/class/$((i % students))" "$work/$size/$i"
    done
    grade_class "$work/$size"
    first=$(peak)
    { time grade_class "$work/$size"; } 2>"$work/grade"
    grep -q Judging "$work/log" && exit 1
    printf '  rerun of %5d students %5.1f s (goal: %g); coordinator %s, and %s in their first run\n' \
        "$size" "$(cut -d' ' -f1 "$work/grade")" $((size > 300 ? size / 60 : 5)) "$(peak)" "$first"
    rm -rf "${work:?}/$size" "$work/$size.results"
done
