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

# Containers seldom allow a sandbox inside them. Then the hand-in runs as nobody, who can change
# neither the grader nor the results file.
user=()
if ! bwrap --unshare-all --ro-bind / / --proc /proc true 2>/dev/null; then
    options+=(--no-sandbox)
    nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)
    if "${nobody[@]}" "$tool" --version >/dev/null 2>&1; then
        chown -hR 65534:65534 "$work"
        user=("${nobody[@]}" env "HOME=$work" "WARPGRADE_CACHE=$work/cache")
    fi
fi

cd "$work" || exit
"${user[@]}" "$tool" grade "$work/class" "${options[@]}"
"$tool" export gradescope "$work/results" --provisional -o "$results"
