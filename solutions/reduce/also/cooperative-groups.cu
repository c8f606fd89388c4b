// Cooperative groups in place of bare shuffles and barriers, and four values to a load.
// expect: correct
#include "warpgrade.h"
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

constexpr int THREADS = 256, MOST_BLOCKS = 1024;

__global__ void sum_quads(const int *in, int *sum, int n)
{
    __shared__ int total;
    cg::thread_block block = cg::this_thread_block();
    cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
    if (block.thread_rank() == 0)
        total = 0;
    block.sync(); // the total must be clear before any warp adds to it

    int first = blockIdx.x * THREADS + threadIdx.x;
    int mine = first < n % 4 ? in[n - 1 - first] : 0;
    for (int i = first; i < n / 4; i += gridDim.x * THREADS) {
        int4 quad = ((const int4 *)in)[i];
        mine += quad.x + quad.y + quad.z + quad.w;
    }
    for (int distance = warp.size() / 2; distance > 0; distance /= 2)
        mine += warp.shfl_down(mine, distance);
    if (warp.thread_rank() == 0)
        atomicAdd(&total, mine);
    block.sync(); // and complete before it is read

    if (block.thread_rank() == 0)
        atomicAdd(sum, total);
}

void reduce(const int *in, int *sum, int n, void *scratch)
{
    WG_CHECK(cudaMemset(sum, 0, sizeof *sum));
    sum_quads<<<min(n / (4 * THREADS) + 1, MOST_BLOCKS), THREADS>>>(in, sum, n);
    WG_CHECK(cudaGetLastError());
}
