#include "variants.h"

#define ARGUMENTS const float *in, float *out, int w, int h

__device__ bool inside(int x, int y, int w, int h)
{
    return x > 0 && y > 0 && x + 1 < w && y + 1 < h;
}

__device__ float across(const float *p)
{
    return p[-1] + 2 * p[0] + p[1];
}

__global__ void flat(ARGUMENTS)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < w * h)
        out[i] = inside(i % w, i / w, w, h) ? (across(in + i - w) + 2 * across(in + i) + across(in + i + w)) / 16 : 0;
}

__global__ void adds_in_global(ARGUMENTS)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= w || y >= h)
        return;
    out[y * w + x] = 0;
    if (inside(x, y, w, h))
        for (int j = -1; j < 2; j++)
            for (int i = -1; i < 2; i++)
                out[y * w + x] += in[(y + j) * w + x + i] * (2 - abs(i)) * (2 - abs(j)) / 16;
}

__global__ void runs_across(ARGUMENTS)
{
    int left = 8 * (blockIdx.x * blockDim.x + threadIdx.x), y = blockIdx.y;
    for (int x = left; x < left + 8 && x < w; x++) {
        const float *p = in + y * w + x;
        out[y * w + x] = inside(x, y, w, h) ? (across(p - w) + 2 * across(p) + across(p + w)) / 16 : 0;
    }
}

template <int RUN> __global__ void sliding(ARGUMENTS)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, top = blockIdx.y * RUN;
    if (x >= w)
        return;
    auto row = [&](int y) { return x > 0 && x + 1 < w ? across(in + min(max(y, 0), h - 1) * w + x) : 0; };
    float above = row(top - 1), here = row(top);
    for (int y = top; y < min(top + RUN, h); y++) {
        float below = row(y + 1);
        out[y * w + x] = inside(x, y, w, h) ? (above + 2 * here + below) / 16 : 0;
        above = here, here = below;
    }
}

// The block loads its tile and the rim together, in as many turns as that takes.
template <int WIDE, int HIGH, int THREADS> __global__ void with_rim(ARGUMENTS)
{
    __shared__ float tile[HIGH + 2][WIDE + 2];
    int x0 = blockIdx.x * WIDE, y0 = blockIdx.y * HIGH;
    for (int i = threadIdx.x; i < (WIDE + 2) * (HIGH + 2); i += THREADS) {
        int x = x0 + i % (WIDE + 2) - 1, y = y0 + i / (WIDE + 2) - 1;
        tile[i / (WIDE + 2)][i % (WIDE + 2)] = x >= 0 && y >= 0 && x < w && y < h ? in[y * w + x] : 0;
    }
    __syncthreads();
    for (int i = threadIdx.x; i < WIDE * HIGH; i += THREADS) {
        int c = i % WIDE, r = i / WIDE;
        float sum = across(&tile[r][c + 1]) + 2 * across(&tile[r + 1][c + 1]) + across(&tile[r + 2][c + 1]);
        if (x0 + c < w && y0 + r < h)
            out[(y0 + r) * w + x0 + c] = inside(x0 + c, y0 + r, w, h) ? sum / 16 : 0;
    }
}

void stencil(ARGUMENTS)
{
    VARIANT("flat-128", flat<<<up(w * h, 128), 128>>>(in, out, w, h))
    VARIANT("flat-32", flat<<<up(w * h, 32), 32>>>(in, out, w, h))
    VARIANT("adds-in-global", adds_in_global<<<dim3(up(w, 16), up(h, 16)), dim3(16, 16)>>>(in, out, w, h))
    VARIANT("runs-across", runs_across<<<dim3(up(w, 8 * 128), h), 128>>>(in, out, w, h))
    VARIANT("sliding-16", sliding<16><<<dim3(up(w, 256), up(h, 16)), 256>>>(in, out, w, h))
    VARIANT("sliding-1024", sliding<1024><<<dim3(up(w, 128), up(h, 1024)), 128>>>(in, out, w, h))
    VARIANT("rim-16x16", with_rim<16, 16, 256><<<dim3(up(w, 16), up(h, 16)), 256>>>(in, out, w, h))
    VARIANT("rim-64x32", with_rim<64, 32, 256><<<dim3(up(w, 64), up(h, 32)), 256>>>(in, out, w, h))
}
