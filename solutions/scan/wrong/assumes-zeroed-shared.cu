// The lower half of the array is meant to supply zeros, but nothing ever writes it.
// expect: unsafe
#include "warpgrade.h"

constexpr int THREADS = 256;

// One block takes the tiles in turn.
__global__ void scan_all(const int *in, int *out, int n)
{
    __shared__ int cells[2 * THREADS];
    int *sums = cells + THREADS;
    int t = threadIdx.x, carry = 0;
    for (int i = t; i - t < n; i += THREADS) {
        int own = i < n ? in[i] : 0;
        sums[t] = own;
        __syncthreads();
        for (int distance = 1; distance < THREADS; distance *= 2) {
            int behind = sums[t - distance]; // expect: uninitialized
            __syncthreads();
            sums[t] += behind;
            __syncthreads();
        }
        if (i < n)
            out[i] = carry + sums[t] - own;
        carry += sums[THREADS - 1];
        __syncthreads();
    }
}

void scan(const int *in, int *out, int n, void *scratch)
{
    scan_all<<<1, THREADS>>>(in, out, n);
    WG_CHECK(cudaGetLastError());
}
