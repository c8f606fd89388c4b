// The reference Jacobi solver. Each thread relaxes several cells of one column, and so loads each
// of them once. The host queues eight sweeps at a time, and reads back one flag for the last.
#include "warpgrade.h"

constexpr int THREADS = 128, ROWS = 4, PAIRS = 4;

// Sets *moved, unless that is null, if any cell changes by more than the threshold.
__global__ void sweep(const float *__restrict__ b, const float *__restrict__ old,
                      float *__restrict__ next, int width, int height, float threshold, int *moved)
{
    int across = (width - 1) / THREADS + 1;
    int x = blockIdx.x % across * THREADS + threadIdx.x, top = blockIdx.x / across * ROWS;
    auto load = [&](const float *grid, int col, int row) {
        bool inside = col >= 0 && row >= 0 && col < width && row < height;
        return inside ? grid[(size_t)row * width + col] : 0;
    };

    // All loads come before any store, so that they are in flight together.
    float column[ROWS + 2], rest[ROWS];
    for (int i = 0; i < ROWS + 2; i++)
        column[i] = load(old, x, top - 1 + i);
    for (int i = 0; i < ROWS; i++)
        rest[i] = load(b, x, top + i) + load(old, x - 1, top + i) + load(old, x + 1, top + i);

    bool changed = false;
    for (int i = 0; i < ROWS; i++) {
        float value = (rest[i] + column[i] + column[i + 2]) * 0.2f;
        if (x < width && top + i < height) {
            next[(size_t)(top + i) * width + x] = value;
            changed |= fabsf(value - column[i + 1]) > threshold;
        }
    }
    if (moved && __syncthreads_or(changed) && threadIdx.x == 0)
        atomicOr(moved, 1);
}

void jacobi(const float *b, float *u, int width, int height, float threshold, void *scratch)
{
    int blocks = ((width - 1) / THREADS + 1) * ((height - 1) / ROWS + 1);
    size_t cells = (size_t)width * height;
    float *other = (float *)scratch;
    int *flag = (int *)(other + cells);

    WG_CHECK(cudaMemsetAsync(u, 0, cells * sizeof(float)));
    for (int moved = 1; moved;) {
        WG_CHECK(cudaMemsetAsync(flag, 0, sizeof *flag));
        for (int pair = 1; pair <= PAIRS; pair++) {
            int *watched = pair == PAIRS ? flag : nullptr;
            sweep<<<blocks, THREADS>>>(b, u, other, width, height, threshold, nullptr);
            sweep<<<blocks, THREADS>>>(b, other, u, width, height, threshold, watched);
        }
        WG_CHECK(cudaGetLastError());
        WG_CHECK(cudaMemcpy(&moved, flag, sizeof moved, cudaMemcpyDeviceToHost));
    }
}
