#include "variants.h"

#define ARGUMENTS const unsigned char *in, unsigned *bins, int n

__global__ void straight(ARGUMENTS)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&bins[in[i]], 1);
}

// With RUN, a thread takes that many neighbouring bytes at a time.
template <int COPIES, int RUN> __global__ void private_bins(ARGUMENTS)
{
    __shared__ unsigned counts[COPIES][256];
    for (int i = threadIdx.x; i < COPIES * 256; i += blockDim.x)
        counts[i / 256][i % 256] = 0;
    __syncthreads();
    unsigned *mine = counts[threadIdx.x / 32 % COPIES];
    for (long i = (blockIdx.x * blockDim.x + threadIdx.x) * RUN; i < n; i += gridDim.x * blockDim.x * RUN)
        for (int k = 0; k < RUN; k++)
            if (i + k < n)
                atomicAdd(&mine[in[i + k]], 1);
    __syncthreads();
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) {
        unsigned total = 0;
        for (int copy = 0; copy < COPIES; copy++)
            total += counts[copy][bin];
        atomicAdd(&bins[bin], total);
    }
}

// Equal neighbours are counted in a register first.
__global__ void aggregated(ARGUMENTS)
{
    __shared__ unsigned counts[256];
    counts[threadIdx.x] = 0;
    __syncthreads();
    int last = 0, run = 0;
    for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256, run++) {
        if (in[i] != last) {
            atomicAdd(&counts[last], run);
            last = in[i];
            run = 0;
        }
    }
    atomicAdd(&counts[last], run);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
}

void histogram(ARGUMENTS)
{
    auto run = [&](auto kernel, int blocks, int threads) {
        cudaMemset(bins, 0, 256 * sizeof *bins);
        kernel<<<blocks, threads>>>(in, bins, n);
    };
    VARIANT("global-grid-stride", run(straight, 1024, 512))
    VARIANT("a-byte-a-thread", run(private_bins<1, 1>, up(n, 1024), 1024))
    VARIANT("few-blocks", run(private_bins<1, 1>, 120, 256))
    VARIANT("bins-a-warp", run(private_bins<8, 1>, 2048, 256))
    VARIANT("runs-of-8", run(private_bins<2, 8>, 1024, 256))
    VARIANT("runs-of-64", run(private_bins<1, 64>, up(n, 64 * 256), 256))
    VARIANT("aggregated", run(aggregated, 1024, 256))
}
