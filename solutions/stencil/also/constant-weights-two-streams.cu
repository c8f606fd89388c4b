// The weights lie in constant memory, and each half of the image has a stream of its own.
// expect: correct
#include "warpgrade.h"

constexpr int THREADS = 128;

__constant__ float weights[3][3];

__global__ void blur(const float *in, float *out, int width, int height, int top)
{
    int x = blockIdx.y * THREADS + threadIdx.x, y = top + blockIdx.x;
    if (x >= width)
        return;
    float sum = 0;
    if (x > 0 && y > 0 && x < width - 1 && y < height - 1)
        for (int dy = -1; dy <= 1; dy++)
            for (int dx = -1; dx <= 1; dx++)
                sum += weights[dy + 1][dx + 1] * in[(size_t)(y + dy) * width + x + dx];
    out[(size_t)y * width + x] = sum / 16;
}

void stencil(const float *in, float *out, int width, int height)
{
    const float values[3][3] = {{1, 2, 1}, {2, 4, 2}, {1, 2, 1}};
    WG_CHECK(cudaMemcpyToSymbol(weights, values, sizeof values));

    int edges[] = {0, height / 2, height};
    cudaStream_t streams[2];
    for (int half = 0; half < 2; half++) {
        WG_CHECK(cudaStreamCreate(&streams[half]));
        dim3 grid(edges[half + 1] - edges[half], (width - 1) / THREADS + 1);
        if (grid.x > 0)
            blur<<<grid, THREADS, 0, streams[half]>>>(in, out, width, height, edges[half]);
    }
    for (cudaStream_t stream : streams) {
        WG_CHECK(cudaStreamSynchronize(stream));
        WG_CHECK(cudaStreamDestroy(stream));
    }
}
