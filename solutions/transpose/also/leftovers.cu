// What debugging leaves behind costs nothing: a printf, a small copy back, a timer and a main. The
// entry may also be extern "C".
// expect: correct
#include "warpgrade.h"

constexpr int TILE = 32;

__global__ void turn_tiles(const float *in, float *out, int rows, int cols)
{
    __shared__ float tile[TILE][TILE + 1];

    size_t col = blockIdx.x * TILE + threadIdx.x;
    size_t row = blockIdx.y * TILE + threadIdx.y;
    if (row < rows && col < cols)
        tile[threadIdx.y][threadIdx.x] = in[row * cols + col];
    __syncthreads(); // each thread is about to read a cell that another one wrote

    // Now threadIdx.x runs along a row of out, which is a column of in.
    row = blockIdx.y * TILE + threadIdx.x;
    col = blockIdx.x * TILE + threadIdx.y;
    if (row < rows && col < cols)
        out[col * rows + row] = tile[threadIdx.x][threadIdx.y];
}

extern "C" void transpose(const float *in, float *out, int rows, int cols)
{
    dim3 grid((cols + TILE - 1) / TILE, (rows + TILE - 1) / TILE);
    WgTimer timer = wg_timer_start("transpose");
    turn_tiles<<<grid, dim3(TILE, TILE)>>>(in, out, rows, cols);
    double microseconds = wg_timer_stop(&timer);

    float first;
    WG_CHECK(cudaMemcpy(&first, out, sizeof first, cudaMemcpyDeviceToHost));
    printf("out[0] = %g after %.1f us\n", first, microseconds);
}

int main()
{
    float *in, *out;
    WG_CHECK(cudaMalloc(&in, 6 * sizeof(float)));
    WG_CHECK(cudaMalloc(&out, 6 * sizeof(float)));
    WG_CHECK(cudaMemset(in, 0, 6 * sizeof(float)));
    transpose(in, out, 2, 3);
}
