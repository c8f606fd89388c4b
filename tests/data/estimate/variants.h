// Each file here holds several made-up submissions to one assignment, so that nvcc runs once for
// them all. $VARIANT says which one the entry function is. The held-out ones test the cost model,
// so they must never be used to shape it.
#pragma once

#include <stdlib.h>
#include <string.h>

#define VARIANT(name, ...)                                                                         \
    if (strcmp(getenv("VARIANT"), name) == 0) {                                                    \
        __VA_ARGS__;                                                                               \
        return;                                                                                    \
    }

static int up(int n, int unit)
{
    return (n + unit - 1) / unit;
}

template <class T> __device__ T warp_sum(T value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(~0u, value, distance);
    return value;
}
