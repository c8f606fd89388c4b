// Image blur. README.md is the lesson, and `warpgrade check stencil` judges this file.
#include "warpgrade.h"

constexpr int BLOCK_WIDTH = 32, BLOCK_HEIGHT = 8;

__global__ void stencil_kernel(const float *in, float *out, int width, int height)
{
    // TODO: work out this thread's x and y, and stop if they lie outside the image.
    // TODO: store 0 for a border pixel, and for any other the weighted sum of its neighbourhood:
    //     1 2 1
    //     2 4 2   divided by 16
    //     1 2 1
}

// Both images are height rows of width pixels, and on the device.
void stencil(const float *in, float *out, int width, int height)
{
    dim3 block(BLOCK_WIDTH, BLOCK_HEIGHT);
    dim3 grid(1, 1); // TODO: enough blocks to cover the whole image
    stencil_kernel<<<grid, block>>>(in, out, width, height);
    WG_CHECK(cudaGetLastError());
}
