// Several blocks add to one cell of y with a plain load and store, so one sum can be lost.
// expect: unsafe
// expect message: atomicAdd
#include "warpgrade.h"

constexpr int THREADS = 128, PART = 256;

// Each row is shared among several blocks, which take PART columns each.
__global__ void dot_parts(const double *a, const double *x, double *y, int rows, int cols)
{
    size_t row = blockIdx.x * THREADS + threadIdx.x;
    if (row >= rows)
        return;
    double sum = 0;
    for (int col = blockIdx.y * PART; col < min((blockIdx.y + 1) * PART, cols); col++)
        sum += a[row * cols + col] * x[col];
    y[row] += sum; // expect: race
}

void matvec(const double *a, const double *x, double *y, int rows, int cols)
{
    WG_CHECK(cudaMemset(y, 0, rows * sizeof *y));
    dim3 grid((rows - 1) / THREADS + 1, (cols - 1) / PART + 1);
    dot_parts<<<grid, THREADS>>>(a, x, y, rows, cols);
    WG_CHECK(cudaGetLastError());
}
