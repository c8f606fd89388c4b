#include "variants.h"

#define ARGUMENTS const float *in, float *out, int w, int h

__constant__ float WEIGHTS[9] = {1, 2, 1, 2, 4, 2, 1, 2, 1};

template <class T = float> __device__ void pixel(ARGUMENTS, int x, int y)
{
    if (x >= w || y >= h)
        return;
    T sum = 0;
    if (x > 0 && y > 0 && x < w - 1 && y < h - 1)
        for (int j = 0; j < 3; j++)
            for (int i = 0; i < 3; i++)
                sum += (T)WEIGHTS[3 * j + i] * in[(y + j - 1) * w + x + i - 1];
    out[y * w + x] = sum / 16;
}

template <class T, bool TURNED> __global__ void plain(ARGUMENTS)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
    pixel<T>(in, out, w, h, TURNED ? j : i, TURNED ? i : j);
}

__global__ void strided(ARGUMENTS)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < w * h; i += gridDim.x * blockDim.x)
        pixel(in, out, w, h, i % w, i / w);
}

__global__ void whole_column(ARGUMENTS)
{
    for (int y = 0; y < h; y++)
        pixel(in, out, w, h, blockIdx.x * blockDim.x + threadIdx.x, y);
}

// Every thread loads one pixel, and those on the block's rim make none.
template <int SIDE> __global__ void overlapped(ARGUMENTS)
{
    __shared__ float tile[SIDE][SIDE];
    int tx = threadIdx.x, ty = threadIdx.y;
    int x = blockIdx.x * (SIDE - 2) + tx - 1, y = blockIdx.y * (SIDE - 2) + ty - 1;
    tile[ty][tx] = x >= 0 && y >= 0 && x < w && y < h ? in[y * w + x] : 0;
    __syncthreads();
    if (tx == 0 || ty == 0 || tx == SIDE - 1 || ty == SIDE - 1 || x >= w || y >= h)
        return;
    float sum = 0;
    for (int j = 0; j < 3; j++)
        for (int i = 0; i < 3; i++)
            sum += WEIGHTS[3 * j + i] * tile[ty + j - 1][tx + i - 1];
    out[y * w + x] = x > 0 && y > 0 && x < w - 1 && y < h - 1 ? sum / 16 : 0;
}

template <bool DOWN> __global__ void pass(ARGUMENTS)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y, step = DOWN ? w : 1;
    bool inner = x > 0 && x < w - 1 && (!DOWN || (y > 0 && y < h - 1));
    if (x < w)
        out[y * w + x] = inner ? (in[y * w + x - step] + 2 * in[y * w + x] + in[y * w + x + step]) / 4 : 0;
}

__global__ void quads(const float *__restrict__ in, float *__restrict__ out, int w, int h)
{
    int x = 4 * (blockIdx.x * 32 + threadIdx.x), y = blockIdx.y * 8 + threadIdx.y;
    if (x >= w || y >= h)
        return;
    float s[6] = {};
    for (int j = -1; j <= 1 && y > 0 && y < h - 1; j++) {
        const float *row = in + (y + j) * w + x;
        float4 v = *(const float4 *)row;
        float all[6] = {x ? row[-1] : 0, v.x, v.y, v.z, v.w, x + 4 < w ? row[4] : 0};
        for (int i = 0; i < 6; i++)
            s[i] += (2 - j * j) * all[i];
    }
    auto at = [&](int i) { return x + i == 0 || x + i == w - 1 ? 0 : (s[i] + 2 * s[i + 1] + s[i + 2]) / 16; };
    *(float4 *)&out[y * w + x] = {at(0), at(1), at(2), at(3)};
}

void stencil(ARGUMENTS)
{
    auto run = [&](auto kernel, int across, int down, dim3 block) {
        kernel<<<dim3(across, down), block>>>(in, out, w, h);
    };
    auto each = [&](auto kernel, int wide, int high) { run(kernel, up(w, wide), up(h, high), dim3(wide, high)); };
    VARIANT("global-8x8", each(plain<float, false>, 8, 8))
    VARIANT("global-32x32", each(plain<float, false>, 32, 32))
    VARIANT("in-double", each(plain<double, false>, 16, 16))
    VARIANT("lanes-down-columns", run(plain<float, true>, up(h, 32), up(w, 8), dim3(32, 8)))
    VARIANT("grid-stride", run(strided, 512, 1, 256))
    VARIANT("thread-a-column", run(whole_column, up(w, 128), 1, 128))
    VARIANT("overlapped-16", run(overlapped<16>, up(w, 14), up(h, 14), dim3(16, 16)))
    VARIANT("overlapped-32", run(overlapped<32>, up(w, 30), up(h, 30), dim3(32, 32)))
    VARIANT("two-passes", float *half; cudaMalloc(&half, sizeof(float) * w * h);
            dim3 grid(up(w, 256), h); pass<false><<<grid, 256>>>(in, half, w, h);
            pass<true><<<grid, 256>>>(half, out, w, h); cudaFree(half))
    VARIANT("float4", w % 4 ? each(plain<float, false>, 32, 8) : run(quads, up(w, 128), up(h, 8), dim3(32, 8)))
}
