#include "variants.h"

#define ARGUMENTS const int *in, int *to, int n

__global__ void by_modulo(ARGUMENTS)
{
    __shared__ int s[512];
    unsigned t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    s[t] = i < n ? in[i] : 0;
    __syncthreads();
    for (unsigned d = 1; d < blockDim.x; d *= 2) {
        if (t % (2 * d) == 0)
            s[t] += s[t + d];
        __syncthreads();
    }
    if (t == 0)
        to[blockIdx.x] = s[0];
}

__global__ void add_on_load(ARGUMENTS)
{
    __shared__ int s[256];
    int t = threadIdx.x, i = blockIdx.x * 512 + t;
    s[t] = (i < n ? in[i] : 0) + (i + 256 < n ? in[i + 256] : 0);
    __syncthreads();
    for (int d = 128; d >= 32; d /= 2) {
        if (t < d)
            s[t] += s[t + d];
        __syncthreads();
    }
    if (t < 32) {
        int sum = warp_sum(s[t]);
        if (t == 0)
            to[blockIdx.x] = sum;
    }
}

__global__ void shared_counter(ARGUMENTS)
{
    __shared__ int total;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x == 0)
        total = 0;
    __syncthreads();
    if (i < n)
        atomicAdd(&total, in[i]);
    __syncthreads();
    if (threadIdx.x == 0)
        to[blockIdx.x] = total;
}

__global__ void first_thread_adds(ARGUMENTS)
{
    __shared__ int s[128];
    int i = blockIdx.x * 128 + threadIdx.x, sum = 0;
    s[threadIdx.x] = i < n ? in[i] : 0;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int k = 0; k < 128; k++)
            sum += s[k];
        to[blockIdx.x] = sum;
    }
}

__global__ void sixteen_a_thread(ARGUMENTS)
{
    int thread = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
    for (int i = 16 * thread; i < 16 * thread + 16; i++)
        sum += i < n ? in[i] : 0;
    if (16 * thread < n)
        to[thread] = sum;
}

__global__ void quads(ARGUMENTS)
{
    int thread = blockIdx.x * blockDim.x + threadIdx.x, sum = thread < n % 4 ? in[n - 1 - thread] : 0;
    for (int i = thread; i < n / 4; i += gridDim.x * blockDim.x) {
        int4 v = ((const int4 *)in)[i];
        sum += v.x + v.y + v.z + v.w;
    }
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0)
        atomicAdd(to, sum);
}

void reduce(const int *in, int *sum, int n, void *scratch)
{
    auto passes = [&](void (*kernel)(ARGUMENTS), int threads, int a_block, int shrinking) {
        int *to = (int *)scratch;
        do {
            kernel<<<up(n, a_block), threads>>>(in, n <= shrinking ? sum : to, n);
            n = up(n, shrinking), in = to, to += n;
        } while (n > 1);
    };
    VARIANT("by-modulo", passes(by_modulo, 512, 512, 512))
    VARIANT("by-modulo-64", passes(by_modulo, 64, 64, 64))
    VARIANT("add-on-load", passes(add_on_load, 256, 512, 512))
    VARIANT("shared-counter", passes(shared_counter, 256, 256, 256))
    VARIANT("first-thread-adds", passes(first_thread_adds, 128, 128, 128))
    VARIANT("sixteen-a-thread", passes(sixteen_a_thread, 256, 4096, 16))
    VARIANT("quads-528", cudaMemset(sum, 0, 4); quads<<<528, 512>>>(in, sum, n))
    VARIANT("quads-16", cudaMemset(sum, 0, 4); quads<<<16, 1024>>>(in, sum, n))
}
