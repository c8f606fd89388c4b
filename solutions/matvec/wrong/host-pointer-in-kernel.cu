// The kernel is given memory from malloc, which the GPU cannot reach.
// expect: unsafe
#include "warpgrade.h"

constexpr int THREADS = 256;

__global__ void dot_rows(const double *a, const double *x, double *y, int rows, int cols)
{
    size_t row = blockIdx.x * THREADS + threadIdx.x;
    if (row >= rows)
        return;
    double sum = 0;
    for (int col = 0; col < cols; col++)
        sum += a[row * cols + col] * x[col];
    y[row] = sum; // expect: pointer
}

void matvec(const double *a, const double *x, double *y, int rows, int cols)
{
    double *result = (double *)malloc(rows * sizeof *y);
    dot_rows<<<(rows + THREADS - 1) / THREADS, THREADS>>>(a, x, result, rows, cols);
    WG_CHECK(cudaMemcpy(y, result, rows * sizeof *y, cudaMemcpyHostToDevice));
    free(result);
}
