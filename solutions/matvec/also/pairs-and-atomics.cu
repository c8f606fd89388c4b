// Another order of additions: warps take parts of a row, two columns to a load where rows are
// aligned, and add their sums atomically.
// expect: correct
#include "warpgrade.h"

constexpr int PART = 512;

__global__ void dot_parts(const double *a, const double *x, double *y, int cols)
{
    const double *row = a + (size_t)blockIdx.x * cols;
    int start = blockIdx.y * PART, end = min(start + PART, cols);
    double sum = 0;
    if (cols % 2 == 0) {
        for (int col = start + 2 * threadIdx.x; col < end; col += 64) {
            double2 values = *(const double2 *)(row + col), weights = *(const double2 *)(x + col);
            sum += values.x * weights.x + values.y * weights.y;
        }
    } else {
        for (int col = start + threadIdx.x; col < end; col += 32)
            sum += row[col] * x[col];
    }
    for (int distance = 16; distance > 0; distance /= 2)
        sum += __shfl_xor_sync(0xffffffff, sum, distance);
    if (threadIdx.x == 0)
        atomicAdd(&y[blockIdx.x], sum);
}

void matvec(const double *a, const double *x, double *y, int rows, int cols)
{
    WG_CHECK(cudaMemset(y, 0, rows * sizeof *y));
    dot_parts<<<dim3(rows, (cols - 1) / PART + 1), 32>>>(a, x, y, cols);
    WG_CHECK(cudaGetLastError());
}
