#include "variants.h"

#define ARGUMENTS const float *in, float *out, int rows, int cols

__global__ void by_output(ARGUMENTS)
{
    long i = (long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < (long)rows * cols)
        out[i] = in[i % rows * cols + i / rows];
}

template <int EACH> __global__ void strips(ARGUMENTS)
{
    int c = blockIdx.x * blockDim.x + threadIdx.x;
    int top = (blockIdx.y * blockDim.y + threadIdx.y) * EACH;
    for (int r = top; r < top + EACH; r++)
        if (r < rows && c < cols)
            out[(size_t)c * rows + r] = in[(size_t)r * cols + c];
}

// The tile is turned on its way in, and the padding is given at run time.
template <bool DIAGONAL> __global__ void turned_on_entry(ARGUMENTS, int pitch)
{
    extern __shared__ float cells[];
    int bx = DIAGONAL ? (blockIdx.x + blockIdx.y) % gridDim.x : blockIdx.x, by = blockIdx.y;
    int x = threadIdx.x;
    for (int y = threadIdx.y; y < 32; y += blockDim.y)
        if (by * 32 + y < rows && bx * 32 + x < cols)
            cells[x * pitch + y] = in[(size_t)(by * 32 + y) * cols + bx * 32 + x];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += blockDim.y)
        if (bx * 32 + y < cols && by * 32 + x < rows)
            out[(size_t)(bx * 32 + y) * rows + by * 32 + x] = cells[y * pitch + x];
}

__global__ void staged_but_scattered(ARGUMENTS)
{
    __shared__ float tile[16][33];
    int c = blockIdx.x * 32 + threadIdx.x, r = blockIdx.y * 16 + threadIdx.y;
    if (r < rows && c < cols)
        tile[threadIdx.y][threadIdx.x] = in[r * cols + c];
    __syncthreads();
    if (r < rows && c < cols)
        out[c * rows + r] = tile[threadIdx.y][threadIdx.x];
}

__global__ void tile_after_tile(ARGUMENTS)
{
    __shared__ float tile[32][33];
    int across = (cols + 31) / 32, count = across * ((rows + 31) / 32), x = threadIdx.x;
    for (int t = blockIdx.x; t < count; t += gridDim.x) {
        int r0 = t / across * 32, c0 = t % across * 32;
        for (int y = 0; y < 32; y += 8)
            if (r0 + y + threadIdx.y < rows && c0 + x < cols)
                tile[y + threadIdx.y][x] = in[(r0 + y + threadIdx.y) * cols + c0 + x];
        __syncthreads();
        for (int y = 0; y < 32; y += 8)
            if (c0 + y + threadIdx.y < cols && r0 + x < rows)
                out[(c0 + y + threadIdx.y) * rows + r0 + x] = tile[x][y + threadIdx.y];
        __syncthreads();
    }
}

void transpose(ARGUMENTS)
{
    dim3 tiles(up(cols, 32), up(rows, 32));
    VARIANT("by-output", by_output<<<up(rows * cols, 512), 512>>>(in, out, rows, cols))
    VARIANT("strips-of-4", strips<4><<<dim3(up(cols, 32), up(rows, 16)), dim3(32, 4)>>>(in, out, rows, cols))
    VARIANT("rows-of-128", strips<1><<<dim3(up(cols, 128), rows), 128>>>(in, out, rows, cols))
    VARIANT("staged-scatter", staged_but_scattered<<<dim3(up(cols, 32), up(rows, 16)), dim3(32, 16)>>>(in, out, rows, cols))
    VARIANT("dynamic-unpadded", turned_on_entry<false><<<tiles, dim3(32, 16), 32 * 32 * 4>>>(in, out, rows, cols, 32))
    VARIANT("dynamic-padded-by-4", turned_on_entry<false><<<tiles, dim3(32, 4), 32 * 36 * 4>>>(in, out, rows, cols, 36))
    VARIANT("diagonal", turned_on_entry<true><<<tiles, dim3(32, 8), 32 * 33 * 4>>>(in, out, rows, cols, 33))
    VARIANT("tile-after-tile", tile_after_tile<<<600, dim3(32, 8)>>>(in, out, rows, cols))
}
