#include "variants.h"

#define ARGUMENTS const float *a, float *c, int rows, int cols

template <bool LOWER> __global__ void plain(ARGUMENTS)
{
    int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
    if (i >= rows || j >= rows || (LOWER && j > i))
        return;
    float sum = 0;
    for (int k = 0; k < cols; k++)
        sum += a[i * cols + k] * a[j * cols + k];
    c[i * rows + j] = sum;
    if (LOWER)
        c[j * rows + i] = sum;
}

__global__ void warp_a_value(ARGUMENTS)
{
    int j = blockIdx.x * 8 + threadIdx.y, i = blockIdx.y;
    float sum = 0;
    for (int k = threadIdx.x; k < cols && j < rows; k += 32)
        sum += a[i * cols + k] * a[j * cols + k];
    sum = warp_sum(sum);
    if (threadIdx.x == 0 && j < rows)
        c[i * rows + j] = sum;
}

// A thread makes EACH values of one column.
template <int SIDE, int PAD, int EACH, bool LOWER = false> __global__ void tiled(ARGUMENTS)
{
    __shared__ float left[SIDE][SIDE + PAD], right[SIDE][SIDE + PAD];
    int tx = threadIdx.x, i0 = blockIdx.y * SIDE, j0 = blockIdx.x * SIDE;
    if (LOWER && j0 > i0)
        return;
    float sums[EACH] = {};
    for (int k0 = 0; k0 < cols; k0 += SIDE) {
        for (int e = 0; e < EACH; e++) {
            int ty = threadIdx.y * EACH + e;
            left[ty][tx] = i0 + ty < rows && k0 + tx < cols ? a[(i0 + ty) * cols + k0 + tx] : 0;
            right[ty][tx] = j0 + ty < rows && k0 + tx < cols ? a[(j0 + ty) * cols + k0 + tx] : 0;
        }
        __syncthreads();
        for (int k = 0; k < SIDE; k++)
            for (int e = 0; e < EACH; e++)
                sums[e] += left[threadIdx.y * EACH + e][k] * right[tx][k];
        __syncthreads();
    }
    for (int e = 0; e < EACH; e++) {
        int i = i0 + threadIdx.y * EACH + e, j = j0 + tx;
        if (i < rows && j < rows) {
            c[i * rows + j] = sums[e];
            if (LOWER && j0 < i0)
                c[j * rows + i] = sums[e];
        }
    }
}

void gram(ARGUMENTS)
{
    auto run = [&](auto kernel, int wide, int high, dim3 block) {
        kernel<<<dim3(up(rows, wide), up(rows, high)), block>>>(a, c, rows, cols);
    };
    VARIANT("global-8x8", run(plain<false>, 8, 8, dim3(8, 8)))
    VARIANT("global-lower-half", run(plain<true>, 16, 16, dim3(16, 16)))
    VARIANT("warp-a-value", run(warp_a_value, 8, 1, dim3(32, 8)))
    VARIANT("tile-16", run(tiled<16, 0, 1>, 16, 16, dim3(16, 16)))
    VARIANT("tile-16-padded", run(tiled<16, 1, 1>, 16, 16, dim3(16, 16)))
    VARIANT("tile-32-lower-half", run(tiled<32, 1, 1, true>, 32, 32, dim3(32, 32)))
    VARIANT("four-a-thread", run(tiled<32, 1, 4>, 32, 32, dim3(32, 8)))
    VARIANT("eight-a-thread", run(tiled<32, 4, 8>, 32, 32, dim3(32, 4)))
}
