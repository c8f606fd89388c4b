// The division drops the last, partial tile. Below 32 rows or columns it leaves no block at all.
// expect: unsafe
// expect message: Round the
#include "warpgrade.h"

constexpr int TILE = 32;

__global__ void move_elements(const float *in, float *out, int rows, int cols)
{
    size_t col = blockIdx.x * TILE + threadIdx.x;
    size_t row = blockIdx.y * TILE + threadIdx.y;
    if (row < rows && col < cols)
        out[col * rows + row] = in[row * cols + col];
}

void transpose(const float *in, float *out, int rows, int cols)
{
    dim3 grid(cols / TILE, rows / TILE);
    move_elements<<<grid, dim3(TILE, TILE)>>>(in, out, rows, cols); // expect: launch
    WG_CHECK(cudaGetLastError());
}
