// Finds two accesses to one place, one of them a write, that nothing orders. It does not matter
// which came first in this run, or whether the output suffered.
#pragma once

#include "executor/machine.h"

// What a store is about to write. For an atomic, nothing is set.
typedef struct {
    const void *elements[MAX_RESULTS]; // each register's lanes
    const LaneBytes *copied;           // or else these
} Stored;

void stored_bytes(const Stored *stored, const MemoryOp *memory, uint32_t lane, uint8_t *bytes);

// Around each launch.
void races_start(Grid *grid);
void races_finish(Grid *grid);

SharedShadow *races_new_shared(const Grid *grid);
void races_free_shared(SharedShadow *shadow);

// Before any bytes move. `stored` is NULL for a load.
void races_check(Warp *warp, const Op *op, const MemoryOp *memory, const Target *target,
                 const Stored *stored);
