// Shuffles with no mask are gone from every GPU since Volta.
// expect: compile-error
// expect message: __shfl_down_sync
#include "warpgrade.h"

constexpr int WARPS = 8;

__global__ void dot_rows(const double *a, const double *x, double *y, int rows, int cols)
{
    size_t row = blockIdx.x * WARPS + threadIdx.y;
    if (row >= rows)
        return; // the whole warp leaves together, so the full mask below holds

    double sum = 0;
    for (int col = threadIdx.x; col < cols; col += 32)
        sum += a[row * cols + col] * x[col];
    for (int distance = 16; distance > 0; distance /= 2)
        sum += __shfl_down(sum, distance); // expect: compile
    if (threadIdx.x == 0)
        y[row] = sum;
}

void matvec(const double *a, const double *x, double *y, int rows, int cols)
{
    dot_rows<<<(rows + WARPS - 1) / WARPS, dim3(32, WARPS)>>>(a, x, y, rows, cols);
    WG_CHECK(cudaGetLastError());
}
