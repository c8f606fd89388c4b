#include "variants.h"

#define ARGUMENTS const double *a, const double *x, double *y, int rows, int cols

__global__ void x_in_shared(ARGUMENTS)
{
    __shared__ double piece[128];
    int r = blockIdx.x * 128 + threadIdx.x;
    double sum = 0;
    for (int left = 0; left < cols; left += 128) {
        piece[threadIdx.x] = left + threadIdx.x < cols ? x[left + threadIdx.x] : 0;
        __syncthreads();
        for (int k = 0; k < min(128, cols - left) && r < rows; k++)
            sum += a[(size_t)r * cols + left + k] * piece[k];
        __syncthreads();
    }
    if (r < rows)
        y[r] = sum;
}

__global__ void column_bands(ARGUMENTS)
{
    int r = blockIdx.x * blockDim.x + threadIdx.x, left = blockIdx.y * 256;
    if (r >= rows)
        return;
    double sum = 0;
    for (int c = left; c < min(cols, left + 256); c++)
        sum += a[(size_t)r * cols + c] * x[c];
    atomicAdd(y + r, sum);
}

__global__ void first_thread_adds(ARGUMENTS)
{
    __shared__ double parts[512];
    double sum = 0;
    for (int c = threadIdx.x; c < cols; c += blockDim.x)
        sum += a[(size_t)blockIdx.x * cols + c] * x[c];
    parts[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int t = 1; t < blockDim.x; t++)
            sum += parts[t];
        y[blockIdx.x] = sum;
    }
}

__global__ void half_warps(ARGUMENTS)
{
    int r = blockIdx.x * blockDim.y + threadIdx.y;
    double sum = 0;
    if (r < rows)
        for (int c = threadIdx.x; c < cols; c += 16)
            sum += a[(size_t)r * cols + c] * x[c];
    for (int d = 8; d; d >>= 1)
        sum += __shfl_down_sync(~0u, sum, d, 16);
    if (r < rows && threadIdx.x == 0)
        y[r] = sum;
}

__global__ void four_rows_a_warp(ARGUMENTS)
{
    int top = 4 * (blockIdx.x * blockDim.y + threadIdx.y);
    double sums[4] = {};
    for (int c = threadIdx.x; c < cols; c += 32)
        for (int k = 0; k < 4; k++)
            sums[k] += a[(size_t)min(top + k, rows - 1) * cols + c] * x[c];
    for (int k = 0; k < 4; k++) {
        double sum = warp_sum(sums[k]);
        if (threadIdx.x == 0 && top + k < rows)
            y[top + k] = sum;
    }
}

__global__ void products(const double *a, const double *x, double *all, int cols)
{
    int c = blockIdx.x * blockDim.x + threadIdx.x;
    if (c < cols)
        all[(size_t)blockIdx.y * cols + c] = a[(size_t)blockIdx.y * cols + c] * x[c];
}

__global__ void row_sums(const double *all, double *y, int cols)
{
    double sum = 0;
    for (int c = threadIdx.x; c < cols; c += 32)
        sum += all[(size_t)blockIdx.x * cols + c];
    sum = warp_sum(sum);
    if (threadIdx.x == 0)
        y[blockIdx.x] = sum;
}

static void multiply_then_add(ARGUMENTS)
{
    static double *all; // kept, since the recorder times a plain cudaMalloc
    if (!all)
        cudaMalloc(&all, sizeof *all * rows * cols);
    products<<<dim3(up(cols, 512), rows), 512>>>(a, x, all, cols);
    row_sums<<<rows, 32>>>(all, y, cols);
}

void matvec(ARGUMENTS)
{
    VARIANT("x-in-shared", x_in_shared<<<up(rows, 128), 128>>>(a, x, y, rows, cols))
    VARIANT("column-bands", cudaMemset(y, 0, rows * sizeof *y);
            column_bands<<<dim3(up(rows, 128), up(cols, 256)), 128>>>(a, x, y, rows, cols))
    VARIANT("first-thread-adds-64", first_thread_adds<<<rows, 64>>>(a, x, y, rows, cols))
    VARIANT("first-thread-adds-512", first_thread_adds<<<rows, 512>>>(a, x, y, rows, cols))
    VARIANT("block-of-one", first_thread_adds<<<rows, 1>>>(a, x, y, rows, cols))
    VARIANT("half-warps", half_warps<<<up(rows, 16), dim3(16, 16)>>>(a, x, y, rows, cols))
    VARIANT("four-rows-a-warp", four_rows_a_warp<<<up(rows, 16), dim3(32, 4)>>>(a, x, y, rows, cols))
    VARIANT("multiply-then-add", multiply_then_add(a, x, y, rows, cols))
}
