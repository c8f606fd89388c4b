// A sweep reads and writes the same array, so a neighbour may be old or new.
// expect: unsafe
#include "warpgrade.h"

__global__ void sweep(const float *b, const float *old, float *next, int width, int height)
{
    int at = blockIdx.x * blockDim.x + threadIdx.x, x = at % width, y = at / width;
    if (y >= height)
        return;
    float across = (x > 0 ? old[at - 1] : 0) + (x < width - 1 ? old[at + 1] : 0);
    float down = (y > 0 ? old[at - width] : 0) + (y < height - 1 ? old[at + width] : 0);
    next[at] = (b[at] + across + down) / 5; // expect: race
}

void jacobi(const float *b, float *u, int width, int height, float threshold, void *scratch)
{
    int blocks = (width * height + 255) / 256;
    WG_CHECK(cudaMemset(u, 0, sizeof *u * width * height));
    for (int sweeps = 0; sweeps < 60; sweeps++)
        sweep<<<blocks, 256>>>(b, u, u, width, height);
    WG_CHECK(cudaGetLastError());
}
