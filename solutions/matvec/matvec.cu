// The reference matrix-vector product. A block takes a row, and each thread has eight loads in
// flight, so the GPU reads a few long runs of memory at a time and not thousands of short ones.
#include "warpgrade.h"

constexpr int MAX_WARPS = 16, LOADS = 8;

// Lane 0 gets the sum of the warp's values.
__device__ double sum_warp(double value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_down_sync(0xffffffff, value, distance);
    return value;
}

__global__ void __launch_bounds__(32 * MAX_WARPS)
    dot_rows(const double *__restrict__ a, const double *__restrict__ x, double *y, unsigned cols)
{
    __shared__ double warp_sums[MAX_WARPS];
    const double *row = a + (size_t)blockIdx.x * cols;

    double sum = 0;
    for (unsigned first = threadIdx.x; first < cols; first += LOADS * blockDim.x) {
        double values[LOADS], weights[LOADS];
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            unsigned col = first + i * blockDim.x;
            // a is read once. __ldcs says so, and the caches keep x in its place.
            values[i] = col < cols ? __ldcs(row + col) : 0;
            weights[i] = col < cols ? x[col] : 0;
        }
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            sum += values[i] * weights[i];
    }

    sum = sum_warp(sum);
    if (threadIdx.x % 32 == 0)
        warp_sums[threadIdx.x / 32] = sum;
    __syncthreads(); // the first warp is about to read what the others wrote

    if (threadIdx.x < 32) {
        sum = sum_warp(threadIdx.x < blockDim.x / 32 ? warp_sums[threadIdx.x] : 0);
        if (threadIdx.x == 0)
            y[blockIdx.x] = sum;
    }
}

void matvec(const double *a, const double *x, double *y, int rows, int cols)
{
    int warps = min((cols - 1) / (32 * LOADS) + 1, MAX_WARPS); // short rows need fewer
    dot_rows<<<rows, 32 * warps>>>(a, x, y, cols);
    WG_CHECK(cudaGetLastError());
}
