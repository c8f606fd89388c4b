// The store is guarded by the load's test, although the thread now handles another element.
// expect: unsafe
#include "warpgrade.h"

constexpr int TILE = 32;

__global__ void turn_tiles(const float *in, float *out, int rows, int cols)
{
    __shared__ float tile[TILE][TILE + 1];

    size_t col = blockIdx.x * TILE + threadIdx.x;
    size_t row = blockIdx.y * TILE + threadIdx.y;
    bool inside = row < rows && col < cols;
    if (inside)
        tile[threadIdx.y][threadIdx.x] = in[row * cols + col];
    __syncthreads(); // each thread is about to read a cell that another one wrote

    // Now threadIdx.x runs along a row of out, which is a column of in.
    row = blockIdx.y * TILE + threadIdx.x;
    col = blockIdx.x * TILE + threadIdx.y;
    if (inside)
        out[col * rows + row] = tile[threadIdx.x][threadIdx.y]; // expect: out-of-bounds
}

void transpose(const float *in, float *out, int rows, int cols)
{
    dim3 grid((cols + TILE - 1) / TILE, (rows + TILE - 1) / TILE);
    turn_tiles<<<grid, dim3(TILE, TILE)>>>(in, out, rows, cols);
    WG_CHECK(cudaGetLastError());
}
