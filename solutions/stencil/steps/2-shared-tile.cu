// The textbook's tile with a halo. It asks global memory for less, and is slower all the same:
// the cache was already doing this work, with no barrier.
// expect: correct
#include "warpgrade.h"

constexpr int BLOCK_WIDTH = 32, BLOCK_HEIGHT = 8;
constexpr int TILE_WIDTH = BLOCK_WIDTH + 2, TILE_HEIGHT = BLOCK_HEIGHT + 2;

__global__ void blur(const float *in, float *out, int width, int height)
{
    __shared__ float tile[TILE_HEIGHT][TILE_WIDTH];
    int left = blockIdx.x * BLOCK_WIDTH, top = blockIdx.y * BLOCK_HEIGHT;

    // The tile has more cells than the block has threads, so some threads load two.
    for (int cell = threadIdx.y * BLOCK_WIDTH + threadIdx.x; cell < TILE_WIDTH * TILE_HEIGHT;
         cell += BLOCK_WIDTH * BLOCK_HEIGHT) {
        int x = left - 1 + cell % TILE_WIDTH, y = top - 1 + cell / TILE_WIDTH;
        if (x >= 0 && y >= 0 && x < width && y < height)
            tile[cell / TILE_WIDTH][cell % TILE_WIDTH] = in[(size_t)y * width + x];
    }
    __syncthreads(); // each thread is about to read cells that others wrote

    float sum = 0;
    for (int dy = 0; dy < 3; dy++) {
        const float *row = &tile[threadIdx.y + dy][threadIdx.x];
        sum += (dy == 1 ? 2 : 1) * (row[0] + 2 * row[1] + row[2]);
    }

    // Cells outside the image were never set. They reach only sums that are thrown away here.
    int x = left + threadIdx.x, y = top + threadIdx.y;
    bool inner = x > 0 && y > 0 && x < width - 1 && y < height - 1;
    if (x < width && y < height)
        out[(size_t)y * width + x] = inner ? sum / 16 : 0;
}

void stencil(const float *in, float *out, int width, int height)
{
    dim3 grid((width + BLOCK_WIDTH - 1) / BLOCK_WIDTH, (height + BLOCK_HEIGHT - 1) / BLOCK_HEIGHT);
    blur<<<grid, dim3(BLOCK_WIDTH, BLOCK_HEIGHT)>>>(in, out, width, height);
    WG_CHECK(cudaGetLastError());
}
