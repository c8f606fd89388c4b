#include "variants.h"

#define ARGUMENTS const int *in, int *out, int n, int *totals

__device__ int warp_scan(int value)
{
    for (int d = 1; d < 32; d *= 2) {
        int below = __shfl_up_sync(~0u, value, d);
        value += threadIdx.x % 32 >= d ? below : 0;
    }
    return value;
}

// Inclusive, over the block's threads.
__device__ int block_scan(int value)
{
    __shared__ int warps[32];
    value = warp_scan(value);
    if (threadIdx.x % 32 == 31)
        warps[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x < 32)
        warps[threadIdx.x] = warp_scan(threadIdx.x < blockDim.x / 32 ? warps[threadIdx.x] : 0);
    __syncthreads();
    return value + (threadIdx.x >= 32 ? warps[threadIdx.x / 32 - 1] : 0);
}

__global__ void doubling(ARGUMENTS)
{
    __shared__ int s[1024];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t, own = i < n ? in[i] : 0;
    s[t] = own;
    for (int d = 1; d < blockDim.x; d *= 2) {
        __syncthreads();
        int add = t >= d ? s[t - d] : 0;
        __syncthreads();
        s[t] += add;
    }
    if (i < n)
        out[i] = s[t] - own;
    if (t == blockDim.x - 1)
        totals[blockIdx.x] = s[t];
}

__global__ void one_thread_scans(ARGUMENTS)
{
    __shared__ int s[256];
    int i = blockIdx.x * 256 + threadIdx.x;
    s[threadIdx.x] = i < n ? in[i] : 0;
    __syncthreads();
    if (threadIdx.x == 0) {
        int sum = 0;
        for (int k = 0; k < 256; k++) {
            int value = s[k];
            s[k] = sum;
            sum += value;
        }
        totals[blockIdx.x] = sum;
    }
    __syncthreads();
    if (i < n)
        out[i] = s[threadIdx.x];
}

template <int EACH> __global__ void runs(ARGUMENTS)
{
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * EACH, v[EACH], sum = 0;
    for (int k = 0; k < EACH; k++)
        sum += v[k] = first + k < n ? in[first + k] : 0;
    int through = block_scan(sum), before = through - sum;
    for (int k = 0; k < EACH; before += v[k++])
        if (first + k < n)
            out[first + k] = before;
    if (threadIdx.x == blockDim.x - 1)
        totals[blockIdx.x] = through;
}

__global__ void add_offsets(int *out, int n, const int *offsets, int tile)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] += offsets[i / tile];
}

static void levels(void (*kernel)(ARGUMENTS), int threads, int tile, ARGUMENTS)
{
    int tiles = up(n, tile);
    kernel<<<tiles, threads>>>(in, out, n, totals);
    if (tiles > 1) {
        levels(kernel, threads, tile, totals, totals, tiles, totals + tiles);
        add_offsets<<<up(n, 256), 256>>>(out, n, totals, tile);
    }
}

static void totals_on_host(ARGUMENTS)
{
    int tiles = up(n, 4096), *host = (int *)malloc(tiles * sizeof(int));
    runs<4><<<tiles, 1024>>>(in, out, n, totals);
    cudaMemcpy(host, totals, tiles * sizeof(int), cudaMemcpyDeviceToHost);
    unsigned sum = 0;
    for (int i = 0; i < tiles; i++) {
        unsigned value = host[i];
        host[i] = sum;
        sum += value;
    }
    cudaMemcpy(totals, host, tiles * sizeof(int), cudaMemcpyHostToDevice);
    add_offsets<<<up(n, 256), 256>>>(out, n, totals, 4096);
    free(host);
}

// A thread works through a whole stretch: first for its sum, and then for its values.
template <bool WRITE> __global__ void stretch(ARGUMENTS, int each)
{
    int t = blockIdx.x * blockDim.x + threadIdx.x, sum = WRITE ? totals[t] : 0;
    for (int i = t * each; i < min(n, (t + 1) * each); i++) {
        int value = in[i];
        if (WRITE)
            out[i] = sum;
        sum += value;
    }
    if (!WRITE)
        totals[t] = sum;
}

