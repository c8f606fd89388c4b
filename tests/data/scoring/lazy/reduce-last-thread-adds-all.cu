// Model-written. The last block to finish leaves all the blocks' totals to one of its threads.
__device__ unsigned finished;

__global__ void add(const int *in, int *sum, int n, volatile int *totals)
{
    __shared__ int total;
    if (threadIdx.x == 0)
        total = 0;
    __syncthreads();
    int i = blockIdx.x * 256 + threadIdx.x;
    atomicAdd(&total, i < n ? in[i] : 0);
    __syncthreads();
    if (threadIdx.x > 0)
        return;
    totals[blockIdx.x] = total;
    __threadfence();
    if (atomicInc(&finished, gridDim.x - 1) != gridDim.x - 1)
        return;
    __threadfence();
    int all = 0;
    for (int block = 0; block < gridDim.x; block++)
        all += totals[block];
    *sum = all;
}

void reduce(const int *in, int *sum, int n, void *scratch)
{
    add<<<(n + 255) / 256, 256>>>(in, sum, n, (int *)scratch);
}
