// Model-written submissions, from lazy to excellent, whose points are compared with their times.
#include "variants.h"

#include <cooperative_groups.h>

#define GRIDS const float *b, const float *old, float *next, int width, int height

// Relaxes this thread's cells, and gives whether any changed by more than the threshold.
__device__ bool relax(GRIDS, float threshold)
{
    bool moved = false;
    for (int at = blockIdx.x * blockDim.x + threadIdx.x; at < width * height; at += gridDim.x * blockDim.x) {
        int x = at % width, y = at / width;
        float value = (b[at] + (x ? old[at - 1] : 0) + (x < width - 1 ? old[at + 1] : 0) +
                       (y ? old[at - width] : 0) + (y < height - 1 ? old[at + width] : 0)) / 5;
        moved |= fabsf(value - old[at]) > threshold;
        next[at] = value;
    }
    return moved;
}

__global__ void sweep(GRIDS, float threshold, int *flag)
{
    if (__syncthreads_or(relax(b, old, next, width, height, threshold)) && flag && threadIdx.x == 0)
        atomicOr(flag, 1);
}

__global__ void alone(const float *b, float *u, float *other, int width, int height, float threshold)
{
    for (int pair = 0, moved = 1; moved && pair < 2000; pair++) {
        relax(b, u, other, width, height, threshold);
        __syncthreads();
        moved = __syncthreads_or(relax(b, other, u, width, height, threshold));
    }
}

__global__ void together(const float *b, float *u, float *other, int width, int height, float threshold,
                         int *latest)
{
    for (int pair = 1; pair < 2000; pair++) {
        relax(b, u, other, width, height, threshold);
        cooperative_groups::this_grid().sync();
        if (__syncthreads_or(relax(b, other, u, width, height, threshold)) && threadIdx.x == 0)
            atomicMax(latest, pair);
        cooperative_groups::this_grid().sync();
        if (*latest < pair)
            return;
    }
}

void jacobi(const float *b, float *u, int width, int height, float threshold, void *scratch)
{
    int cells = width * height, all = up(cells, 256);
    float *other = (float *)scratch;
    int *flag = (int *)(other + cells);
    cudaMemset(u, 0, 4L * cells);
    cudaMemset(flag, 0, 4);
    auto pairs = [&](int blocks, int count) {
        for (int i = 1; i <= count; i++) {
            sweep<<<blocks, 256>>>(b, u, other, width, height, threshold, nullptr);
            sweep<<<blocks, 256>>>(b, other, u, width, height, threshold, i == count ? flag : nullptr);
        }
    };
    auto settle = [&](int blocks, int count) {
        for (int moved = 1; moved;) {
            cudaMemset(flag, 0, 4);
            pairs(blocks, count);
            cudaMemcpy(&moved, flag, 4, cudaMemcpyDeviceToHost);
        }
    };
    void *arguments[] = {&b, &u, &other, &width, &height, &threshold, &flag};
    VARIANT("one-block", alone<<<1, 1024>>>(b, u, other, width, height, threshold))
    VARIANT("8-blocks", settle(min(all, 8), 2))
    VARIANT("1056-blocks", settle(min(all, 1056), 3))
    VARIANT("500-sweeps", pairs(all, 250))
    VARIANT("cooperative", cudaLaunchCooperativeKernel((void *)together, min(all, 528), 256, arguments))
}
