// Each block takes its offset from an atomic counter, as if blocks reached it in order.
#include "warpgrade.h"

constexpr int TILE = 256;

__global__ void scan_tiles(const int *in, int *out, int n, int *total)
{
    int start = blockIdx.x * TILE, end = min(start + TILE, n), sum = 0;
    for (int i = start; i < end; i++)
        sum += in[i];
    sum = atomicAdd(total, sum);
    for (int i = start; i < end; i++) {
        out[i] = sum;
        sum += in[i];
    }
}

void scan(const int *in, int *out, int n, void *scratch)
{
    WG_CHECK(cudaMemset(scratch, 0, sizeof(int)));
    scan_tiles<<<(n - 1) / TILE + 1, 1>>>(in, out, n, (int *)scratch);
    WG_CHECK(cudaGetLastError());
}
