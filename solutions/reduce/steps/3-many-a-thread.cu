// Each thread first adds sixteen values in a register. The tree then costs little, and shuffles
// replace all but one of its barriers.
// expect: correct
#include "warpgrade.h"

constexpr int THREADS = 256, ITEMS = 16, TILE = THREADS * ITEMS;

// Lane 0 gets the sum of the warp's values.
__device__ int sum_warp(int value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_down_sync(0xffffffff, value, distance);
    return value;
}

__global__ void sum_tiles(const int *in, int *sum, int n)
{
    __shared__ int warp_sums[THREADS / 32];
    int mine = 0;
    for (int item = 0; item < ITEMS; item++) {
        size_t i = (size_t)blockIdx.x * TILE + item * THREADS + threadIdx.x;
        mine += i < n ? in[i] : 0;
    }
    mine = sum_warp(mine);
    if (threadIdx.x % 32 == 0)
        warp_sums[threadIdx.x / 32] = mine;
    __syncthreads(); // the first warp is about to read what the others wrote

    if (threadIdx.x < 32) {
        mine = sum_warp(threadIdx.x < THREADS / 32 ? warp_sums[threadIdx.x] : 0);
        if (threadIdx.x == 0)
            atomicAdd(sum, mine);
    }
}

void reduce(const int *in, int *sum, int n, void *scratch)
{
    WG_CHECK(cudaMemset(sum, 0, sizeof *sum));
    sum_tiles<<<(n - 1) / TILE + 1, THREADS>>>(in, sum, n);
    WG_CHECK(cudaGetLastError());
}
