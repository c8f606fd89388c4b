#include "variants.h"

#define ARGUMENTS const int *in, int *out, int n, int *sums

template <int THREADS> __global__ void two_buffers(ARGUMENTS)
{
    __shared__ int s[2][THREADS];
    int t = threadIdx.x, i = blockIdx.x * THREADS + t, now = 0;
    s[0][t] = i < n ? in[i] : 0;
    __syncthreads();
    for (int d = 1; d < THREADS; d *= 2, now ^= 1) {
        s[now ^ 1][t] = s[now][t] + (t >= d ? s[now][t - d] : 0);
        __syncthreads();
    }
    if (i < n)
        out[i] = t ? s[now][t - 1] : 0;
    if (t == 0)
        sums[blockIdx.x] = s[now][THREADS - 1];
}

template <int THREADS> __global__ void brent_kung(ARGUMENTS)
{
    __shared__ int s[2 * THREADS];
    int t = threadIdx.x, base = blockIdx.x * 2 * THREADS;
    for (int k = t; k < 2 * THREADS; k += THREADS)
        s[k] = base + k < n ? in[base + k] : 0;
    for (int d = 1; d <= THREADS; d *= 2) {
        __syncthreads();
        int k = 2 * d * (t + 1) - 1;
        if (k < 2 * THREADS)
            s[k] += s[k - d];
    }
    for (int d = THREADS / 2; d; d /= 2) {
        __syncthreads();
        int k = 2 * d * (t + 1) - 1;
        if (k + d < 2 * THREADS)
            s[k + d] += s[k];
    }
    __syncthreads();
    for (int k = t; k < 2 * THREADS; k += THREADS)
        if (base + k < n)
            out[base + k] = k ? s[k - 1] : 0;
    if (t == 0)
        sums[blockIdx.x] = s[2 * THREADS - 1];
}

// Each warp walks along a tile of its own, and carries its sum.
template <int TURNS> __global__ void warp_walks(ARGUMENTS)
{
    int tile = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32, carry = 0;
    for (int turn = 0; turn < TURNS; turn++) {
        int i = (tile * TURNS + turn) * 32 + lane, own = i < n ? in[i] : 0, sum = own;
        for (int d = 1; d < 32; d *= 2) {
            int other = __shfl_up_sync(~0u, sum, d);
            if (lane >= d)
                sum += other;
        }
        if (i < n)
            out[i] = carry + sum - own;
        carry += __shfl_sync(~0u, sum, 31);
    }
    if (lane == 0 && tile * TURNS * 32 < n)
        sums[tile] = carry;
}

__global__ void every_thread_counts(ARGUMENTS)
{
    __shared__ int s[128];
    int t = threadIdx.x, i = blockIdx.x * 128 + t, sum = 0;
    s[t] = i < n ? in[i] : 0;
    __syncthreads();
    for (int k = 0; k < t; k++)
        sum += s[k];
    if (i < n)
        out[i] = sum;
    if (t == 127)
        sums[blockIdx.x] = sum + s[t];
}

__global__ void thread_walks(ARGUMENTS)
{
    int tile = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
    for (int i = 32 * tile; i < min(n, 32 * tile + 32); i++) {
        int value = in[i];
        out[i] = sum;
        sum += value;
    }
    if (32 * tile < n)
        sums[tile] = sum;
}

__global__ void lift(int *out, int n, const int *sums, int tile)
{
    int by = sums[blockIdx.x];
    for (int i = blockIdx.x * tile + threadIdx.x; i < min(n, (blockIdx.x + 1) * tile); i += blockDim.x)
        out[i] += by;
}

static void recurse(void (*kernel)(ARGUMENTS), int threads, int a_block, int tile, ARGUMENTS)
{
    int count = up(n, tile);
    kernel<<<up(n, a_block), threads>>>(in, out, n, sums);
    if (count == 1)
        return;
    recurse(kernel, threads, a_block, tile, sums, sums + count, count, sums + 2 * count);
    lift<<<count, min(tile, 256)>>>(out, n, sums + count, tile);
}

void scan(const int *in, int *out, int n, void *scratch)
{
    auto run = [&](void (*kernel)(ARGUMENTS), int threads, int a_block, int tile) {
        recurse(kernel, threads, a_block, tile, in, out, n, (int *)scratch);
    };
    VARIANT("two-buffers-512", run(two_buffers<512>, 512, 512, 512))
    VARIANT("two-buffers-64", run(two_buffers<64>, 64, 64, 64))
    VARIANT("brent-kung-128", run(brent_kung<128>, 128, 256, 256))
    VARIANT("brent-kung-1024", run(brent_kung<1024>, 1024, 2048, 2048))
    VARIANT("warp-walks-8", run(warp_walks<8>, 256, 2048, 256))
    VARIANT("warp-walks-128", run(warp_walks<128>, 128, 16384, 4096))
    VARIANT("every-thread-counts", run(every_thread_counts, 128, 128, 128))
    VARIANT("thread-walks", run(thread_walks, 128, 4096, 32))
}
