// The reference sum. Each thread adds 32 values, which it loads 16 bytes at a time. Warps add
// their sums in shared memory, and each block makes one atomic addition to the result.
#include "warpgrade.h"

constexpr int THREADS = 256, LOADS = 8, TILE_QUADS = THREADS * LOADS;

__global__ void sum_tiles(const int *__restrict__ in, int *sum, int n)
{
    __shared__ int block_sum;
    if (threadIdx.x == 0)
        block_sum = 0;

    int quads = n / 4, mine = 0;
#pragma unroll
    for (int load = 0; load < LOADS; load++) {
        int i = blockIdx.x * TILE_QUADS + load * THREADS + threadIdx.x;
        int4 quad = i < quads ? ((const int4 *)in)[i] : int4{};
        mine += quad.x + quad.y + quad.z + quad.w;
    }
    if (blockIdx.x == 0 && threadIdx.x < n % 4)
        mine += in[4 * quads + threadIdx.x];

    for (int distance = 16; distance > 0; distance /= 2)
        mine += __shfl_down_sync(0xffffffff, mine, distance);
    __syncthreads(); // block_sum must be 0 before any warp adds to it
    if (threadIdx.x % 32 == 0)
        atomicAdd(&block_sum, mine);
    __syncthreads(); // and complete before it is read
    if (threadIdx.x == 0)
        atomicAdd(sum, block_sum);
}

void reduce(const int *in, int *sum, int n, void *scratch)
{
    WG_CHECK(cudaMemsetAsync(sum, 0, sizeof *sum));
    sum_tiles<<<(n - 1) / (4 * TILE_QUADS) + 1, THREADS>>>(in, sum, n);
    WG_CHECK(cudaGetLastError());
}
