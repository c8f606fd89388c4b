// The barrier sits inside the branch, and the threads that skip it wait at a different one.
// expect: unsafe
#include "warpgrade.h"

constexpr int THREADS = 256;

__global__ void sum_blocks(const int *in, int *sum, int n)
{
    __shared__ int sums[THREADS];
    size_t i = blockIdx.x * THREADS + threadIdx.x;
    sums[threadIdx.x] = i < n ? in[i] : 0;

    __syncthreads();
    for (int half = THREADS / 2; half > 0; half /= 2) {
        if (threadIdx.x < half) {
            sums[threadIdx.x] += sums[threadIdx.x + half];
            __syncthreads(); // expect: barrier
        }
    }
    __syncthreads();
    if (threadIdx.x == 0)
        atomicAdd(sum, sums[0]);
}

void reduce(const int *in, int *sum, int n, void *scratch)
{
    WG_CHECK(cudaMemset(sum, 0, sizeof *sum));
    sum_blocks<<<(n - 1) / THREADS + 1, THREADS>>>(in, sum, n);
    WG_CHECK(cudaGetLastError());
}
