// out is indexed with in's row length. Right only for a square matrix.
// expect: unsafe
// expect message: swapped
#include "warpgrade.h"

constexpr int TILE = 32;

__global__ void move_elements(const float *in, float *out, int rows, int cols)
{
    size_t col = blockIdx.x * TILE + threadIdx.x;
    size_t row = blockIdx.y * TILE + threadIdx.y;
    if (row < rows && col < cols)
        out[col * cols + row] = in[row * cols + col]; // expect: out-of-bounds
}

void transpose(const float *in, float *out, int rows, int cols)
{
    dim3 grid((cols + TILE - 1) / TILE, (rows + TILE - 1) / TILE);
    move_elements<<<grid, dim3(TILE, TILE)>>>(in, out, rows, cols);
    WG_CHECK(cudaGetLastError());
}
