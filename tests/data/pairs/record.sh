#!/bin/bash
# On a machine with a GPU of compute capability 8.0 or more: prints gpu.csv. Each half of each pair
# runs RUNS times, and the faulty half once more under each of compute-sanitizer's four tools.
set -euo pipefail
cd "$(dirname "$0")"
export RUNS=${RUNS:-5}
WORK=$(mktemp -d)
export WORK
trap 'rm -rf "$WORK"' EXIT

wrong_runs() {
    local count=0
    for _ in $(seq "$RUNS"); do
        [[ $(timeout 60 "$@" 2>&1) == OK ]] || count=$((count + 1))
    done
    echo "$count"
}

# A tool counts only if it tells the fault from its fix.
sanitizer_objects() {
    [[ $(timeout 60 compute-sanitizer --tool "$@" 2>&1) =~ (ERROR|RACECHECK)\ SUMMARY:\ [1-9] ]]
}

row() {
    local program=$WORK/$1 tools=() tool
    for tool in memcheck racecheck initcheck synccheck; do
        if sanitizer_objects "$tool" "$program" "$2" bad && ! sanitizer_objects "$tool" "$program" "$2" good; then
            tools+=("$tool")
        fi
    done
    echo "$1,$2,$RUNS,$(wrong_runs "$program" "$2" bad),$(wrong_runs "$program" "$2" good),${tools[*]}"
}
export -f wrong_runs sanitizer_objects row

for source in *.cu; do
    nvcc -w -lineinfo -arch=native "$source" -o "$WORK/${source%.cu}" &
done
wait
echo "file,pair,runs,fault_wrong,fix_wrong,compute_sanitizer"
for source in *.cu; do
    "$WORK/${source%.cu}" | sed "s/^/${source%.cu} /"
done | xargs -P "${JOBS:-4}" -L 1 bash -c 'row "$@"' row | sort
