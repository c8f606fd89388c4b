// Decoupled look-back in its plainest form, with a warp for each tile. Sums are ordinary data,
// published by a fence and a flag. Tiles go by ticket, so a tile that is waited for has started.
// expect: correct
#include "warpgrade.h"

constexpr int ITEMS = 32, TILE = 32 * ITEMS;

enum { NOTHING_YET, TILE_SUM, SUM_SO_FAR };

struct Post {
    int tile_sum, sum_so_far;
    volatile int state;
};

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

__device__ int look_back(Post *posts, int tile, int tile_sum)
{
    posts[tile].tile_sum = tile_sum;
    __threadfence(); // the sum must be visible before the flag
    posts[tile].state = TILE_SUM;

    int before = 0;
    for (int other = tile - 1, state = TILE_SUM; other >= 0 && state != SUM_SO_FAR; other--) {
        do
            state = posts[other].state;
        while (state == NOTHING_YET);
        __threadfence(); // and read after it
        before += state == SUM_SO_FAR ? posts[other].sum_so_far : posts[other].tile_sum;
    }

    posts[tile].sum_so_far = before + tile_sum;
    __threadfence();
    posts[tile].state = SUM_SO_FAR;
    return before;
}

__global__ void scan_tiles(const int *in, int *out, int n, int *tickets, Post *posts)
{
    int tile = __shfl_sync(0xffffffff, threadIdx.x == 0 ? atomicAdd(tickets, 1) : 0, 0);
    size_t start = (size_t)tile * TILE + threadIdx.x;

    int sums[ITEMS], total = 0;
    for (int item = 0; item < ITEMS; item++) {
        int value = start + 32 * item < n ? in[start + 32 * item] : 0;
        int through = total + scan_warp(value);
        sums[item] = through - value;
        total = __shfl_sync(0xffffffff, through, 31);
    }

    int before = __shfl_sync(0xffffffff, threadIdx.x == 0 ? look_back(posts, tile, total) : 0, 0);
    for (int item = 0; item < ITEMS; item++)
        if (start + 32 * item < n)
            out[start + 32 * item] = before + sums[item];
}

void scan(const int *in, int *out, int n, void *scratch)
{
    int tiles = (n - 1) / TILE + 1;
    int *tickets = (int *)scratch;
    WG_CHECK(cudaMemset(scratch, 0, sizeof(int) + tiles * sizeof(Post)));
    scan_tiles<<<tiles, 32>>>(in, out, n, tickets, (Post *)(tickets + 1));
    WG_CHECK(cudaGetLastError());
}
