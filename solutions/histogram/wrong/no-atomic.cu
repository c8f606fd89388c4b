// ++ is a load and a store, so two threads with the same byte can both store the same count.
// expect: unsafe
#include "warpgrade.h"

constexpr int BINS = 256, THREADS = 256;

__global__ void count_bytes(const unsigned char *in, unsigned *bins, int n)
{
    size_t i = blockIdx.x * THREADS + threadIdx.x;
    if (i < n)
        bins[in[i]]++; // expect: race
}

void histogram(const unsigned char *in, unsigned *bins, int n)
{
    WG_CHECK(cudaMemset(bins, 0, BINS * sizeof *bins));
    count_bytes<<<(n - 1) / THREADS + 1, THREADS>>>(in, bins, n);
    WG_CHECK(cudaGetLastError());
}
