// Model-written submissions, from lazy to excellent, whose points are compared with their times.
#include "variants.h"

#define ARGUMENTS const double *a, const double *x, double *y, int rows, int cols

__global__ void warps(ARGUMENTS)
{
    for (int row = blockIdx.x * 8 + threadIdx.x / 32; row < rows; row += gridDim.x * 8) {
        double sum = 0;
        for (int col = threadIdx.x % 32; col < cols; col += 32)
            sum += a[(size_t)row * cols + col] * x[col];
        sum = warp_sum(sum);
        if (threadIdx.x % 32 == 0)
            y[row] = sum;
    }
}

__global__ void lanes_add(ARGUMENTS)
{
    double sum = 0;
    for (int col = threadIdx.x; col < cols; col += 64)
        sum += a[(size_t)blockIdx.x * cols + col] * x[col];
    atomicAdd(&y[blockIdx.x], sum);
}

__global__ void shared_atomics(ARGUMENTS)
{
    __shared__ double sum;
    if (threadIdx.x == 0)
        sum = 0;
    __syncthreads();
    for (int col = threadIdx.x; col < cols; col += 32)
        atomicAdd(&sum, a[(size_t)blockIdx.x * cols + col] * x[col]);
    __syncthreads();
    if (threadIdx.x == 0)
        y[blockIdx.x] = sum;
}

__global__ void all_lanes_alike(ARGUMENTS)
{
    double sum = 0;
    for (int col = 0; col < cols; col++)
        sum += a[(size_t)blockIdx.x * cols + col] * x[col];
    if (threadIdx.x == 0)
        y[blockIdx.x] = sum;
}

void matvec(ARGUMENTS)
{
    VARIANT("one-block", warps<<<1, 256>>>(a, x, y, rows, cols))
    VARIANT("528-blocks", warps<<<528, 256>>>(a, x, y, rows, cols))
    VARIANT("an-atomic-a-thread", cudaMemset(y, 0, 8L * rows); lanes_add<<<rows, 64>>>(a, x, y, rows, cols))
    VARIANT("shared-atomics", shared_atomics<<<rows, 32>>>(a, x, y, rows, cols))
    VARIANT("all-lanes-alike", all_lanes_alike<<<rows, 32>>>(a, x, y, rows, cols))
    VARIANT("a-launch-for-8-rows", for (int row = 0; row < rows; row += 8)
                warps<<<1, 256>>>(a + (size_t)row * cols, x, y + row, min(8, rows - row), cols))
}
