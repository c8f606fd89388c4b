#include "variants.h"

#define ARGUMENTS const float *a, float *c, int rows, int cols

template <class Sum> __global__ void flat(ARGUMENTS)
{
    int cell = blockIdx.x * blockDim.x + threadIdx.x;
    if (cell >= rows * rows)
        return;
    const float *p = a + cell / rows * cols, *q = a + cell % rows * cols;
    Sum sum = 0;
    for (int k = 0; k < cols; k++)
        sum += (Sum)p[k] * q[k];
    c[cell] = sum;
}

__global__ void turn(const float *a, float *t, int rows, int cols)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < rows * cols)
        t[i] = a[i % rows * cols + i / rows];
}

__global__ void times_turned(ARGUMENTS, const float *t)
{
    int j = blockIdx.x * 32 + threadIdx.x, i = blockIdx.y * 8 + threadIdx.y;
    if (i >= rows || j >= rows)
        return;
    float sum = 0;
    for (int k = 0; k < cols; k++)
        sum += a[i * cols + k] * t[k * rows + j];
    c[i * rows + j] = sum;
}

static void turn_first(ARGUMENTS)
{
    static float *t;
    if (!t)
        cudaMalloc(&t, sizeof *t * rows * cols);
    turn<<<up(rows * cols, 256), 256>>>(a, t, rows, cols);
    times_turned<<<dim3(up(rows, 32), up(rows, 8)), dim3(32, 8)>>>(a, c, rows, cols, t);
}

// A thread makes PATCH by PATCH values, from tiles that are stored turned.
template <int SIDE, int PATCH, int PAD> __global__ void patches(ARGUMENTS)
{
    constexpr int TILE = SIDE * PATCH, DEEP = 16;
    __shared__ float p[DEEP][TILE + PAD], q[DEEP][TILE + PAD];
    int i0 = blockIdx.y * TILE, j0 = blockIdx.x * TILE;
    float sums[PATCH][PATCH] = {};
    for (int k0 = 0; k0 < cols; k0 += DEEP) {
        for (int e = threadIdx.y * SIDE + threadIdx.x; e < TILE * DEEP; e += SIDE * SIDE) {
            int r = e / DEEP, k = e % DEEP;
            p[k][r] = i0 + r < rows && k0 + k < cols ? a[(i0 + r) * cols + k0 + k] : 0;
            q[k][r] = j0 + r < rows && k0 + k < cols ? a[(j0 + r) * cols + k0 + k] : 0;
        }
        __syncthreads();
        for (int k = 0; k < DEEP; k++)
            for (int u = 0; u < PATCH; u++)
                for (int v = 0; v < PATCH; v++)
                    sums[u][v] += p[k][threadIdx.y + u * SIDE] * q[k][threadIdx.x + v * SIDE];
        __syncthreads();
    }
    for (int u = 0; u < PATCH; u++) {
        for (int v = 0; v < PATCH; v++) {
            int i = i0 + threadIdx.y + u * SIDE, j = j0 + threadIdx.x + v * SIDE;
            if (i < rows && j < rows)
                c[i * rows + j] = sums[u][v];
        }
    }
}

void gram(ARGUMENTS)
{
    auto tiles = [&](auto kernel, int side, int patch) {
        int count = up(rows, side * patch);
        kernel<<<dim3(count, count), dim3(side, side)>>>(a, c, rows, cols);
    };
    VARIANT("flat", flat<float><<<up(rows * rows, 128), 128>>>(a, c, rows, cols))
    VARIANT("flat-in-double", flat<double><<<up(rows * rows, 512), 512>>>(a, c, rows, cols))
    VARIANT("turn-first", turn_first(a, c, rows, cols))
    VARIANT("turned-tiles-unpadded", tiles(patches<16, 1, 0>, 16, 1))
    VARIANT("patches-2x2", tiles(patches<16, 2, 2>, 16, 2))
    VARIANT("patches-4x4", tiles(patches<16, 4, 2>, 16, 4))
    VARIANT("patches-8x8", tiles(patches<8, 8, 2>, 8, 8))
}
