// Border pixels are skipped, and keep whatever out held.
// expect: wrong-answer
// expect message: border
#include "warpgrade.h"

constexpr int BLOCK_WIDTH = 32, BLOCK_HEIGHT = 8;

__device__ float blur_row(const float *centre)
{
    return centre[-1] + 2 * centre[0] + centre[1];
}

__global__ void blur(const float *in, float *out, int width, int height)
{
    int x = blockIdx.x * BLOCK_WIDTH + threadIdx.x;
    int y = blockIdx.y * BLOCK_HEIGHT + threadIdx.y;
    if (x == 0 || y == 0 || x >= width - 1 || y >= height - 1)
        return;

    size_t at = (size_t)y * width + x;
    float sum = blur_row(in + at - width) + 2 * blur_row(in + at) + blur_row(in + at + width);
    out[at] = sum / 16;
}

void stencil(const float *in, float *out, int width, int height)
{
    dim3 grid((width + BLOCK_WIDTH - 1) / BLOCK_WIDTH, (height + BLOCK_HEIGHT - 1) / BLOCK_HEIGHT);
    blur<<<grid, dim3(BLOCK_WIDTH, BLOCK_HEIGHT)>>>(in, out, width, height);
    WG_CHECK(cudaGetLastError());
}
