// Reading the flag leaves the GPU idle until the next launch arrives. So look only every eighth
// sweep: a few sweeps too many cost less than the waits.
// expect: correct
#include "warpgrade.h"

constexpr int BLOCK_WIDTH = 32, BLOCK_HEIGHT = 8, PAIRS = 4;

__device__ float relax(const float *b, const float *old, int x, int y, int width, int height)
{
    size_t at = (size_t)y * width + x;
    float around = (x > 0 ? old[at - 1] : 0) + (x < width - 1 ? old[at + 1] : 0) +
                   (y > 0 ? old[at - width] : 0) + (y < height - 1 ? old[at + width] : 0);
    return (b[at] + around) / 5;
}

// Sets *moved, unless that is null, if any cell changes by more than the threshold.
__global__ void sweep(const float *b, const float *old, float *next, int width, int height,
                      float threshold, int *moved)
{
    int x = blockIdx.x * BLOCK_WIDTH + threadIdx.x, y = blockIdx.y * BLOCK_HEIGHT + threadIdx.y;
    float change = 0;
    if (x < width && y < height) {
        size_t at = (size_t)y * width + x;
        float value = relax(b, old, x, y, width, height);
        change = fabsf(value - old[at]);
        next[at] = value;
    }
    if (moved && __syncthreads_or(change > threshold) && threadIdx.x == 0 && threadIdx.y == 0)
        atomicOr(moved, 1);
}

void jacobi(const float *b, float *u, int width, int height, float threshold, void *scratch)
{
    dim3 block(BLOCK_WIDTH, BLOCK_HEIGHT);
    dim3 grid((width - 1) / BLOCK_WIDTH + 1, (height - 1) / BLOCK_HEIGHT + 1);
    size_t cells = (size_t)width * height;
    float *other = (float *)scratch;
    int *flag = (int *)(other + cells);

    WG_CHECK(cudaMemset(u, 0, cells * sizeof(float)));
    for (int moved = 1; moved;) {
        WG_CHECK(cudaMemset(flag, 0, sizeof *flag));
        for (int pair = 1; pair <= PAIRS; pair++) {
            sweep<<<grid, block>>>(b, u, other, width, height, threshold, nullptr);
            sweep<<<grid, block>>>(b, other, u, width, height, threshold,
                                   pair == PAIRS ? flag : nullptr);
        }
        WG_CHECK(cudaGetLastError());
        WG_CHECK(cudaMemcpy(&moved, flag, sizeof moved, cudaMemcpyDeviceToHost));
    }
}
