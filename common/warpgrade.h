// Error checks and timers for any CUDA program. Compile the .c files of this folder with it.
// Every time is in microseconds.
#pragma once

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

#include "wg_bench.h"
#include "wg_data.h"
#include "wg_timer.h"

// Stops the program with the file, the line and CUDA's reason when `call` fails.
// After a launch, write WG_CHECK(cudaGetLastError()).
#define WG_CHECK(call)                                                                             \
    do {                                                                                           \
        cudaError_t wg_status = (call);                                                            \
        if (wg_status != cudaSuccess) {                                                            \
            fprintf(stderr, "%s:%d: %s failed: %s\n", __FILE__, __LINE__, #call,                   \
                    cudaGetErrorString(wg_status));                                                \
            exit(EXIT_FAILURE);                                                                    \
        }                                                                                          \
    } while (0)

#ifdef __CUDACC__
#include "wg_kernels.cuh"

// Times `work`, a lambda that launches kernels, as wg_bench.h describes. `Used` puts off
// compiling the two kernels until a program calls this, so that no other program carries them.
template <class Work, bool Used = true>
WgBench wg_bench(const char *name, Work work, WgBenchOptions options = {})
{
    WgKernels kernels = {(const void *)wg_flush_kernel<Used>, (const void *)wg_probe_kernel<Used>};
    return wg_bench_gpu(
        name, [](void *context) { (*(Work *)context)(); }, &work, options, kernels);
}

// Times a lambda that runs on the CPU.
template <class Work> WgBench wg_bench_cpu(const char *name, Work work, WgBenchOptions options = {})
{
    return wg_bench_host(
        name, [](void *context) { (*(Work *)context)(); }, &work, options);
}
#endif
