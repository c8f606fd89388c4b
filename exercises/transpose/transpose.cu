// Matrix transpose. README.md is the lesson, and `warpgrade check transpose` judges this file.
#include "warpgrade.h"

constexpr int TILE = 32;

__global__ void transpose_kernel(const float *in, float *out, int rows, int cols)
{
    // TODO: work out this thread's row and column from blockIdx and threadIdx.
    // TODO: if they lie inside the matrix, move that element to its place in out.
}

// in is rows by cols, and out is cols by rows. Both are row-major, and on the device.
void transpose(const float *in, float *out, int rows, int cols)
{
    dim3 block(TILE, TILE);
    dim3 grid(1, 1); // TODO: enough blocks to cover the whole matrix
    transpose_kernel<<<grid, block>>>(in, out, rows, cols);
    WG_CHECK(cudaGetLastError());
}
