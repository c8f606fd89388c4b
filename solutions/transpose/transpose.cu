// A quarter of the threads move the same tile. Each has four loads in flight at once, which hides
// the memory's latency.
#include "warpgrade.h"

constexpr int TILE = 32, WARPS = 8;

__global__ void turn_tiles(const float *__restrict__ in, float *__restrict__ out, int rows,
                           int cols)
{
    __shared__ float tile[TILE][TILE + 1];
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE;

#pragma unroll
    for (int step = 0; step < TILE; step += WARPS) {
        int y = step + threadIdx.y, row = top + y, col = left + threadIdx.x;
        if (row < rows && col < cols)
            tile[y][threadIdx.x] = in[(size_t)row * cols + col];
    }
    __syncthreads(); // each thread is about to read cells that others wrote

#pragma unroll
    for (int step = 0; step < TILE; step += WARPS) {
        int x = step + threadIdx.y, row = top + threadIdx.x, col = left + x;
        if (row < rows && col < cols)
            out[(size_t)col * rows + row] = tile[threadIdx.x][x];
    }
}

void transpose(const float *in, float *out, int rows, int cols)
{
    dim3 grid((cols + TILE - 1) / TILE, (rows + TILE - 1) / TILE);
    turn_tiles<<<grid, dim3(TILE, WARPS)>>>(in, out, rows, cols);
    WG_CHECK(cudaGetLastError());
}
