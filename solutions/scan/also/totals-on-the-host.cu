// The tiles' totals are few, so the host may scan them. They live in memory of the file's own.
// expect: correct
#include "warpgrade.h"
#include <cooperative_groups.h>
#include <cooperative_groups/scan.h>
#include <vector>

namespace cg = cooperative_groups;

constexpr int TILE = 2048;

// A warp scans a tile, counting from its entry in `sums`, and leaves there the sum that it reached.
__global__ void scan_tiles(const int *in, int *out, int n, int *sums)
{
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    int sum = sums[blockIdx.x];
    for (int step = 0; step < TILE; step += 32) {
        size_t i = (size_t)blockIdx.x * TILE + step + threadIdx.x;
        int value = i < n ? in[i] : 0, before = sum + cg::exclusive_scan(warp, value);
        if (out && i < n)
            out[i] = before;
        sum = warp.shfl(before + value, 31);
    }
    warp.sync(); // every lane must have read the entry before it is overwritten
    if (threadIdx.x == 0)
        sums[blockIdx.x] = sum;
}

void scan(const int *in, int *out, int n, void *scratch)
{
    int tiles = (n - 1) / TILE + 1, *sums;
    size_t bytes = tiles * sizeof(int);
    WG_CHECK(cudaMalloc(&sums, bytes));
    WG_CHECK(cudaMemset(sums, 0, bytes));
    scan_tiles<<<tiles, 32>>>(in, nullptr, n, sums);

    std::vector<int> totals(tiles), offsets(tiles);
    WG_CHECK(cudaMemcpy(totals.data(), sums, bytes, cudaMemcpyDeviceToHost));
    for (int tile = 1; tile < tiles; tile++)
        offsets[tile] = offsets[tile - 1] + totals[tile - 1];
    WG_CHECK(cudaMemcpy(sums, offsets.data(), bytes, cudaMemcpyHostToDevice));

    scan_tiles<<<tiles, 32>>>(in, out, n, sums);
    WG_CHECK(cudaGetLastError());
    WG_CHECK(cudaFree(sums));
}
