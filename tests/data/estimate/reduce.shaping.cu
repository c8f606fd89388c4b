#include "variants.h"

#define ARGUMENTS const int *in, int *sum, int n

__global__ void warp_atomics(ARGUMENTS)
{
    int mine = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        mine += in[i];
    mine = warp_sum(mine);
    if (threadIdx.x % 32 == 0)
        atomicAdd(sum, mine);
}

__global__ void every_thread(ARGUMENTS)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        atomicAdd(sum, in[i]);
}

__global__ void stretches(ARGUMENTS)
{
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * 64, mine = 0;
    for (int i = first; i < min(n, first + 64); i++)
        mine += in[i];
    atomicAdd(sum, mine);
}

template <bool STRIDED, int LOADS> __global__ void tree(ARGUMENTS)
{
    extern __shared__ int s[];
    int t = threadIdx.x, mine = 0;
    for (int k = 0; k < LOADS; k++) {
        int i = (blockIdx.x * LOADS + k) * blockDim.x + t;
        mine += i < n ? in[i] : 0;
    }
    s[t] = mine;
    for (int d = 1, half = blockDim.x / 2; half > 0; d *= 2, half /= 2) {
        __syncthreads();
        if (t < half)
            STRIDED ? s[2 * d * t] += s[2 * d * t + d] : s[t] += s[t + half];
    }
    if (t == 0)
        atomicAdd(sum, s[0]);
}

__global__ void fold(const int *from, int *to, int n, int half)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < half)
        to[i] = from[i] + (i + half < n ? from[i + half] : 0);
}

static void fold_in_global(ARGUMENTS)
{
    int *work;
    cudaMalloc(&work, up(n, 2) * sizeof *work);
    for (; n > 1; n = up(n, 2), in = work)
        fold<<<up(up(n, 2), 256), 256>>>(in, work, n, up(n, 2));
    cudaMemcpy(sum, in, sizeof *sum, cudaMemcpyDeviceToDevice);
    cudaFree(work);
}

void reduce(ARGUMENTS, void *)
{
    auto run = [&](auto kernel, int blocks, int threads) {
        cudaMemset(sum, 0, sizeof *sum);
        kernel<<<blocks, threads, threads * sizeof(int)>>>(in, sum, n);
    };
    VARIANT("atomic-a-thread", run(every_thread, up(n, 256), 256))
    VARIANT("atomic-a-warp", run(warp_atomics, up(n, 512), 512))
    VARIANT("grid-stride-64", run(warp_atomics, 64, 256))
    VARIANT("grid-stride-2048", run(warp_atomics, 2048, 256))
    VARIANT("one-block", run(warp_atomics, 1, 1024))
    VARIANT("stretches", run(stretches, up(n, 64 * 128), 128))
    VARIANT("strided-tree-1024", run(tree<true, 1>, up(n, 1024), 1024))
    VARIANT("tree-128-four-loads", run(tree<false, 4>, up(n, 512), 128))
    VARIANT("fold-in-global", fold_in_global(in, sum, n))
}
