// The last rounds rely on a warp moving in step. CUDA does not promise that without __syncwarp.
// expect: unsafe
// expect message: __syncwarp
#include "warpgrade.h"

constexpr int THREADS = 128;

__global__ void dot_rows(const double *a, const double *x, double *y, int cols)
{
    __shared__ double sums[THREADS];
    const double *row = a + (size_t)blockIdx.x * cols;

    double sum = 0;
    for (int col = threadIdx.x; col < cols; col += THREADS)
        sum += row[col] * x[col];
    sums[threadIdx.x] = sum;

    for (int half = THREADS / 2; half >= 32; half /= 2) {
        __syncthreads(); // the sums of the round before must be complete
        if (threadIdx.x < half)
            sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    for (int half = 16; half > 0; half /= 2)
        if (threadIdx.x < half)
            sums[threadIdx.x] += sums[threadIdx.x + half]; // expect: race
    if (threadIdx.x == 0)
        y[blockIdx.x] = sums[0];
}

void matvec(const double *a, const double *x, double *y, int rows, int cols)
{
    dot_rows<<<rows, THREADS>>>(a, x, y, cols);
    WG_CHECK(cudaGetLastError());
}
