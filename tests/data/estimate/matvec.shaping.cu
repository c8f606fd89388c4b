#include "variants.h"

#define ARGUMENTS const double *a, const double *x, double *y, int rows, int cols

__global__ void thread_row(ARGUMENTS)
{
    int r = blockIdx.x * blockDim.x + threadIdx.x;
    if (r >= rows)
        return;
    double sum = 0;
    for (int c = 0; c < cols; c++)
        sum += a[(size_t)r * cols + c] * x[c];
    y[r] = sum;
}

__global__ void add_in_place(ARGUMENTS)
{
    int r = blockIdx.x * blockDim.x + threadIdx.x;
    if (r >= rows)
        return;
    y[r] = 0;
    for (int c = 0; c < cols; c++)
        y[r] += a[(size_t)r * cols + c] * x[c];
}

template <int GROUP> __global__ void group_row(ARGUMENTS)
{
    int r = (blockIdx.x * blockDim.x + threadIdx.x) / GROUP, lane = threadIdx.x % GROUP;
    double sum = 0;
    for (int c = lane; c < cols && r < rows; c += GROUP)
        sum += a[(size_t)r * cols + c] * x[c];
    for (int d = GROUP / 2; d > 0; d /= 2)
        sum += __shfl_xor_sync(~0u, sum, d);
    if (lane == 0 && r < rows)
        y[r] = sum;
}

__global__ void few_warps(ARGUMENTS)
{
    for (int r = blockIdx.x * 4 + threadIdx.x / 32; r < rows; r += gridDim.x * 4) {
        double sum = 0;
        for (int c = threadIdx.x % 32; c < cols; c += 32)
            sum += a[(size_t)r * cols + c] * x[c];
        sum = warp_sum(sum);
        if (threadIdx.x % 32 == 0)
            y[r] = sum;
    }
}

template <bool CHUNKS> __global__ void block_row(ARGUMENTS)
{
    __shared__ double part[1024];
    int t = threadIdx.x, each = (cols + blockDim.x - 1) / blockDim.x;
    double sum = 0;
    for (int i = 0; i < each; i++) {
        int c = CHUNKS ? t * each + i : i * blockDim.x + t;
        if (c < cols)
            sum += a[(size_t)blockIdx.x * cols + c] * x[c];
    }
    part[t] = sum;
    for (int d = blockDim.x / 2; d > 0; d /= 2) {
        __syncthreads();
        if (t < d)
            part[t] += part[t + d];
    }
    if (t == 0)
        y[blockIdx.x] = part[0];
}

__global__ void piece_atomic(ARGUMENTS)
{
    int c = blockIdx.x * blockDim.x + threadIdx.x;
    double sum = warp_sum(c < cols ? a[(size_t)blockIdx.y * cols + c] * x[c] : 0);
    if (threadIdx.x % 32 == 0)
        atomicAdd(&y[blockIdx.y], sum);
}

__global__ void staged_tile(ARGUMENTS)
{
    __shared__ double tile[32][33], xs[32];
    int tx = threadIdx.x, top = blockIdx.x * 32;
    double sum = 0;
    for (int left = 0; left < cols; left += 32) {
        for (int ty = threadIdx.y; ty < 32; ty += 8)
            tile[ty][tx] = top + ty < rows && left + tx < cols ? a[(size_t)(top + ty) * cols + left + tx] : 0;
        if (threadIdx.y == 0)
            xs[tx] = left + tx < cols ? x[left + tx] : 0;
        __syncthreads();
        if (threadIdx.y == 0)
            for (int k = 0; k < 32; k++)
                sum += tile[tx][k] * xs[k];
        __syncthreads();
    }
    if (threadIdx.y == 0 && top + tx < rows)
        y[top + tx] = sum;
}

__global__ void pairs(ARGUMENTS)
{
    int r = blockIdx.x * 4 + threadIdx.x / 32;
    if (r >= rows)
        return;
    const double2 *row = (const double2 *)(a + (size_t)r * cols), *xs = (const double2 *)x;
    double sum = 0;
    for (int c = threadIdx.x % 32; c < cols / 2; c += 32)
        sum += row[c].x * xs[c].x + row[c].y * xs[c].y;
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0)
        y[r] = sum;
}

void matvec(ARGUMENTS)
{
    auto run = [&](auto kernel, dim3 grid, dim3 block) { kernel<<<grid, block>>>(a, x, y, rows, cols); };
    VARIANT("thread-a-row-32", run(thread_row, up(rows, 32), 32))
    VARIANT("thread-a-row-1024", run(thread_row, up(rows, 1024), 1024))
    VARIANT("sum-in-global", run(add_in_place, up(rows, 128), 128))
    VARIANT("four-lanes-a-row", run(group_row<4>, up(rows, 32), 128))
    VARIANT("few-warps", run(few_warps, 128, 128))
    VARIANT("block-1024", run(block_row<false>, rows, 1024))
    VARIANT("block-in-chunks", run(block_row<true>, rows, 128))
    VARIANT("pieces-atomic", cudaMemset(y, 0, rows * sizeof *y);
            run(piece_atomic, dim3(up(cols, 256), rows), 256))
    VARIANT("staged-tile", run(staged_tile, up(rows, 32), dim3(32, 8)))
    VARIANT("double2", run(cols % 2 ? group_row<32> : pairs, up(rows, 4), 128))
}
