// Each block counts a long stretch into bins of its own, and adds them to the result once.
// expect: correct
#include "warpgrade.h"

constexpr int BINS = 256, THREADS = BINS, STRETCH = 16384;

__global__ void count_bytes(const unsigned char *in, unsigned *bins, int n)
{
    __shared__ unsigned counts[BINS];
    counts[threadIdx.x] = 0;
    __syncthreads(); // no bin may be counted into before it is cleared

    size_t start = (size_t)blockIdx.x * STRETCH;
    for (int i = threadIdx.x; i < STRETCH && start + i < n; i += THREADS)
        atomicAdd(&counts[in[start + i]], 1);
    __syncthreads(); // the counts must be complete before they are read

    atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
}

void histogram(const unsigned char *in, unsigned *bins, int n)
{
    WG_CHECK(cudaMemset(bins, 0, BINS * sizeof *bins));
    count_bytes<<<(n - 1) / STRETCH + 1, THREADS>>>(in, bins, n);
    WG_CHECK(cudaGetLastError());
}
