// The grid stays on the device. After each sweep the host fetches one verdict from every block.
// expect: correct
#include "warpgrade.h"
#include <algorithm>
#include <vector>

constexpr int BLOCK_WIDTH = 32, BLOCK_HEIGHT = 8;

__device__ float relax(const float *b, const float *old, int x, int y, int width, int height)
{
    size_t at = (size_t)y * width + x;
    float around = (x > 0 ? old[at - 1] : 0) + (x < width - 1 ? old[at + 1] : 0) +
                   (y > 0 ? old[at - width] : 0) + (y < height - 1 ? old[at + width] : 0);
    return (b[at] + around) / 5;
}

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
    bool any = __syncthreads_or(change > threshold);
    if (threadIdx.x == 0 && threadIdx.y == 0)
        moved[blockIdx.y * gridDim.x + blockIdx.x] = any;
}

void jacobi(const float *b, float *u, int width, int height, float threshold, void *scratch)
{
    dim3 block(BLOCK_WIDTH, BLOCK_HEIGHT);
    dim3 grid((width - 1) / BLOCK_WIDTH + 1, (height - 1) / BLOCK_HEIGHT + 1);
    size_t cells = (size_t)width * height;
    float *old = (float *)scratch, *next = u;
    int *moved = (int *)(old + cells);
    std::vector<int> verdicts(grid.x * grid.y);

    WG_CHECK(cudaMemset(old, 0, cells * sizeof(float)));
    do {
        sweep<<<grid, block>>>(b, old, next, width, height, threshold, moved);
        WG_CHECK(cudaGetLastError());
        WG_CHECK(cudaMemcpy(verdicts.data(), moved, verdicts.size() * sizeof(int),
                            cudaMemcpyDeviceToHost));
        std::swap(old, next);
    } while (std::count(verdicts.begin(), verdicts.end(), 1) > 0);
    if (old != u)
        WG_CHECK(cudaMemcpy(u, old, cells * sizeof(float), cudaMemcpyDeviceToDevice));
}
