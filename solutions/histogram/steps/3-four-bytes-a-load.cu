// A warp that loads single bytes asks for only 32 at a time. Loading uchar4 asks for 128.
// expect: correct
#include "warpgrade.h"

constexpr int BINS = 256, THREADS = BINS, STRETCH_QUADS = 16384;

__global__ void count_bytes(const unsigned char *in, unsigned *bins, int n)
{
    __shared__ unsigned counts[BINS];
    counts[threadIdx.x] = 0;
    __syncthreads(); // no bin may be counted into before it is cleared

    int start = blockIdx.x * STRETCH_QUADS, end = min(start + STRETCH_QUADS, n / 4);
    for (int i = start + threadIdx.x; i < end; i += THREADS) {
        uchar4 quad = ((const uchar4 *)in)[i];
        atomicAdd(&counts[quad.x], 1);
        atomicAdd(&counts[quad.y], 1);
        atomicAdd(&counts[quad.z], 1);
        atomicAdd(&counts[quad.w], 1);
    }
    if (blockIdx.x == 0 && threadIdx.x < n % 4)
        atomicAdd(&counts[in[n - 1 - threadIdx.x]], 1);
    __syncthreads(); // the counts must be complete before they are read

    atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
}

void histogram(const unsigned char *in, unsigned *bins, int n)
{
    WG_CHECK(cudaMemset(bins, 0, BINS * sizeof *bins));
    count_bytes<<<(n - 1) / (4 * STRETCH_QUADS) + 1, THREADS>>>(in, bins, n);
    WG_CHECK(cudaGetLastError());
}
