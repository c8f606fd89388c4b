// A tree that adds neighbours. The active cells lie ever further apart, in ever fewer banks.
// expect: correct
#include "warpgrade.h"

constexpr int THREADS = 256;

__global__ void sum_blocks(const int *in, int *sum, int n)
{
    __shared__ int sums[THREADS];
    size_t i = blockIdx.x * THREADS + threadIdx.x;
    sums[threadIdx.x] = i < n ? in[i] : 0;

    for (int distance = 1; distance < THREADS; distance *= 2) {
        __syncthreads(); // the sums of the round before must be complete
        int cell = 2 * distance * threadIdx.x;
        if (cell < THREADS)
            sums[cell] += sums[cell + distance]; // expect: bank-conflict
    }
    if (threadIdx.x == 0)
        atomicAdd(sum, sums[0]);
}

void reduce(const int *in, int *sum, int n, void *scratch)
{
    WG_CHECK(cudaMemset(sum, 0, sizeof *sum));
    sum_blocks<<<(n - 1) / THREADS + 1, THREADS>>>(in, sum, n);
    WG_CHECK(cudaGetLastError());
}
