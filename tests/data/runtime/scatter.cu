// Reverses as many elements as its argument says, with stores that need a record each.
#include <cstdio>
#include <cstdlib>

__global__ void reverse(int *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[n - 1 - i] = i;
}

int main(int, char **argv)
{
    int n = atoi(argv[1]), *out, first = 0;
    cudaMalloc(&out, n * sizeof *out);
    reverse<<<(n + 255) / 256, 256>>>(out, n);
    cudaMemcpy(&first, out, sizeof first, cudaMemcpyDeviceToHost);
    puts(first == n - 1 ? "right" : "wrong");
}
