// Gram matrix. README.md is the lesson, and `warpgrade check gram` judges this file.
#include "warpgrade.h"

constexpr int TILE = 32;

__global__ void gram_kernel(const float *a, float *c, int rows, int cols)
{
    // TODO: work out this thread's i and j, with threadIdx.x running along a row of c.
    // TODO: store the dot product of rows i and j of a in c[i][j].
}

// c = a times its own transpose. a is rows by cols and c is rows by rows, row-major, on the device.
void gram(const float *a, float *c, int rows, int cols)
{
    dim3 block(TILE, TILE);
    dim3 grid(1, 1); // TODO: enough blocks to cover c
    gram_kernel<<<grid, block>>>(a, c, rows, cols);
    WG_CHECK(cudaGetLastError());
}
