// A made-up hand-in: the loop steps by blockIdx.x, which is 0 in the first block.
#include "warpgrade.h"

__global__ void move_row(const float *in, float *out, int rows, int cols)
{
    for (int col = threadIdx.x; col < cols; col += blockIdx.x)
        out[col * rows + blockIdx.x] = in[blockIdx.x * cols + col];
}

void transpose(const float *in, float *out, int rows, int cols)
{
    move_row<<<rows, 128>>>(in, out, rows, cols);
    WG_CHECK(cudaGetLastError());
}
