#!/bin/bash
# Installs from the tarball, from a git URL and from the Debian package, each time deletes what it
# was built from, and grades the sample class. It builds twice from nothing, so CI leaves it out.
#
#   scripts/trial-install.sh TARBALL
set -euo pipefail
unset MAKEFLAGS MAKELEVEL BUILD

project=$PWD tarball=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir course
cp -r "$project"/{assignments.yaml,exercises,solutions,examples/class} course

mkdir unpacked
tar -xzf "$tarball" -C unpacked --strip-components=1
make -sC unpacked install PREFIX="$scratch/tarball" >/dev/null

git clone -q "file://$project" cloned
make -sC cloned install PREFIX="$scratch/git" >/dev/null
make -sC cloned deb >/dev/null
dpkg-deb -x cloned/build/warpgrade_*.deb extracted
mv extracted/usr deb
rm -rf unpacked cloned

cd course
for source in tarball git deb; do
    WARPGRADE_CACHE=$scratch/cache-$source "$scratch/$source/bin/warpgrade" grade class \
        --only transpose --device cpu --out "$source" >/dev/null
    grep -q '^excellent,[^,]*,80' "$source/grades.csv"
    cmp tarball/grades.csv "$source/grades.csv"
    echo "$source: graded $(($(wc -l <"$source/grades.csv") - 1)) students"
done
