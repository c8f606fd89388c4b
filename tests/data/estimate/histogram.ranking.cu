// Model-written submissions, from lazy to excellent, whose points are compared with their times.
#include "variants.h"

#define EACH(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += gridDim.x * blockDim.x)

template <class Count> __device__ void each_byte(const unsigned char *in, int n, Count count)
{
    EACH(i, n / 4) {
        uchar4 four = ((const uchar4 *)in)[i];
        count(four.x), count(four.y), count(four.z), count(four.w);
    }
    if (blockIdx.x == 0 && threadIdx.x < n % 4)
        count(in[n - 1 - threadIdx.x]);
}

template <bool ATOMIC> __global__ void shared_bins(const unsigned char *in, unsigned *bins, int n)
{
    __shared__ unsigned counts[256];
    counts[threadIdx.x] = 0;
    __syncthreads();
    each_byte(in, n, [&](int value) { atomicAdd(&counts[value], 1); });
    __syncthreads();
    if (ATOMIC)
        atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
    else
        bins[blockIdx.x * 256 + threadIdx.x] = counts[threadIdx.x];
}

__global__ void add_copies(const unsigned *copies, unsigned *bins, int count)
{
    unsigned sum = 0;
    for (int i = 0; i < count; i++)
        sum += copies[i * 256 + threadIdx.x];
    bins[threadIdx.x] = sum;
}

// Each row of blocks reads all of the input for sixteen of the bins.
__global__ void some_bins(const unsigned char *in, unsigned *bins, int n)
{
    __shared__ unsigned counts[16];
    if (threadIdx.x < 16)
        counts[threadIdx.x] = 0;
    __syncthreads();
    each_byte(in, n, [&](int value) {
        if (value / 16 == blockIdx.y)
            atomicAdd(&counts[value % 16], 1);
    });
    __syncthreads();
    if (threadIdx.x < 16)
        atomicAdd(&bins[blockIdx.y * 16 + threadIdx.x], counts[threadIdx.x]);
}

__device__ unsigned copies[1056 * 256];

void histogram(const unsigned char *in, unsigned *bins, int n)
{
    int blocks = min(up(n, 1024), 1056);
    unsigned *all;
    cudaGetSymbolAddress((void **)&all, copies);
    cudaMemset(bins, 0, 1024);
    VARIANT("one-block", shared_bins<true><<<1, 256>>>(in, bins, n))
    VARIANT("1056-blocks", shared_bins<true><<<1056, 256>>>(in, bins, n))
    VARIANT("a-word-a-thread", shared_bins<true><<<up(n, 1024), 256>>>(in, bins, n))
    VARIANT("two-kernels", shared_bins<false><<<blocks, 256>>>(in, all, n); add_copies<<<1, 256>>>(all, bins, blocks))
    VARIANT("sixteen-passes", some_bins<<<dim3(blocks, 16), 256>>>(in, bins, n))
}
