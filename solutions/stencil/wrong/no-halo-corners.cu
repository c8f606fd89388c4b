// Threads at the edges load the four sides of the halo. Nobody loads its corners.
// expect: unsafe
// expect message: corners
#include "warpgrade.h"

constexpr int SIDE = 16;

__global__ void blur(const float *in, float *out, int width, int height)
{
    __shared__ float tile[SIDE + 2][SIDE + 2];
    int x = blockIdx.x * SIDE + threadIdx.x, y = blockIdx.y * SIDE + threadIdx.y;
    int tx = threadIdx.x + 1, ty = threadIdx.y + 1;
    auto pixel = [=](int col, int row) {
        return col >= 0 && row >= 0 && col < width && row < height ? in[row * width + col] : 0;
    };

    tile[ty][tx] = pixel(x, y);
    int out_x = (tx == SIDE) - (tx == 1), out_y = (ty == SIDE) - (ty == 1);
    if (out_x)
        tile[ty][tx + out_x] = pixel(x + out_x, y);
    if (out_y)
        tile[ty + out_y][tx] = pixel(x, y + out_y);
    __syncthreads();
    if (x >= width || y >= height)
        return;

    float sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += (2 - dy * dy) * (2 - dx * dx) * tile[ty + dy][tx + dx]; // expect: uninitialized
    bool inner = x > 0 && y > 0 && x < width - 1 && y < height - 1;
    out[y * width + x] = inner ? sum / 16 : 0;
}

void stencil(const float *in, float *out, int width, int height)
{
    dim3 grid((width + SIDE - 1) / SIDE, (height + SIDE - 1) / SIDE);
    blur<<<grid, dim3(SIDE, SIDE)>>>(in, out, width, height);
    WG_CHECK(cudaGetLastError());
}
