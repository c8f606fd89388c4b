// One line leaves both of its arrays.
__global__ void flip(const float *in, float *out, int rows, int cols)
{
    for (int i = threadIdx.x; blockIdx.x == 0 && i < 32; i += 32) out[rows * cols + i] = in[rows * cols + i];
}

void transpose(const float *in, float *out, int rows, int cols) { flip<<<1, 32>>>(in, out, rows, cols); }
