#include "variants.h"

__global__ void scatter(const float *in, float *out, int rows, int cols)
{
    int c = blockIdx.x * blockDim.x + threadIdx.x, r = blockIdx.y * blockDim.y + threadIdx.y;
    if (r < rows && c < cols)
        out[c * rows + r] = in[r * cols + c];
}

__global__ void gather(const float *in, float *out, int rows, int cols)
{
    int r = blockIdx.x * blockDim.x + threadIdx.x, c = blockIdx.y * blockDim.y + threadIdx.y;
    if (r < rows && c < cols)
        out[c * rows + r] = in[r * cols + c];
}

__global__ void flat(const float *in, float *out, int rows, int cols)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < rows * cols; i += gridDim.x * blockDim.x)
        out[i % cols * rows + i / cols] = in[i];
}

__global__ void whole_column(const float *in, float *out, int rows, int cols)
{
    int r = blockIdx.x * blockDim.x + threadIdx.x;
    for (int c = 0; c < cols && r < rows; c++)
        out[c * rows + r] = in[r * cols + c];
}

template <int SIDE, int HIGH, int PAD, bool SWIZZLE = false>
__global__ void tiled(const float *in, float *out, int rows, int cols)
{
    __shared__ float tile[SIDE][SIDE + PAD];
    int tx = threadIdx.x, r0 = blockIdx.y * SIDE, c0 = blockIdx.x * SIDE;
    for (int j = 0; j < SIDE; j += HIGH) {
        int ty = threadIdx.y + j;
        if (r0 + ty < rows && c0 + tx < cols)
            tile[ty][SWIZZLE ? tx ^ ty : tx] = in[(r0 + ty) * cols + c0 + tx];
    }
    __syncthreads();
    for (int j = 0; j < SIDE; j += HIGH) {
        int ty = threadIdx.y + j;
        if (c0 + ty < cols && r0 + tx < rows)
            out[(c0 + ty) * rows + r0 + tx] = tile[tx][SWIZZLE ? tx ^ ty : ty];
    }
}

__global__ void four_by_four(const float *__restrict__ in, float *__restrict__ out, int rows, int cols)
{
    int c = 4 * (blockIdx.x * 8 + threadIdx.x), r = 4 * (blockIdx.y * 16 + threadIdx.y);
    if (r >= rows || c >= cols)
        return;
    float4 v[4];
    for (int i = 0; i < 4; i++)
        v[i] = *(const float4 *)&in[(r + i) * cols + c];
    *(float4 *)&out[c * rows + r] = {v[0].x, v[1].x, v[2].x, v[3].x};
    *(float4 *)&out[(c + 1) * rows + r] = {v[0].y, v[1].y, v[2].y, v[3].y};
    *(float4 *)&out[(c + 2) * rows + r] = {v[0].z, v[1].z, v[2].z, v[3].z};
    *(float4 *)&out[(c + 3) * rows + r] = {v[0].w, v[1].w, v[2].w, v[3].w};
}

void transpose(const float *in, float *out, int rows, int cols)
{
    auto run = [&](auto kernel, int across, int down, dim3 block) {
        kernel<<<dim3(across, down), block>>>(in, out, rows, cols);
    };
    auto tiles = [&](auto kernel, int side, int high) {
        run(kernel, up(cols, side), up(rows, side), dim3(side, high));
    };
    VARIANT("scatter-16x16", tiles(scatter, 16, 16))
    VARIANT("scatter-8x8", tiles(scatter, 8, 8))
    VARIANT("gather-32x8", run(gather, up(rows, 32), up(cols, 8), dim3(32, 8)))
    VARIANT("flat-grid-stride", run(flat, 1024, 1, 256))
    VARIANT("thread-a-row", run(whole_column, up(rows, 64), 1, 64))
    VARIANT("tile-16", tiles(tiled<16, 16, 0>, 16, 16))
    VARIANT("tile-32x8-unpadded", tiles(tiled<32, 8, 0>, 32, 8))
    VARIANT("tile-32x16-swizzled", tiles(tiled<32, 16, 0, true>, 32, 16))
    VARIANT("tile-64x8", tiles(tiled<64, 8, 1>, 64, 8))
    VARIANT("registers-4x4", rows % 4 || cols % 4
                                 ? tiles(scatter, 16, 16)
                                 : run(four_by_four, up(cols, 32), up(rows, 64), dim3(8, 16)))
}
