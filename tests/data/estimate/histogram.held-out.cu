#include "variants.h"

#define ARGUMENTS const unsigned char *in, unsigned *bins, int n

__global__ void four_in_global(ARGUMENTS)
{
    int first = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
    for (int i = first; i < min(n, first + 4); i++)
        atomicAdd(bins + in[i], 1);
}

template <class Count> __device__ void with_own_bins(unsigned *bins, Count count)
{
    __shared__ unsigned own[256];
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x)
        own[bin] = 0;
    __syncthreads();
    count(own);
    __syncthreads();
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x)
        if (own[bin])
            atomicAdd(bins + bin, own[bin]);
}

__global__ void block_pieces(ARGUMENTS, int piece)
{
    with_own_bins(bins, [&](unsigned *own) {
        int end = min((long)n, (blockIdx.x + 1L) * piece);
        for (int i = blockIdx.x * piece + threadIdx.x; i < end; i += blockDim.x)
            atomicAdd(own + in[i], 1);
    });
}

__global__ void sixteen_a_load(ARGUMENTS)
{
    with_own_bins(bins, [&](unsigned *own) {
        int thread = blockIdx.x * blockDim.x + threadIdx.x;
        for (int i = thread; i < n / 16; i += gridDim.x * blockDim.x) {
            uint4 v = ((const uint4 *)in)[i];
            unsigned words[] = {v.x, v.y, v.z, v.w};
            for (int k = 0; k < 16; k++)
                atomicAdd(own + (words[k / 4] >> k % 4 * 8 & 255), 1);
        }
        if (thread < n % 16)
            atomicAdd(own + in[n - 1 - thread], 1);
    });
}

// A thread owns a bin, and looks at every byte of its block's piece.
__global__ void a_bin_a_thread(ARGUMENTS)
{
    __shared__ unsigned char piece[4096];
    int count = min(4096, n - (int)blockIdx.x * 4096), mine = 0;
    for (int i = threadIdx.x; i < count; i += 256)
        piece[i] = in[blockIdx.x * 4096 + i];
    __syncthreads();
    for (int i = 0; i < count; i++)
        mine += piece[i] == threadIdx.x;
    atomicAdd(bins + threadIdx.x, mine);
}

void histogram(ARGUMENTS)
{
    cudaMemset(bins, 0, 256 * sizeof *bins);
    VARIANT("four-in-global", four_in_global<<<up(n, 1024), 256>>>(in, bins, n))
    VARIANT("pieces-of-2048", block_pieces<<<up(n, 2048), 128>>>(in, bins, n, 2048))
    VARIANT("pieces-of-65536", block_pieces<<<up(n, 65536), 512>>>(in, bins, n, 65536))
    VARIANT("64-pieces", block_pieces<<<64, 1024>>>(in, bins, n, up(n, 64)))
    VARIANT("sixteen-a-load", sixteen_a_load<<<800, 256>>>(in, bins, n))
    VARIANT("a-bin-a-thread", a_bin_a_thread<<<up(n, 4096), 256>>>(in, bins, n))
}
