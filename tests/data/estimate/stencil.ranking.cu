// Model-written submissions, from lazy to excellent, whose points are compared with their times.
#include "variants.h"

#define ARGUMENTS const float *__restrict__ in, float *__restrict__ out, int width, int height

__device__ float across(const float *at)
{
    return at[-1] + 2 * at[0] + at[1];
}

__device__ void pixel(ARGUMENTS, int x, int y)
{
    size_t at = (size_t)y * width + x;
    bool inner = x > 0 && y > 0 && x < width - 1 && y < height - 1;
    out[at] = inner ? (across(in + at - width) + 2 * across(in + at) + across(in + at + width)) / 16 : 0;
}

__global__ void rows_of(ARGUMENTS, int first, int last)
{
    for (int y = first + blockIdx.x; y < last; y += gridDim.x)
        for (int x = threadIdx.x; x < width; x += blockDim.x)
            pixel(in, out, width, height, x, y);
}

__global__ void interior(ARGUMENTS)
{
    int x = 1 + blockIdx.x * 32 + threadIdx.x, y = 1 + blockIdx.y * 8 + threadIdx.y;
    if (x < width - 1 && y < height - 1)
        pixel(in, out, width, height, x, y);
}

__global__ void scatter(ARGUMENTS)
{
    int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float value = in[(size_t)y * width + x] / 16;
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++)
            if (x + i > 0 && y + j > 0 && x + i < width - 1 && y + j < height - 1)
                atomicAdd(&out[(size_t)(y + j) * width + x + i], value * (2 - i * i) * (2 - j * j));
}

__global__ void by_shuffles(ARGUMENTS)
{
    int x = blockIdx.x * 128 + threadIdx.x, top = blockIdx.y * 8, lane = threadIdx.x % 32;
    float sums[10];
#pragma unroll
    for (int i = 0; i < 10; i++) {
        const float *row = in + (size_t)min(max(top + i - 1, 0), height - 1) * width;
        float own = row[min(x, width - 1)];
        float edge = lane % 31 ? 0 : row[min(max(lane ? x + 1 : x - 1, 0), width - 1)];
        float left = __shfl_up_sync(~0u, own, 1), right = __shfl_down_sync(~0u, own, 1);
        sums[i] = (lane ? left : edge) + 2 * own + (lane < 31 ? right : edge);
    }
#pragma unroll
    for (int i = 0; i < 8; i++) {
        int y = top + i;
        bool inner = x > 0 && y > 0 && x < width - 1 && y < height - 1;
        if (x < width && y < height)
            out[(size_t)y * width + x] = inner ? (sums[i] + 2 * sums[i + 1] + sums[i + 2]) / 16 : 0;
    }
}

void stencil(const float *in, float *out, int width, int height)
{
    dim3 grid(up(width, 32), up(height, 8)), block(32, 8);
    auto clear = [&] { cudaMemset(out, 0, 4L * width * height); };
    VARIANT("one-block", rows_of<<<1, 1024>>>(in, out, width, height, 0, height))
    VARIANT("a-block-a-row", rows_of<<<height, 256>>>(in, out, width, height, 0, height))
    VARIANT("a-launch-for-4-rows", for (int y = 0; y < height; y += 4)
                rows_of<<<4, 256>>>(in, out, width, height, y, min(y + 4, height)))
    VARIANT("clear-then-interior", clear(); interior<<<grid, block>>>(in, out, width, height))
    VARIANT("scatter-by-atomics", clear(); scatter<<<grid, block>>>(in, out, width, height))
    VARIANT("shuffles", by_shuffles<<<dim3(up(width, 128), up(height, 8)), 128>>>(in, out, width, height))
}
