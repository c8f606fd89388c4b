// Runs some of a launch's blocks, and scales what they cost to the whole grid.
#pragma once

#include "device/device.h"
#include "estimate/follower.h"
#include "estimate/l2.h"

typedef enum { FULL_OF_THREADS, FULL_OF_BLOCKS, FULL_OF_REGISTERS, FULL_OF_SHARED } Fullness;

typedef struct {
    uint32_t blocks; // that one processor holds at once; at least 1
    Fullness why;
} Occupancy;

typedef struct {
    const GpuProfile *gpu;
    Machine *machine;
    Contents *contents;
    L2 *l2;
} Sampler;

typedef struct {
    uint64_t blocks;
    uint32_t warps;
    Occupancy occupancy;
    Tally block;    // the mean
    double longest; // of the blocks' elapsed times
    Waiting waiting;
    SiteCost *costs; // in proportion only; the caller frees them
    uint64_t work;
    const char *refusal; // if this is set, nothing else but `work` and the site is
    uint32_t refused_site;
} Sample;

// Stops adding blocks once it has done `enough` work, and gives up on a block after `most`.
Sample sample_launch(const Sampler *sampler, const Sites *sites, const KernelInfo *kernel,
                     const Launch *launch, uint64_t enough, uint64_t most);
