// The reference transpose: the lesson's padded tile, with three changes that serve the memory.
//
// 1. A tile is 64x64, so each row of it is 256 neighbouring bytes.
// 2. Blocks that run together lie side by side in out, so out is written in long runs.
// 3. A store that covers part of a 32-byte sector is slow. Where out's rows do not start on
//    sectors, each row's piece is moved back to the sector's start, and the tile holds the few
//    extra rows of in that this needs.
#include "warpgrade.h"

constexpr int TILE_ROWS = 64, TILE_COLS = 64, WARPS = 16;
constexpr int SECTOR = 32 / sizeof(float);

// A load that has L2 fetch the whole line of 128 bytes. The tile next door will want the rest.
__device__ float load_with_line(const float *address)
{
    float value;
    asm volatile("ld.global.nc.L2::128B.f32 %0, [%1];" : "=f"(value) : "l"(address));
    return value;
}

// Indices are unsigned, so that a row above the matrix wraps round and fails the same guard as one
// below it. EXTRA is 0 where out's rows start on sectors, and SECTOR elsewhere.
template <int EXTRA>
__global__ void __launch_bounds__(32 * WARPS)
    turn_tiles(const float *__restrict__ in, float *__restrict__ out, unsigned rows, unsigned cols,
               unsigned tiles_down)
{
    constexpr int HEIGHT = EXTRA + TILE_ROWS, STEPS = (HEIGHT + WARPS - 1) / WARPS;
    __shared__ float tile[STEPS * WARPS][TILE_COLS + 1];
    unsigned lane = threadIdx.x, warp = threadIdx.y;
    unsigned top = blockIdx.x % tiles_down * TILE_ROWS - EXTRA;
    unsigned left = blockIdx.x / tiles_down * TILE_COLS;

#pragma unroll
    for (int step = 0; step < STEPS; step++) {
#pragma unroll
        for (int x = 0; x < TILE_COLS; x += 32) {
            unsigned y = step * WARPS + warp, row = top + y, col = left + x + lane;
            bool wanted = y < HEIGHT && row < rows && col < cols;
            tile[y][x + lane] = wanted ? load_with_line(in + (size_t)row * cols + col) : 0;
        }
    }
    __syncthreads(); // each thread is about to read cells that others wrote

#pragma unroll
    for (int x = 0; x < TILE_COLS; x += WARPS) {
        unsigned col = left + x + warp;
        unsigned first = EXTRA ? EXTRA - col * rows % SECTOR : 0;
#pragma unroll
        for (int step = 0; step < TILE_ROWS; step += 32) {
            unsigned y = first + step + lane, row = top + y;
            if (row < rows && col < cols)
                out[(size_t)col * rows + row] = tile[y][x + warp];
        }
    }
}

template <int EXTRA> void launch(const float *in, float *out, unsigned rows, unsigned cols)
{
    unsigned down = (rows + EXTRA - 1) / TILE_ROWS + 1, across = (cols - 1) / TILE_COLS + 1;
    turn_tiles<EXTRA><<<down * across, dim3(32, WARPS)>>>(in, out, rows, cols, down);
    WG_CHECK(cudaGetLastError());
}

void transpose(const float *in, float *out, int rows, int cols)
{
    if (rows % SECTOR == 0)
        launch<0>(in, out, rows, cols);
    else
        launch<SECTOR>(in, out, rows, cols);
}
