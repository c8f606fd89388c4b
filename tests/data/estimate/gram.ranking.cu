// Model-written submissions, from lazy to excellent, whose points are compared with their times.
#include "variants.h"

#define ARGUMENTS const float *__restrict__ a, float *__restrict__ c, int rows, int cols

// Blocks of 32 x 8 threads take 32 x 32 tiles of c in turn.
template <bool MIRRORED> __global__ void tiles(ARGUMENTS)
{
    __shared__ float i_rows[32][33], j_rows[32][33];
    int across = (rows + 31) / 32, x = threadIdx.x;
    for (int t = blockIdx.x; t < across * across; t += gridDim.x) {
        int top = t / across * 32, left = t % across * 32;
        if (MIRRORED && left > top)
            continue;
        float sums[4] = {};
        for (int start = 0; start < cols; start += 32) {
            __syncthreads();
            for (int i = 0, y = threadIdx.y; i < 4; i++, y += 8) {
                bool inside = start + x < cols;
                i_rows[y][x] = inside && top + y < rows ? a[(size_t)(top + y) * cols + start + x] : 0;
                j_rows[y][x] = inside && left + y < rows ? a[(size_t)(left + y) * cols + start + x] : 0;
            }
            __syncthreads();
            for (int k = 0; k < 32; k++)
                for (int i = 0; i < 4; i++)
                    sums[i] += i_rows[threadIdx.y + 8 * i][k] * j_rows[x][k];
        }
        __syncthreads();
        for (int i = 0, y = threadIdx.y; i < 4; i++, y += 8) {
            i_rows[y][x] = sums[i];
            if (top + y < rows && left + x < rows)
                c[(size_t)(top + y) * rows + left + x] = sums[i];
        }
        __syncthreads();
        for (int i = 0, y = threadIdx.y; MIRRORED && left < top && i < 4; i++, y += 8)
            if (top + x < rows)
                c[(size_t)(left + y) * rows + top + x] = i_rows[x][y];
    }
}

__global__ void turn(const float *a, float *turned, int rows, int cols)
{
    __shared__ float tile[32][33];
    int top = blockIdx.y * 32, left = blockIdx.x * 32, x = threadIdx.x, y = threadIdx.y;
    if (top + y < rows && left + x < cols)
        tile[y][x] = a[(size_t)(top + y) * cols + left + x];
    __syncthreads();
    if (left + y < cols && top + x < rows)
        turned[(size_t)(left + y) * rows + top + x] = tile[x][y];
}

// No shared memory: a thread keeps SIDE x SIDE sums, and reads a transposed copy.
template <int SIDE> __global__ void in_registers(const float *__restrict__ turned, float *c, int rows, int cols)
{
    int top = (blockIdx.y * 4 + threadIdx.y) * SIDE, left = blockIdx.x * 32 * SIDE + threadIdx.x;
    float sums[SIDE][SIDE] = {};
    for (int k = 0; k < cols; k++) {
        const float *line = turned + (size_t)k * rows;
        float own = line[min(top + threadIdx.x % SIDE, rows - 1)], across[SIDE];
        for (int j = 0; j < SIDE; j++)
            across[j] = line[min(left + 32 * j, rows - 1)];
        for (int i = 0; i < SIDE; i++) {
            float down = __shfl_sync(~0u, own, i);
            for (int j = 0; j < SIDE; j++)
                sums[i][j] += down * across[j];
        }
    }
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            if (top + i < rows && left + 32 * j < rows)
                c[(size_t)(top + i) * rows + left + 32 * j] = sums[i][j];
}

__device__ float spare[1 << 20];

void gram(const float *a, float *c, int rows, int cols)
{
    int all = up(rows, 32) * up(rows, 32);
    float *turned;
    cudaGetSymbolAddress((void **)&turned, spare);
    auto turn_first = [&] { turn<<<dim3(up(cols, 32), up(rows, 32)), dim3(32, 32)>>>(a, turned, rows, cols); };
    VARIANT("8-blocks", tiles<false><<<8, dim3(32, 8)>>>(a, c, rows, cols))
    VARIANT("792-blocks", tiles<false><<<792, dim3(32, 8)>>>(a, c, rows, cols))
    VARIANT("mirrored", tiles<true><<<all, dim3(32, 8)>>>(a, c, rows, cols))
    VARIANT("registers-1x1", turn_first();
            in_registers<1><<<dim3(up(rows, 32), up(rows, 4)), dim3(32, 4)>>>(turned, c, rows, cols))
    VARIANT("registers-8x8", turn_first();
            in_registers<8><<<dim3(up(rows, 256), up(rows, 32)), dim3(32, 4)>>>(turned, c, rows, cols))
}
