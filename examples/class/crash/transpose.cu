// A made-up hand-in: the launcher writes to a log file that it failed to open.
#include "warpgrade.h"

__global__ void move_row(const float *in, float *out, int rows, int cols)
{
    for (int col = threadIdx.x; col < cols; col += blockDim.x)
        out[col * rows + blockIdx.x] = in[blockIdx.x * cols + col];
}

void transpose(const float *in, float *out, int rows, int cols)
{
    FILE *log = fopen("/no/such/folder/sizes.txt", "w");
    fprintf(log, "%d by %d\n", rows, cols);
    fclose(log);
    move_row<<<rows, 128>>>(in, out, rows, cols);
    WG_CHECK(cudaGetLastError());
}
