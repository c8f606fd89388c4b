// One atomic addition a byte. The whole GPU queues for the same 256 words.
// expect: correct
#include "warpgrade.h"

constexpr int BINS = 256, THREADS = 256;

__global__ void count_bytes(const unsigned char *in, unsigned *bins, int n)
{
    size_t i = blockIdx.x * THREADS + threadIdx.x;
    if (i < n)
        atomicAdd(&bins[in[i]], 1);
}

void histogram(const unsigned char *in, unsigned *bins, int n)
{
    WG_CHECK(cudaMemset(bins, 0, BINS * sizeof *bins));
    count_bytes<<<(n - 1) / THREADS + 1, THREADS>>>(in, bins, n);
    WG_CHECK(cudaGetLastError());
}