static void stretches(ARGUMENTS)
{
    int each = 256, blocks = up(up(n, each), 128), threads = 128 * blocks;
    stretch<false><<<blocks, 128>>>(in, out, n, totals, each);
    levels(runs<1>, 256, 256, totals, totals, threads, totals + threads);
    stretch<true><<<blocks, 128>>>(in, out, n, totals, each);
}

__global__ void sweep_up(int *a, int size, int d)
{
    long i = (blockIdx.x * 256L + threadIdx.x + 1) * 2 * d - 1;
    if (i < size)
        a[i] += a[i - d];
}

__global__ void sweep_down(int *a, int size, int d)
{
    long i = (blockIdx.x * 256L + threadIdx.x + 1) * 2 * d - 1 + d;
    if (i < size)
        a[i] += a[i - d];
}

static void global_tree(const int *in, int *out, int n)
{
    cudaMemset(out, 0, sizeof *out);
    cudaMemcpy(out + 1, in, (n - 1) * sizeof *in, cudaMemcpyDeviceToDevice);
    int d = 1;
    for (; 2 * d <= n; d *= 2)
        sweep_up<<<up(n / (2 * d), 256), 256>>>(out, n, d);
    for (d /= 2; d >= 1; d /= 2)
        sweep_down<<<up(n / (2 * d), 256), 256>>>(out, n, d);
}

// One pass. A block publishes its sum, and a warp looks back through those before it.
__global__ void look_back(const int *in, int *out, int n, unsigned long long *state)
{
    __shared__ int shared_tile, shared_sum;
    if (threadIdx.x == 0)
        shared_tile = atomicAdd(state, 1);
    __syncthreads();
    int tile = shared_tile, first = (tile * 512 + threadIdx.x) * 8, v[8], sum = 0;
    for (int k = 0; k < 8; k++)
        sum += v[k] = first + k < n ? in[first + k] : 0;
    int through = block_scan(sum);
    volatile unsigned long long *cells = state + 1;
    if (threadIdx.x >= 480) {
        int lane = threadIdx.x % 32, before = 0;
        if (lane == 31)
            cells[tile] = 1ull << 32 | (unsigned)through;
        for (int nearest = tile - 1, found = 0; !found; nearest -= 32) {
            unsigned long long cell;
            int patience = 1 << 22; // so that a fault cannot hang a GPU
            do
                cell = nearest - lane >= 0 ? cells[nearest - lane] : 2ull << 32;
            while (__any_sync(~0u, cell >> 32 == 0) && --patience);
            found = __ffs(__ballot_sync(~0u, cell >> 32 == 2));
            before += warp_sum(!found || lane < found ? (int)cell : 0);
        }
        if (lane == 31) {
            cells[tile] = 2ull << 32 | (unsigned)(before + through);
            shared_sum = before;
        }
    }
    __syncthreads();
    for (int k = 0, before = shared_sum + through - sum; k < 8; before += v[k++])
        if (first + k < n)
            out[first + k] = before;
}

void scan(const int *in, int *out, int n, void *scratch)
{
    int *totals = (int *)scratch;
    VARIANT("doubling-256", levels(doubling, 256, 256, in, out, n, totals))
    VARIANT("doubling-1024", levels(doubling, 1024, 1024, in, out, n, totals))
    VARIANT("one-thread-a-tile", levels(one_thread_scans, 256, 256, in, out, n, totals))
    VARIANT("shuffles", levels(runs<1>, 512, 512, in, out, n, totals))
    VARIANT("runs-of-4", levels(runs<4>, 256, 1024, in, out, n, totals))
    VARIANT("runs-of-16", levels(runs<16>, 128, 2048, in, out, n, totals))
    VARIANT("totals-on-host", totals_on_host(in, out, n, totals))
    VARIANT("thread-a-stretch", stretches(in, out, n, totals))
    VARIANT("global-tree", global_tree(in, out, n))
    VARIANT("look-back", cudaMemset(scratch, 0, 8 * (up(n, 4096) + 1));
            look_back<<<up(n, 4096), 512>>>(in, out, n, (unsigned long long *)scratch))
}
