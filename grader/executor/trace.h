// For a listener that follows a block instruction by instruction, such as a cost model.
#pragma once

#include "analysis/access.h"

// A site is an index into the KernelCode's ops, places and instructions.
typedef struct {
    void *data;
    // Before each warp instruction. `active` is what the guard left, and may be 0.
    void (*step)(void *data, uint32_t warp, uint32_t site, uint32_t active);
    // After that step and before any bytes move, for every space.
    void (*access)(void *data, uint32_t warp, const Access *access);
} Tracer;
