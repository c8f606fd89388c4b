#!/bin/bash
# Builds the Gradescope autograder with its own setup.sh and runs it on hand-ins from the example
# class, in a mock of Gradescope's folders: once with a sandbox, and once with none to be had.
# Prints each score, its time and the most memory that all its processes held together.
set -euo pipefail
cd "$(dirname "$0")/../.."

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"
"${WARPGRADE:-build/warpgrade}" export gradescope --only transpose -o "$root/autograder.zip"
unzip -q "$root/autograder.zip" -d "$root/source"
cp "$root/source/run_autograder" "$root"
clean=(env -i "PATH=$PATH" "HOME=$root")
"${clean[@]}" bash "$root/source/setup.sh" >/dev/null

mkdir "$root/no-sandbox"
ln -s /bin/false "$root/no-sandbox/bwrap"
echo '{"users": [{"email": "a@example.org"}], "assignment": {"total_points": "10.0"}}' \
    >"$root/submission_metadata.json"

family_kilobytes() {
    ps -e -o pid=,ppid=,rss= | awk -v top="$1" '{ parent[$1] = $2; size[$1] = $3 } END {
        for (pid in size)
            for (up = pid; up > 1; up = parent[up])
                if (up == top)
                    sum += size[pid]
        print sum + 0 }'
}

# try STUDENT SCORE PATH
try() {
    local peak=0 now started=$SECONDS
    rm -rf "$root/submission" "$root/results"
    cp -R "examples/class/$1" "$root/submission"
    "${clean[@]}" "PATH=$3" "$root/run_autograder" >"$root/log" 2>&1 &
    while now=$(family_kilobytes $!) && ((now > 0)); do
        peak=$((now > peak ? now : peak))
        sleep 0.05
    done
    wait $! || cat "$root/log"
    echo "$1:$(grep '^ "score"' "$root/results/results.json"), $((SECONDS - started)) s, $((peak / 1024)) MB"
    grep -q "^ \"score\": $2" "$root/results/results.json"
    ((peak < 768 * 1024))
}

for path in "$PATH" "$root/no-sandbox:$PATH"; do
    try excellent 8.0 "$path"
    try compile-error 0.0 "$path"
    try endless-kernel 0.0 "$path"
done
