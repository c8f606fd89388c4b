// The reference Gram matrix. A block makes 64x64 values of c, and a thread 4x4 of them, so each
// value read from shared memory feeds four multiplications.
#include "warpgrade.h"

constexpr int SIDE = 16, EACH = 4, TILE = SIDE * EACH, DEPTH = 32, WARPS = SIDE * SIDE / 32;

// The spare column puts the same k of neighbouring rows in different banks.
using Slab = float[TILE][DEPTH + 1];

// Loads TILE rows from `top` and DEPTH columns from `start`, with zeros outside the matrix.
__device__ void load_slab(Slab &slab, const float *a, int top, int start, int rows, int cols)
{
    int lane = threadIdx.x % 32, col = start + lane;
#pragma unroll
    for (int step = 0; step < TILE; step += WARPS) {
        int y = step + threadIdx.x / 32;
        slab[y][lane] = top + y < rows && col < cols ? a[(size_t)(top + y) * cols + col] : 0;
    }
}

__global__ void dot_rows(const float *__restrict__ a, float *__restrict__ c, int rows, int cols)
{
    __shared__ Slab i_rows, j_rows;
    int x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE;

    // A thread's values lie SIDE apart, so that neighbouring threads store neighbouring values.
    float sums[EACH][EACH] = {};
    for (int start = 0; start < cols; start += DEPTH) {
        load_slab(i_rows, a, top, start, rows, cols);
        load_slab(j_rows, a, left, start, rows, cols);
        __syncthreads(); // the slabs must be complete before they are read
#pragma unroll
        for (int k = 0; k < DEPTH; k++)
            for (int i = 0; i < EACH; i++)
                for (int j = 0; j < EACH; j++)
                    sums[i][j] += i_rows[y + i * SIDE][k] * j_rows[x + j * SIDE][k];
        __syncthreads(); // and read before they are loaded again
    }

    for (int i = 0; i < EACH; i++) {
        for (int j = 0; j < EACH; j++) {
            int row = top + y + i * SIDE, col = left + x + j * SIDE;
            if (row < rows && col < rows)
                c[(size_t)row * rows + col] = sums[i][j];
        }
    }
}

void gram(const float *a, float *c, int rows, int cols)
{
    int tiles = (rows - 1) / TILE + 1;
    dot_rows<<<dim3(tiles, tiles), SIDE * SIDE>>>(a, c, rows, cols);
    WG_CHECK(cudaGetLastError());
}
