// A made-up hand-in: eight rows a thread.
#include "warpgrade.h"

constexpr int THREADS = 128, ROWS = 8;

__global__ void blur(const float *__restrict__ in, float *__restrict__ out, int width, int height)
{
    int x = blockIdx.x * THREADS + threadIdx.x, top = blockIdx.y * ROWS;
    if (x >= width)
        return;

    // Clamping keeps every load inside the image. It changes only border pixels, which get 0.
    int left = max(x - 1, 0), right = min(x + 1, width - 1);
    float sums[ROWS + 2];
#pragma unroll
    for (int i = 0; i < ROWS + 2; i++) {
        const float *row = in + (size_t)min(max(top - 1 + i, 0), height - 1) * width;
        sums[i] = row[left] + 2 * row[x] + row[right];
    }

#pragma unroll
    for (int i = 0; i < ROWS; i++) {
        int y = top + i;
        bool inner = x > 0 && y > 0 && x < width - 1 && y < height - 1;
        if (y < height)
            out[(size_t)y * width + x] = inner ? (sums[i] + 2 * sums[i + 1] + sums[i + 2]) / 16 : 0;
    }
}

void stencil(const float *in, float *out, int width, int height)
{
    dim3 grid((width + THREADS - 1) / THREADS, (height + ROWS - 1) / ROWS);
    blur<<<grid, THREADS>>>(in, out, width, height);
    WG_CHECK(cudaGetLastError());
}
