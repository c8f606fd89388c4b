// The work that the CPU device is timed on: a tiled transpose of ROWS x COLS floats.
#include <cstdio>
#include <cstdlib>

enum { TILE = 32 };

__global__ void transpose(const float *in, float *out, int rows, int cols)
{
    __shared__ float tile[TILE][TILE + 1];
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    if (x < cols && y < rows)
        tile[threadIdx.y][threadIdx.x] = in[y * cols + x];
    __syncthreads();
    x = blockIdx.y * TILE + threadIdx.x, y = blockIdx.x * TILE + threadIdx.y;
    if (x < rows && y < cols)
        out[y * rows + x] = tile[threadIdx.x][threadIdx.y];
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int rows = atoi(argv[1]), cols = atoi(argv[2]);
    size_t count = (size_t)rows * cols, bytes = count * sizeof(float);
    float *host = (float *)malloc(bytes), *in, *out;
    for (size_t i = 0; i < count; i++)
        host[i] = (float)i;
    cudaMalloc(&in, bytes);
    cudaMalloc(&out, bytes);
    cudaMemcpy(in, host, bytes, cudaMemcpyHostToDevice);
    dim3 grid((cols + TILE - 1) / TILE, (rows + TILE - 1) / TILE);
    transpose<<<grid, dim3(TILE, TILE)>>>(in, out, rows, cols);
    cudaMemcpy(host, out, bytes, cudaMemcpyDeviceToHost);
    for (int col = 0; col < cols; col++)
        for (int row = 0; row < rows; row++)
            if (host[(size_t)col * rows + row] != (float)((size_t)row * cols + col))
                return puts("wrong output");
    return 0;
}
