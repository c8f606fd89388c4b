#!/bin/bash
# Prints the path of an nvcc of version 12 or later and then its include folder, or fails. It looks
# where the tool itself does, in the same order, and reads the version without starting nvcc.
set -u

project=$(cd "$(dirname "$0")/.." && pwd)
places=("$project/.deps/cuda/bin/nvcc" "$(command -v nvcc)" /usr/local/cuda/bin/nvcc)
[[ -z ${NVCC:-} ]] || places=("$(command -v "$NVCC")")
for nvcc in "${places[@]}"; do
    [[ -x $nvcc ]] || continue
    root=$(realpath "$nvcc")
    root=${root%/bin/*}
    for include in "$root"/include "$root"/targets/*/include; do
        if grep -qsE '^#define CUDART_VERSION +(1[2-9]|[2-9][0-9])[0-9]{3}' "$include/cuda_runtime_api.h"; then
            # Relative where it can be, since make cannot hold a path with a space.
            echo "${nvcc#"$project"/}" "${include#"$project"/}"
            exit 0
        fi
    done
    break # the tool would use this one, so a later one is of no help
done
exit 1
