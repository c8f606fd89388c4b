// The reference histogram. Each block counts a stretch into shared bins, from loads of 16 bytes,
// and adds them to the result once.
#include "warpgrade.h"

constexpr int BINS = 256, THREADS = 512, STRETCH_LOADS = 8192;

__device__ void count_word(unsigned *counts, unsigned word)
{
    for (int shift = 0; shift < 32; shift += 8)
        atomicAdd(&counts[word >> shift & 0xff], 1);
}

__global__ void count_bytes(const unsigned char *__restrict__ in, unsigned *bins, int n)
{
    __shared__ unsigned counts[BINS];
    if (threadIdx.x < BINS)
        counts[threadIdx.x] = 0;
    __syncthreads(); // no bin may be counted into before it is cleared

    int start = blockIdx.x * STRETCH_LOADS, end = min(start + STRETCH_LOADS, n / 16);
#pragma unroll 2
    for (int i = start + threadIdx.x; i < end; i += THREADS) {
        uint4 words = ((const uint4 *)in)[i];
        count_word(counts, words.x);
        count_word(counts, words.y);
        count_word(counts, words.z);
        count_word(counts, words.w);
    }
    if (blockIdx.x == 0 && threadIdx.x < n % 16)
        atomicAdd(&counts[in[n - 1 - threadIdx.x]], 1);
    __syncthreads(); // the counts must be complete before they are read

    if (threadIdx.x < BINS)
        atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
}

void histogram(const unsigned char *in, unsigned *bins, int n)
{
    WG_CHECK(cudaMemsetAsync(bins, 0, BINS * sizeof *bins));
    count_bytes<<<(n - 1) / (16 * STRETCH_LOADS) + 1, THREADS>>>(in, bins, n);
    WG_CHECK(cudaGetLastError());
}
