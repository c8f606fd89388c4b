// One thread for each value of c. A warp shares row i, but each lane walks a row j of its own.
// expect: correct
#include "warpgrade.h"

constexpr int TILE = 32;

__global__ void dot_rows(const float *a, float *c, int rows, int cols)
{
    size_t i = blockIdx.y * TILE + threadIdx.y, j = blockIdx.x * TILE + threadIdx.x;
    if (i >= rows || j >= rows)
        return;
    float sum = 0;
    for (int k = 0; k < cols; k++)
        sum += a[i * cols + k] * a[j * cols + k]; // expect: uncoalesced
    c[i * rows + j] = sum;
}

void gram(const float *a, float *c, int rows, int cols)
{
    int tiles = (rows + TILE - 1) / TILE;
    dot_rows<<<dim3(tiles, tiles), dim3(TILE, TILE)>>>(a, c, rows, cols);
    WG_CHECK(cudaGetLastError());
}
