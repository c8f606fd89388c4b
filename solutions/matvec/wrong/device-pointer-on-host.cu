// The host reads y directly, but y points into device memory. It dies, as it would with a GPU.
// expect: crash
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
    y[row] = sum;
}

void matvec(const double *a, const double *x, double *y, int rows, int cols)
{
    dot_rows<<<(rows + THREADS - 1) / THREADS, THREADS>>>(a, x, y, rows, cols);
    WG_CHECK(cudaDeviceSynchronize());
    printf("y[0] = %g\n", y[0]); // expect: pointer
}
