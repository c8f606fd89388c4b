// The host waits by watching a flag that is copied after the data, and then reads too early.
#include <cstdio>

__global__ void fill(int *data) { data[threadIdx.x] = 1; }

int main()
{
    int *data, *host, *flag;
    cudaMalloc(&data, 256);
    cudaMallocHost(&host, 256);
    cudaMallocHost(&flag, 4);
    *flag = 0;
    fill<<<1, 64>>>(data);
    cudaMemcpyAsync(host, data, 256, cudaMemcpyDeviceToHost);
    cudaMemcpyAsync(flag, data, 4, cudaMemcpyDeviceToHost);
    while (!*(volatile int *)flag) {
    }
    printf("%d\n", host[9]);
    cudaMemcpyAsync(host, data, 256, cudaMemcpyDeviceToHost);
    printf("%d\n", host[10]); // too early
}
