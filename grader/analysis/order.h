// Which accesses happen before which, for the race analysis.
//
// Each block has a clock that ticks whenever its threads synchronize, and an access is stamped with
// its block, thread and tick. Barriers and __syncwarp order all earlier ticks of those who meet.
// A fence followed by a volatile or atomic write is a release. Releases are numbered as they
// happen, the written place keeps the number, and a warp that reads it knows every release up to
// that number. That is more than PTX promises, so it can miss a race but never invents one.
#pragma once

#include "executor/program.h"

typedef struct Block Block;
typedef struct Warp Warp;
typedef struct Target Target;

// The latest release known: of any kind, and of those that other blocks can see.
typedef struct {
    uint32_t near, far;
} Knowledge;

// What a fence covers: accesses with a tick below these.
typedef struct {
    uint32_t warp_near;           // the warp's own, for its block
    uint32_t warp_far, block_far; // its own and its block's, for other blocks
    uint32_t known_far;           // and whatever the block's releases up to this one covered
} Coverage;

typedef struct {
    uint32_t number, tick, warp;
    Coverage covers;
} Release;

typedef struct {
    uint32_t synced_at; // the tick at which all of its lanes last met
    bool partly_synced; // `seen` is in use
    uint32_t *seen;     // for each lane, the tick up to which it has met each other lane
    Knowledge known;
    Coverage fenced;
    Release latest[2]; // through shared and through global memory
} WarpOrder;

typedef struct {
    uint32_t tick, synced_at;
    uint64_t now, floor; // those two with the block's number, as a race record has them
    bool lanes_met;      // in some warp, without the rest of the block
    bool signals;        // some warp has passed a fence or learned of a release
    uint32_t fenced_to;  // the latest fence for other blocks that came before a barrier
    Knowledge known;
    GHashTable *flags; // Knowledge, by place in shared memory
} BlockOrder;

typedef struct {
    uint32_t count;
    GHashTable *by_block; // arrays of Release
    GHashTable *flags;    // Knowledge, by global address
} ReleaseLog;

typedef struct {
    uint64_t block;
    uint32_t thread, tick;
} Stamp;

void release_log_clear(ReleaseLog *log);

void order_start_block(Block *block);
void order_end_block(Block *block);
void order_sync_block(Block *block);
void order_sync_lanes(Warp *warp, uint32_t lanes);
void order_fence(Warp *warp, bool block_scope);

// For volatile and atomic writes and reads.
void order_publish(Warp *warp, const MemoryOp *memory, const Target *target, uint32_t lanes);
void order_acquire(Warp *warp, const MemoryOp *memory, const Target *target, uint32_t lanes);

// For a barrier that only some warps take part in.
Knowledge order_enter_barrier(Warp *warp, Knowledge published);
void order_leave_barrier(Warp *warp, Knowledge published);

// Whether that access happens before what this lane does now.
bool order_precedes(const Warp *warp, uint32_t lane, Stamp earlier);
