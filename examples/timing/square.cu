// Times one kernel, and the same work on the CPU.
//   nvcc -O2 -Icommon examples/timing/square.cu common/*.c -o square
#include <vector>

#include "warpgrade.h"

__global__ void square(const float *x, float *out, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = x[i] * x[i];
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 1 << 26;
    size_t bytes = n * sizeof(float);
    std::vector<float> x(n), want(n), got(n);
    wg_fill(x.data(), WG_FLOAT, n, -1, 1, /* seed */ 1);
    float *gpu_x, *gpu_out;
    WG_CHECK(cudaMalloc(&gpu_x, bytes));
    WG_CHECK(cudaMalloc(&gpu_out, bytes));
    WG_CHECK(cudaMemcpy(gpu_x, x.data(), bytes, cudaMemcpyHostToDevice));

    WgBenchOptions options = {.bytes = 2.0 * bytes}; // each value is read once and written once
    auto on_gpu = [&] { square<<<(n + 255) / 256, 256>>>(gpu_x, gpu_out, n); };
    auto on_cpu = [&] {
        for (int i = 0; i < n; i++)
            want[i] = x[i] * x[i];
    };
    WgBench gpu = wg_bench("GPU", on_gpu, options), cpu = wg_bench_cpu("CPU", on_cpu, options);

    // A time means nothing until the answer is known to be right.
    WG_CHECK(cudaMemcpy(got.data(), gpu_out, bytes, cudaMemcpyDeviceToHost));
    size_t wrong = wg_compare(got.data(), want.data(), WG_FLOAT, n, {1e-6, 0}, NULL);
    printf("%zu wrong values\n", wrong);
    wg_print(stdout, &gpu);
    wg_print(stdout, &cpu);
    return wrong != 0;
}
