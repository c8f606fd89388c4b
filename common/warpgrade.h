// Error checks and timers for any CUDA program.
#pragma once

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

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
