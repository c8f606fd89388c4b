// Model-written submissions, from lazy to excellent, whose points are compared with their times.
#include "variants.h"

__device__ int block_sum(int value)
{
    __shared__ int sums[32];
    value = warp_sum(value);
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        sums[threadIdx.x / 32] = value;
    __syncthreads();
    return warp_sum(threadIdx.x % 32 < blockDim.x / 32 ? sums[threadIdx.x % 32] : 0);
}

__device__ int own_share(const int *in, int n)
{
    int mine = 0;
#pragma unroll 4
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        mine += in[i];
    return mine;
}

__global__ void partials(const int *in, int *sums, int n)
{
    int total = block_sum(own_share(in, n));
    if (threadIdx.x == 0)
        sums[blockIdx.x] = total;
}

__global__ void one_thread(const int *in, int *sum, int n)
{
    *sum = own_share(in, n);
}

__global__ void every_thread_adds(const int *in, int *sum, int n)
{
    atomicAdd(sum, own_share(in, n));
}

__global__ void last_block_adds(const int *in, int *sum, int n, unsigned *count, volatile int *sums)
{
    __shared__ bool last;
    int total = block_sum(own_share(in, n));
    if (threadIdx.x == 0) {
        sums[blockIdx.x] = total;
        __threadfence();
        last = atomicAdd(count, 1) == gridDim.x - 1;
        __threadfence();
    }
    __syncthreads();
    if (!last)
        return;
    int mine = 0;
    for (int i = threadIdx.x; i < gridDim.x; i += blockDim.x)
        mine += sums[i];
    total = block_sum(mine);
    if (threadIdx.x == 0)
        *sum = total;
}

__global__ void pairs(const int *in, int *out, int n)
{
    int i = blockIdx.x * 256 + threadIdx.x, half = (n + 1) / 2;
    if (i < half)
        out[i] = in[i] + (i + half < n ? in[i + half] : 0);
}

void reduce(const int *in, int *sum, int n, void *scratch)
{
    int *sums = (int *)scratch, blocks = min(up(n, 256), 1056);
    VARIANT("one-warp", partials<<<1, 32>>>(in, sum, n))
    VARIANT("two-kernels", partials<<<blocks, 256>>>(in, sums, n); partials<<<1, 256>>>(sums, sum, blocks))
    VARIANT("one-thread-adds-totals", partials<<<up(n, 256), 256>>>(in, sums, n);
            one_thread<<<1, 1>>>(sums, sum, up(n, 256)))
    VARIANT("an-atomic-a-thread", cudaMemset(sum, 0, 4); every_thread_adds<<<blocks, 256>>>(in, sum, n))
    VARIANT("last-block", cudaMemset(sums, 0, 4);
            last_block_adds<<<blocks, 256>>>(in, sum, n, (unsigned *)sums, sums + 32))
    VARIANT("halve-in-global", for (; n > 2; in = sums, n = (n + 1) / 2)
                pairs<<<up(n, 512), 256>>>(in, sums, n); pairs<<<1, 256>>>(in, sum, n))
}
