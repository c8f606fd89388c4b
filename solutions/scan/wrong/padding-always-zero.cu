// The macro divides by the number of banks twice, so it gives 0 for every cell of the tile.
// expect: correct
#include "warpgrade.h"

constexpr int THREADS = 256, TILE = 2 * THREADS;

#define BANKS 32
#define LOG_BANKS 5
#define PADDING(i) ((i) / BANKS >> LOG_BANKS)

__device__ constexpr int padded(int i)
{
    return i + PADDING(i);
}

__global__ void scan_tiles(const int *in, int *out, int *totals, int n)
{
    __shared__ int tree[padded(TILE)];
    size_t start = (size_t)blockIdx.x * TILE;
    for (int i = threadIdx.x; i < TILE; i += THREADS)
        tree[padded(i)] = start + i < n ? in[start + i] : 0;

    // Up: the last cell of each span becomes the span's sum.
    for (int half = 1; half < TILE; half *= 2) {
        __syncthreads(); // the level below must be complete
        int last = (threadIdx.x + 1) * 2 * half - 1;
        if (last < TILE)
            tree[padded(last)] += tree[padded(last - half)]; // expect: bank-conflict
    }
    if (threadIdx.x == 0) { // the thread that wrote the root
        totals[blockIdx.x] = tree[padded(TILE - 1)];
        tree[padded(TILE - 1)] = 0;
    }

    // Down: the last cell of each span becomes the sum of all that lies before the span.
    for (int half = TILE / 2; half > 0; half /= 2) {
        __syncthreads(); // the level above must be complete
        int last = (threadIdx.x + 1) * 2 * half - 1;
        if (last < TILE) {
            int before = tree[padded(last)];
            tree[padded(last)] = before + tree[padded(last - half)];
            tree[padded(last - half)] = before;
        }
    }
    __syncthreads(); // each thread stores cells that others finished

    for (int i = threadIdx.x; i < TILE && start + i < n; i += THREADS)
        out[start + i] = tree[padded(i)];
}

__global__ void add_offsets(int *out, const int *offsets, int n)
{
    size_t start = (size_t)blockIdx.x * TILE;
    int offset = offsets[blockIdx.x];
    for (int i = threadIdx.x; i < TILE && start + i < n; i += THREADS)
        out[start + i] += offset;
}

void scan(const int *in, int *out, int n, void *scratch)
{
    int tiles = (n - 1) / TILE + 1;
    int *totals = (int *)scratch;
    scan_tiles<<<tiles, THREADS>>>(in, out, totals, n);
    if (tiles > 1) {
        scan(totals, totals, tiles, totals + tiles); // the same problem, 512 times smaller
        add_offsets<<<tiles, THREADS>>>(out, totals, n);
    }
    WG_CHECK(cudaGetLastError());
}
