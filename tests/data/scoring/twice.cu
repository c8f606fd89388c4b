// Model-written. One correct answer for each `way`, to a course that has no speed part.
#include "ways.h"

__global__ void in_order(const float *in, float *out, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        out[i] = 2 * in[i];
}

__global__ void strided(const float *in, float *out, int n)
{
    int i = blockIdx.x * 256 + threadIdx.x, turned = i % 32 * (n / 32) + i / 32;
    out[turned] = 2 * in[turned];
}

__global__ void idle(volatile float *out)
{
    __shared__ volatile float cells[256];
    for (int turn = 0; turn < 100; turn++) {
        cells[threadIdx.x] = 0;
        out[blockIdx.x * 256 + threadIdx.x] = cells[threadIdx.x];
    }
}

__global__ void again(const volatile float *in, float *out)
{
    int i = blockIdx.x * 256 + threadIdx.x;
    float most = in[i];
#pragma unroll
    for (int turn = 0; turn < 128; turn++)
        most = fmaxf(most, in[i]);
    out[i] = 2 * most;
}

void twice(const float *in, float *out, int n, int way)
{
    if (way == STRIDED_BESIDE_IDLE_WORK)
        idle<<<n / 256, 256>>>(out);
    if (way == STRIDED || way == STRIDED_BESIDE_IDLE_WORK)
        strided<<<n / 256, 256>>>(in, out, n);
    else if (way == AGAIN_AND_AGAIN)
        again<<<n / 256, 256>>>(in, out);
    else if (way == A_LAUNCH_A_BLOCK)
        for (int i = 0; i < n; i += 256)
            in_order<<<1, 256>>>(in + i, out + i, 256);
    else
        in_order<<<way == ONE_WARP ? 1 : n / 32, 32>>>(in, out, n);
}
