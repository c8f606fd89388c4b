// Model-written submissions, from lazy to excellent, whose points are compared with their times.
#include "variants.h"

__global__ void walk(const float *in, float *out, int rows, int cols)
{
    __shared__ float tile[32][33];
    int across = (cols + 31) / 32, tiles = across * ((rows + 31) / 32);
    for (int t = blockIdx.x; t < tiles; t += gridDim.x) {
        int top = t / across * 32, left = t % across * 32, x = threadIdx.x;
#pragma unroll
        for (int y = 0; y < 32; y += 8)
            if (top + y + threadIdx.y < rows && left + x < cols)
                tile[y + threadIdx.y][x] = in[(size_t)(top + y + threadIdx.y) * cols + left + x];
        __syncthreads();
#pragma unroll
        for (int y = 0; y < 32; y += 8)
            if (left + y + threadIdx.y < cols && top + x < rows)
                out[(size_t)(left + y + threadIdx.y) * rows + top + x] = tile[x][y + threadIdx.y];
        __syncthreads();
    }
}

__global__ void exchange(const float *in, float *out, int rows, int cols)
{
    int col = blockIdx.x * 32 + threadIdx.x, row = blockIdx.y * 8 + threadIdx.y;
    if (row < rows && col < cols)
        atomicExch(&out[(size_t)col * rows + row], in[(size_t)row * cols + col]);
}

// A warp transposes an 8 x 8 patch with shuffles, so that each row of it is one sector.
__global__ void shuffles(const float *in, float *out, int rows, int cols)
{
    int x = threadIdx.x % 8, y = threadIdx.x / 8;
    int top = blockIdx.y * 32, left = (blockIdx.x * 8 + threadIdx.y) * 8;
    float v[8];
    for (int i = 0; i < 8; i++)
        v[i] = top + 4 * i + y < rows && left + x < cols
                   ? in[(size_t)(top + 4 * i + y) * cols + left + x] : 0;
    for (int patch = 0; patch < 4; patch++)
        for (int half = 0; half < 2; half++) {
            int c = 4 * half + y, from = x % 4 * 8 + c, row = top + 8 * patch + x;
            float low = __shfl_sync(~0u, v[2 * patch], from);
            float high = __shfl_sync(~0u, v[2 * patch + 1], from);
            if (row < rows && left + c < cols)
                out[(size_t)(left + c) * rows + row] = x < 4 ? low : high;
        }
}

__global__ void band(const float *in, float *out, int rows, int cols, int top)
{
    __shared__ float tile[32][33];
    int left = blockIdx.x * 32, x = threadIdx.x, y = threadIdx.y;
    if (top + y < rows && left + x < cols)
        tile[y][x] = in[(size_t)(top + y) * cols + left + x];
    __syncthreads();
    if (left + y < cols && top + x < rows)
        out[(size_t)(left + y) * rows + top + x] = tile[x][y];
}

void transpose(const float *in, float *out, int rows, int cols)
{
    dim3 block(32, 8);
    VARIANT("one-block", walk<<<1, block>>>(in, out, rows, cols))
    VARIANT("32-blocks", walk<<<32, block>>>(in, out, rows, cols))
    VARIANT("1056-blocks", walk<<<1056, block>>>(in, out, rows, cols))
    VARIANT("atomic-stores", exchange<<<dim3(up(cols, 32), up(rows, 8)), block>>>(in, out, rows, cols))
    VARIANT("shuffles", shuffles<<<dim3(up(cols, 64), up(rows, 32)), block>>>(in, out, rows, cols))
    VARIANT("a-launch-a-band", for (int top = 0; top < rows; top += 32)
                band<<<up(cols, 32), dim3(32, 32)>>>(in, out, rows, cols, top))
}
