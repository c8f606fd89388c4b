// A block of 64x32 has 2048 threads, and the limit is 1024.
// expect: unsafe
// expect message: 1024
#include "warpgrade.h"

constexpr int TILE = 32;

__global__ void move_elements(const float *in, float *out, int rows, int cols)
{
    size_t col = blockIdx.x * 64 + threadIdx.x;
    size_t row = blockIdx.y * TILE + threadIdx.y;
    if (row < rows && col < cols)
        out[col * rows + row] = in[row * cols + col];
}

void transpose(const float *in, float *out, int rows, int cols)
{
    dim3 grid((cols + 63) / 64, (rows + TILE - 1) / TILE);
    move_elements<<<grid, dim3(64, TILE)>>>(in, out, rows, cols); // expect: launch
    WG_CHECK(cudaGetLastError());
}
