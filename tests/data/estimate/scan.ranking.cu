// Model-written submissions, from lazy to excellent, whose points are compared with their times.
#include "variants.h"

// The sum over the threads before this one, and in `total` over the block.
__device__ int block_scan(int value, int &total)
{
    __shared__ int sums[32];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32, through = value;
    for (int d = 1; d < 32; d *= 2) {
        int below = __shfl_up_sync(~0u, through, d);
        through += lane >= d ? below : 0;
    }
    __syncthreads();
    if (lane == 31)
        sums[warp] = through;
    __syncthreads();
    int theirs = lane < blockDim.x / 32 ? sums[lane] : 0;
    total = warp_sum(theirs);
    return warp_sum(lane < warp ? theirs : 0) + through - value;
}

__global__ void sum_stretches(const int *in, int *sums, int n, int stretch)
{
    int mine = 0, total, end = min(n, (blockIdx.x + 1) * stretch);
    for (int i = blockIdx.x * stretch + threadIdx.x; i < end; i += blockDim.x)
        mine += in[i];
    block_scan(mine, total);
    if (threadIdx.x == 0)
        sums[blockIdx.x] = total;
}

__global__ void scan_stretches(const int *in, int *out, const int *offsets, int n, int stretch)
{
    int run = offsets ? offsets[blockIdx.x] : 0, total, end = min(n, (blockIdx.x + 1) * stretch);
    for (int start = blockIdx.x * stretch; start < end; start += blockDim.x, run += total) {
        int i = start + threadIdx.x, before = block_scan(i < end ? in[i] : 0, total);
        if (i < end)
            out[i] = run + before;
    }
}

__global__ void one_thread(int *sums, int count)
{
    for (int i = 0, run = 0; i < count; i++) {
        int value = sums[i];
        sums[i] = run;
        run += value;
    }
}

__global__ void chained(const int *in, int *out, int n, unsigned long long *posts)
{
    __shared__ int tile, offset;
    if (threadIdx.x == 0)
        tile = atomicAdd(posts, 1);
    __syncthreads();
    int i = tile * 1024 + threadIdx.x, total, before = block_scan(i < n ? in[i] : 0, total);
    if (threadIdx.x == 0) {
        volatile unsigned long long *post = posts + tile;
        unsigned long long word = tile ? 0 : 1ULL << 32;
        for (int tries = 0; !word && tries < 1 << 24; tries++)
            word = *post;
        offset = (int)word;
        post[1] = 1ULL << 32 | (unsigned)((int)word + total);
    }
    __syncthreads();
    if (i < n)
        out[i] = offset + before;
}

void scan(const int *in, int *out, int n, void *scratch)
{
    int *sums = (int *)scratch;
    auto in_stretches = [&](int stretch, bool alone) {
        int blocks = up(n, stretch);
        sum_stretches<<<blocks, 256>>>(in, sums, n, stretch);
        if (alone)
            one_thread<<<1, 1>>>(sums, blocks);
        else
            scan_stretches<<<1, 1024>>>(sums, sums, nullptr, blocks, blocks);
        scan_stretches<<<blocks, 256>>>(in, out, sums, n, stretch);
    };
    VARIANT("one-block", scan_stretches<<<1, 1024>>>(in, out, nullptr, n, n))
    VARIANT("1056-stretches", in_stretches(up(up(n, 1056), 256) * 256, false))
    VARIANT("32-stretches", in_stretches(up(up(n, 32), 256) * 256, false))
    VARIANT("stretches-of-4096", in_stretches(4096, false))
    VARIANT("one-thread-scans-totals", in_stretches(512, true))
    VARIANT("chained", cudaMemset(scratch, 0, 8 * (up(n, 1024) + 1));
            chained<<<up(n, 1024), 1024>>>(in, out, n, (unsigned long long *)scratch))
}
