// A made-up hand-in: tile sums first, then a scan with shuffles.
#include "warpgrade.h"

constexpr int WARPS = 8, THREADS = 32 * WARPS, ITEMS = 16, TILE = THREADS * ITEMS;

// Each warp owns a stretch of the tile, and takes it 32 neighbours at a time.
__device__ size_t index_of(int item)
{
    return (size_t)blockIdx.x * TILE + (threadIdx.y * ITEMS + item) * 32 + threadIdx.x;
}

// The sum of `value` over this lane and those below it.
__device__ int scan_warp(int value)
{
    for (int distance = 1; distance < 32; distance *= 2) {
        int below = __shfl_up_sync(0xffffffff, value, distance);
        if (threadIdx.x >= distance)
            value += below;
    }
    return value;
}

// Loads this thread's values, and gives the sum of the stretches of the first `warps` warps.
__device__ int load_and_sum(const int *in, int n, int (&values)[ITEMS], int warps)
{
    __shared__ int warp_sums[WARPS];
    int sum = 0;
    for (int item = 0; item < ITEMS; item++) {
        values[item] = index_of(item) < n ? in[index_of(item)] : 0;
        sum += values[item];
    }
    sum = scan_warp(sum);
    if (threadIdx.x == 31)
        warp_sums[threadIdx.y] = sum;
    __syncthreads(); // every warp's sum must be there before any is read

    sum = scan_warp(threadIdx.x < warps ? warp_sums[threadIdx.x] : 0);
    return __shfl_sync(0xffffffff, sum, 31);
}

__global__ void sum_tiles(const int *in, int *totals, int n)
{
    int values[ITEMS];
    int total = load_and_sum(in, n, values, WARPS);
    if (threadIdx.x == 0 && threadIdx.y == 0)
        totals[blockIdx.x] = total;
}

__global__ void scan_tiles(const int *in, int *out, const int *offsets, int n)
{
    int values[ITEMS];
    int before = blockIdx.x > 0 ? offsets[blockIdx.x] : 0;
    before += load_and_sum(in, n, values, threadIdx.y);
    for (int item = 0; item < ITEMS; item++) {
        int through = before + scan_warp(values[item]);
        if (index_of(item) < n)
            out[index_of(item)] = through - values[item];
        before = __shfl_sync(0xffffffff, through, 31);
    }
}

void scan(const int *in, int *out, int n, void *scratch)
{
    int tiles = (n - 1) / TILE + 1;
    int *totals = (int *)scratch;
    if (tiles > 1) {
        sum_tiles<<<tiles, dim3(32, WARPS)>>>(in, totals, n);
        scan(totals, totals, tiles, totals + tiles);
    }
    scan_tiles<<<tiles, dim3(32, WARPS)>>>(in, out, totals, n);
    WG_CHECK(cudaGetLastError());
}
