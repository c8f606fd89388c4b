// Each block hands its running sum to the next and raises a flag. With no fence between the two
// stores, the flag may arrive first.
// expect: unsafe
// expect message: __threadfence
#include "warpgrade.h"

constexpr int TILE = 256;

__global__ void scan_chain(const int *in, int *out, int n, int *sums, volatile int *ready)
{
    int tile = blockIdx.x, start = tile * TILE, sum = 0;
    if (tile > 0) {
        while (!ready[tile - 1])
            continue;
        sum = sums[tile - 1]; // expect: race
    }
    for (int i = start; i < min(start + TILE, n); i++) {
        out[i] = sum;
        sum += in[i];
    }
    sums[tile] = sum;
    ready[tile] = 1;
}

void scan(const int *in, int *out, int n, void *scratch)
{
    int tiles = (n - 1) / TILE + 1;
    int *sums = (int *)scratch, *ready = sums + tiles;
    WG_CHECK(cudaMemset(ready, 0, tiles * sizeof(int)));
    scan_chain<<<tiles, 1>>>(in, out, n, sums, ready);
    WG_CHECK(cudaGetLastError());
}
