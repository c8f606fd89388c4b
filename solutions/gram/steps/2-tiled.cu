// Both sets of rows come through shared memory, so global loads are coalesced and reused 32 times.
// A warp reads a column of j_rows, which lies in a single bank.
// expect: correct
#include "warpgrade.h"

constexpr int TILE = 32;

__global__ void dot_rows(const float *a, float *c, int rows, int cols)
{
    __shared__ float i_rows[TILE][TILE], j_rows[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    size_t top = blockIdx.y * TILE, left = blockIdx.x * TILE;

    float sum = 0;
    for (int start = 0; start < cols; start += TILE) {
        int col = start + x; // zeros outside the matrix add nothing to the sums
        i_rows[y][x] = top + y < rows && col < cols ? a[(top + y) * cols + col] : 0;
        j_rows[y][x] = left + y < rows && col < cols ? a[(left + y) * cols + col] : 0;
        __syncthreads(); // the tiles must be complete before they are read
        for (int k = 0; k < TILE; k++)
            sum += i_rows[y][k] * j_rows[x][k]; // expect: bank-conflict
        __syncthreads();                        // and read before they are loaded again
    }
    if (top + y < rows && left + x < rows)
        c[(top + y) * rows + left + x] = sum;
}

void gram(const float *a, float *c, int rows, int cols)
{
    int tiles = (rows + TILE - 1) / TILE;
    dot_rows<<<dim3(tiles, tiles), dim3(TILE, TILE)>>>(a, c, rows, cols);
    WG_CHECK(cudaGetLastError());
}
