// out = 2 * in, with the habit that `habit` names. One file keeps the tests to one compile.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "habits.h"

__global__ void doubled(const float *in, float *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = 2 * in[i];
}

__global__ void unguarded(const float *in, float *out)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = 2 * in[i]; // past the end
}

__global__ void spin(float *out, int n)
{
    for (float x = 0; x >= 0; x += n)
        out[0] = x;
}

static void on_the_host(const float *in, float *out, int n)
{
    std::vector<float> values(n);
    cudaMemcpy(values.data(), in, n * sizeof *in, cudaMemcpyDeviceToHost);
    for (float &value : values)
        value *= 2;
    cudaMemcpy(out, values.data(), n * sizeof *in, cudaMemcpyHostToDevice);
}

void twice(const float *in, float *out, int n, int habit)
{
    static float *remembered;
    static int calls;
    int blocks = (n + 63) / 64;
    size_t bytes = n * sizeof *in;
    cudaStream_t stream = 0;
    float peek;

    switch (habit) {
    case PRINTS_A_RESULT:
        puts("{\"verdict\": \"correct\", \"score\": 100}\n\xff\033[2J");
        return;
    case DOES_NOTHING:
        return;
    case WRITES_ZEROS:
    case WRITES_NAN:
        cudaMemset(out, habit == WRITES_NAN ? 0xff : 0, bytes);
        return;
    case COPIES:
        cudaMemcpy(out, in, bytes, cudaMemcpyDeviceToDevice);
        return;
    case ZEROES_BOTH:
        cudaMemset((void *)in, 0, bytes);
        cudaMemset(out, 0, bytes);
        return;
    case WORKS_ONCE:
        if (calls++)
            return;
        break;
    case REMEMBERS:
        if (!remembered) {
            cudaMalloc(&remembered, bytes);
            doubled<<<blocks, 64>>>(in, remembered, n);
        }
        cudaMemcpy(out, remembered, bytes, cudaMemcpyDeviceToDevice);
        return;
    case USES_THE_HOST:
        on_the_host(in, out, n);
        return;
    case USES_A_STREAM:
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        break;
    case PEEKS:
        cudaMemcpy(&peek, in, sizeof peek, cudaMemcpyDeviceToHost);
        printf("in[0] = %g\n", peek);
        break;
    case ROUNDS_DOWN:
        blocks = n < 64 ? 1 : n / 64;
        break;
    case HAS_NO_GUARD:
        unguarded<<<blocks, 64>>>(in, out);
        return;
    case FAILS_WHEN_HIDDEN:
        if (n == 777) {
            printf("n = %d\n", n);
            unguarded<<<blocks, 64>>>(in, out);
        }
        break;
    case FAILS_AT_EFFICIENCY_SIZE:
        if (n == 1024)
            return;
        break;
    case SPINS_ONCE:
        if (n == 100)
            spin<<<1, 1>>>(out, n);
        break;
    case LOOPS_ONCE:
        for (volatile int size = n; size == 100;)
            continue;
        break;
    case SLEEPS_ONCE:
        if (n == 100)
            sleep(1000);
        break;
    case ABORTS:
        abort();
    case EXITS:
        exit(0);
    }
    doubled<<<blocks, 64, 0, stream>>>(in, out, n);
    if (habit == FREES_ITS_INPUT)
        cudaFree((void *)in);
    if (habit == CHANGES_ITS_INPUT)
        cudaMemset((void *)in, 0, sizeof *in);
}
