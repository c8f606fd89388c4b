#!/bin/bash
# Gradescope runs this for each hand-in. It grades a class of one, on the CPU device.
set -uo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
[ -d "$root/source" ] || root=$(dirname "$root")
tool=$root/source/tool/build/warpgrade
results=$root/results/results.json

# Should anything below fail, this stays: it has no score, so course staff see an error, not a zero.
mkdir -p "$root/results"
echo '{"output": "The grader did not finish. Course staff must look at this hand-in."}' >"$results"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/class"
cp -RP "$root/submission" "$work/class/submission"
[ ! -f "$root/submission_metadata.json" ] || cp "$root/submission_metadata.json" "$work/class/"
export WARPGRADE_CACHE=${WARPGRADE_CACHE:-$work/cache}

options=(--course "$root/source/course/assignments.yaml" --out "$work/results" --device cpu --jobs 1)
while read -r name; do
    options+=(--only "$name")
done <"$root/source/assignments.txt"

# Containers seldom allow a sandbox inside them, and `grade` then refuses before it writes anything.
# Without one, the hand-in runs as nobody, who can open neither the course nor the work folder.
chmod 700 "$root/source/course"
cd "$work" || exit
"$tool" grade "$work/class" "${options[@]}" || [ -d "$work/results" ] ||
    "$tool" grade "$work/class" "${options[@]}" --no-sandbox
"$tool" export gradescope "$work/results" --provisional -o "$results"
