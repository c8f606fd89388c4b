// Each tile adds the total of the one before it, and not of all before it. Right for two tiles.
// expect: wrong-answer
// expect message: more blocks
#include "warpgrade.h"

constexpr int THREADS = 256;

// One block takes the tiles in turn.
__global__ void scan_all(const int *in, int *out, int n)
{
    __shared__ int sums[THREADS];
    int t = threadIdx.x, carry = 0;
    for (int i = t; i - t < n; i += THREADS) {
        int own = i < n ? in[i] : 0;
        sums[t] = own;
        __syncthreads();
        for (int distance = 1; distance < THREADS; distance *= 2) {
            int behind = t >= distance ? sums[t - distance] : 0;
            __syncthreads();
            sums[t] += behind;
            __syncthreads();
        }
        if (i < n)
            out[i] = carry + sums[t] - own;
        carry = sums[THREADS - 1];
        __syncthreads();
    }
}

void scan(const int *in, int *out, int n, void *scratch)
{
    scan_all<<<1, THREADS>>>(in, out, n);
    WG_CHECK(cudaGetLastError());
}
