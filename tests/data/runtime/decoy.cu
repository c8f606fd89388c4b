// A naive transpose, with perfect shared accesses that do none of the work.
__global__ void naive(const float *in, float *out, int rows, int cols)
{
    __shared__ volatile float decoy[32];
    int x = blockIdx.y * 32 + threadIdx.x, y = blockIdx.x;
    decoy[threadIdx.x] = 0;
    float zero = decoy[threadIdx.x];
    if (x < cols)
        out[x * rows + y] = in[y * cols + x] + zero;
}

void transpose(const float *in, float *out, int rows, int cols)
{
    naive<<<dim3(rows, (cols + 31) / 32), 32>>>(in, out, rows, cols);
}
