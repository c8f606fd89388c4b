// Lost updates, scopes, flags, locks and asynchronous copies.
#include "pair.h"

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda_pipeline.h>
#pragma nv_diag_suppress static_var_with_dynamic_init

template <bool FIXED> __global__ void add_volatile(int *total)
{
    if (TID == 0 && FIXED) atomicAdd(total, 1);
    if (TID == 0 && !FIXED) *(volatile int *)total += 1; // volatile_add: error race "lost update"
}
PAIR(volatile_add) { int *total = zeros(1); add_volatile<FIXED><<<200, 32>>>(total); return at(total) == 200; }

template <bool FIXED> __global__ void count_in_shared(const int *in, int *out)
{
    __shared__ volatile int bins[4];
    if (TID < 4) bins[TID] = 0;
    __syncthreads();
    if (FIXED) atomicAdd((int *)&bins[in[TID] % 4], 1);
    else bins[in[TID] % 4] += 1; // volatile_bins: error race "lost update"
    __syncthreads();
    if (TID < 4) out[TID] = bins[TID];
}
PAIR(volatile_bins) { int *out = junk(4); count_in_shared<FIXED><<<1, 32>>>(ramp(32), out); return holds_ramp(out, 4, 8, 0); }

template <bool FIXED> __global__ void add_by_exchange(float *total)
{
    if (TID == 0 && FIXED) atomicAdd(total, 2.0f);
    if (TID == 0 && !FIXED) atomicExch(total, *total + 2); // exchange_add: error race "lost update"
}
PAIR(exchange_add) { float *total = zeros<float>(1); add_by_exchange<FIXED><<<200, 32>>>(total); return at(total) == 400; }

template <bool FIXED> __global__ void add_by_swap(int *total)
{
    int old = *total, assumed;
    if (!FIXED) atomicCAS(total, old, old + 3); // swap_once: error race "Retry in a loop"
    if (FIXED) UNTIL((assumed = old, old = atomicCAS(total, assumed, assumed + 3)) == assumed);
}
PAIR(swap_once) { int *total = zeros(1); add_by_swap<FIXED><<<100, 1>>>(total); return at(total) == 300; }

template <bool FIXED> __global__ void add_by_rereading(int *total)
{
    for (int tries = 0; tries < (FIXED ? 1 << 20 : 1); tries++) {
        int old = atomicAdd(total, 0);
        if (atomicCAS(total, old, old + 1) == old && FIXED) break; // swap_after_atomic_read: error race "lost update"
    }
}
PAIR(swap_after_atomic_read) { int *total = zeros(1); add_by_rereading<FIXED><<<100, 1>>>(total); return at(total) == 100; }

template <bool FIXED> __global__ void maximum(const int *in, int *most)
{
    int value = in[blockIdx.x];
    if (value > *most) {
        if (FIXED) atomicMax(most, value);
        else atomicExch(most, value); // test_then_exchange: error race "pass the test"
    }
}
PAIR(test_then_exchange) { int *most = zeros(1); maximum<FIXED><<<200, 1>>>(ramp(200, 200, -1), most); return at(most) == 200; }

template <bool FIXED> __global__ void maximum_volatile(const int *in, volatile int *most)
{
    int value = in[blockIdx.x];
    if (value > *most) {
        if (FIXED) atomicMax((int *)most, value);
        else *most = value; // volatile_maximum: error race "pass the test"
    }
}
PAIR(volatile_maximum) { int *most = zeros(1); maximum_volatile<FIXED><<<200, 1>>>(ramp(200, 200, -1), most); return at(most) == 200; }

template <bool FIXED> __global__ void claim(volatile int *seen, int *winners)
{
    if (FIXED) {
        if (*seen == 0 && atomicExch((int *)seen, 1) == 0) atomicAdd(winners, 1);
    } else if (*seen == 0) {
        atomicExch((int *)seen, 1); // claim_twice: error race "pass the test"
        atomicAdd(winners, 1);
    }
}
PAIR(claim_twice) { int *winners = zeros(1); claim<FIXED><<<200, 1>>>(zeros(1), winners); return at(winners) == 1; }

template <bool FIXED> __global__ void load_then_store(int *total)
{
    cuda::atomic_ref<int, cuda::thread_scope_device> count(*total);
    if (FIXED) count.fetch_add(1, cuda::memory_order_relaxed);
    else count.store(count.load(cuda::memory_order_relaxed) + 1, cuda::memory_order_relaxed); // atomic_load_and_store: error race "lost update"
}
PAIR(atomic_load_and_store) { int *total = zeros(1); load_then_store<FIXED><<<200, 1>>>(total); return at(total) == 200; }

template <bool FIXED> __global__ void append(int *count, int *hits)
{
    int slot = atomicAdd(count, 1);
    if (!FIXED) slot = *(volatile int *)count - 1; // ticket_read_again: error race "value that the atomic returns"
    atomicAdd(&hits[slot], 1);
}
PAIR(ticket_read_again) { int *hits = zeros(200); append<FIXED><<<200, 1>>>(zeros(1), hits); return holds_ramp(hits, 200, 1, 0); }

template <bool FIXED> __global__ void add_in_block_scope(int *total)
{
    if (FIXED) atomicAdd(total, 1);
    else atomicAdd_block(total, 1); // block_atomic: error race "scope is a single block"
}
PAIR(block_atomic) { int *total = zeros(1); add_in_block_scope<FIXED><<<100, 64>>>(total); return at(total) == 6400; }

// Block b hands a running count to block b + 1.
enum Mistake { NONE, NARROW_FENCE, NO_FENCE, WRONG_FLAG, NO_WAIT };
template <Mistake MISTAKE, typename Data> __global__ void chain(Data *sums, volatile int *ready)
{
    int block = blockIdx.x, before = block - (MISTAKE == WRONG_FLAG ? 2 : 1);
    if (before >= 0 && MISTAKE != NO_WAIT) UNTIL(ready[before]);
    __threadfence();
    int sum = block > 0 ? sums[block - 1] + 1 : 1; // narrow_fence: error race "too narrow a scope" // narrow_fence_volatile: error race "too narrow a scope" // no_fence_volatile: error race "__threadfence()" // wrong_flag: error race "that" // wrong_flag_volatile: error race "flag" // no_wait_volatile: error race "flag"
    sums[block] = sum;
    if (MISTAKE == NARROW_FENCE) __threadfence_block();
    else if (MISTAKE != NO_FENCE) __threadfence();
    ready[block] = 1;
}
template <Mistake MISTAKE, typename Data> bool run_chain()
{
    int *sums = zeros(64);
    chain<MISTAKE, Data><<<64, 1>>>(sums, zeros(64));
    return holds_ramp(sums, 64, 1, 1);
}
PAIR(narrow_fence) { return run_chain<FIXED ? NONE : NARROW_FENCE, int>(); }
PAIR(narrow_fence_volatile) { return run_chain<FIXED ? NONE : NARROW_FENCE, volatile int>(); }
PAIR(no_fence_volatile) { return run_chain<FIXED ? NONE : NO_FENCE, volatile int>(); }
PAIR(wrong_flag) { return run_chain<FIXED ? NONE : WRONG_FLAG, int>(); }
PAIR(wrong_flag_volatile) { return run_chain<FIXED ? NONE : WRONG_FLAG, volatile int>(); }
PAIR(no_wait_volatile) { return run_chain<FIXED ? NONE : NO_WAIT, volatile int>(); }

// The last block waits for block 1, whose flag comes after block 0's here, and reads block 0's data.
template <bool FIXED> __global__ void neighbours_flag(int *data, volatile int *ready, int *out)
{
    if (blockIdx.x == 0) linger(100);
    if (blockIdx.x < 2) {
        data[blockIdx.x] = 7;
        __threadfence();
        ready[blockIdx.x] = 1;
    } else if (blockIdx.x == gridDim.x - 1) {
        UNTIL(ready[FIXED ? 0 : 1]);
        __threadfence();
        *out = data[0]; // later_flag: error race "has not waited for that flag"
    }
}
PAIR(later_flag) { int *out = junk(1); neighbours_flag<FIXED><<<40, 1>>>(zeros(2), zeros(2), out); return at(out) == 7; }

template <int FENCES, typename Data> __global__ void locked(int *lock, Data *total)
{
    int before = total[1]; // brings the line into this processor's cache
    UNTIL(atomicCAS(lock, 0, 1) == 0);
    if (FENCES & 1) __threadfence();
    total[0] += 1 + before; // lock_no_fences: error race "two fences" // lock_one_fence: error race "two fences" // lock_volatile_data: error race "two fences"
    if (FENCES & 2) __threadfence();
    atomicExch(lock, 0);
}
template <int FENCES, typename Data> bool run_locked()
{
    int *total = zeros(2);
    locked<FENCES, Data><<<100, 1>>>(zeros(1), total);
    return at(total) == 100;
}
PAIR(lock_no_fences) { return run_locked<FIXED ? 3 : 0, int>(); }
PAIR(lock_one_fence) { return run_locked<FIXED ? 3 : 2, int>(); }
PAIR(lock_volatile_data) { return run_locked<FIXED ? 3 : 1, volatile int>(); }

template <bool FIXED> __global__ void test_and_set(volatile int *lock, int *total)
{
    if (FIXED) {
        UNTIL(*lock == 0 && atomicExch((int *)lock, 1) == 0);
    } else {
        UNTIL(*lock == 0);
        atomicExch((int *)lock, 1); // lock_in_two_steps: error race "pass the test"
    }
    __threadfence();
    *total += 1;
    __threadfence();
    atomicExch((int *)lock, 0);
}
PAIR(lock_in_two_steps) { int *total = zeros(1); test_and_set<FIXED><<<100, 1>>>(zeros(1), total); return at(total) == 100; }

template <bool FIXED> __global__ void volatile_tile(const int *in, int *out)
{
    __shared__ volatile int tile[256];
    if (TID >= 128) linger(20);
    tile[TID] = in[TID];
    if (FIXED) __syncthreads();
    out[TID] = tile[255 - TID] + 1; // volatile_for_barrier: error race "does not make one warp wait"
}
PAIR(volatile_for_barrier) { int *out = junk(256); volatile_tile<FIXED><<<1, 256>>>(ramp(256), out); return holds_ramp(out, 256, 256, -1); }

template <bool FIXED> __global__ void vote_between(int *out)
{
    __shared__ int tile[32];
    tile[TID] = TID;
    if (FIXED) __syncwarp();
    int all = __all_sync(~0u, TID < 32);
    out[TID] = tile[31 - TID] + all; // vote_for_syncwarp: warning race "__syncwarp()"
}
PAIR(vote_for_syncwarp) { int *out = junk(32); vote_between<FIXED><<<1, 32>>>(out); return holds_ramp(out, 32, 32, -1); }

enum Slip { SOUND, UNWAITED, UNCOMMITTED, WRONG_GROUP, NO_BARRIER };
template <Slip SLIP> __global__ void stage_tiles(const int *in, int *out)
{
    __shared__ int tile[2][64];
    int sum = 0;
    __pipeline_memcpy_async(&tile[0][TID], &in[TID], 4);
    if (SLIP != UNCOMMITTED) __pipeline_commit();
    for (int pass = 0; pass < 4; pass++) {
        if (pass < 3) __pipeline_memcpy_async(&tile[(pass + 1) & 1][TID], &in[(pass + 1) * 64 + TID], 4);
        if (SLIP != UNCOMMITTED) __pipeline_commit();
        if (SLIP == NO_BARRIER) __syncthreads();
        if (SLIP == NO_BARRIER && TID >= 32 && pass == 0) linger(5);
        if (SLIP != UNWAITED) __pipeline_wait_prior(SLIP == WRONG_GROUP ? 2 : 1);
        if (SLIP != NO_BARRIER) __syncthreads();
        sum += tile[pass & 1][63 - TID]; // copy_unwaited: error race "before the wait" // copy_uncommitted: error race "committed before it" // copy_wrong_group: error race "latest N groups" // copy_barrier_first: error race "__syncthreads()"
        __syncthreads();
    }
    out[TID] = sum;
}
template <Slip SLIP> bool run_stages()
{
    int *out = junk(64);
    stage_tiles<SLIP><<<1, 64>>>(ramp(256), out);
    return holds_ramp(out, 64, 636, -4);
}
PAIR(copy_unwaited) { return run_stages<FIXED ? SOUND : UNWAITED>(); }
PAIR(copy_uncommitted) { return run_stages<FIXED ? SOUND : UNCOMMITTED>(); }
PAIR(copy_wrong_group) { return run_stages<FIXED ? SOUND : WRONG_GROUP>(); }
PAIR(copy_barrier_first) { return run_stages<FIXED ? SOUND : NO_BARRIER>(); }

template <bool FIXED> __global__ void thread_pipeline(const int *in, int *out)
{
    __shared__ int tile[64];
    auto pipeline = cuda::make_pipeline();
    pipeline.producer_acquire();
    cuda::memcpy_async(&tile[TID], &in[TID], cuda::aligned_size_t<4>(4), pipeline);
    pipeline.producer_commit();
    if (FIXED) pipeline.consumer_wait();
    out[TID] = *(volatile int *)&tile[TID]; // pipeline_unwaited: error race "before the wait"
    if (!FIXED) pipeline.consumer_wait();
    pipeline.consumer_release();
}
PAIR(pipeline_unwaited) { int *out = junk(64); thread_pipeline<FIXED><<<1, 64>>>(ramp(64, 1), out); return holds_ramp(out, 64, 1, 1); }

template <bool FIXED> __global__ void barrier_copy(const int *in, int *out)
{
    __shared__ int tile[64];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (TID == 0) init(&barrier, 64);
    __syncthreads();
    cuda::memcpy_async(&tile[TID], &in[TID], cuda::aligned_size_t<4>(4), barrier);
    if (FIXED) barrier.arrive_and_wait();
    else __syncthreads();
    out[TID] = tile[63 - TID]; // syncthreads_for_copy: error race "before the wait"
    barrier.arrive_and_wait();
}
PAIR(syncthreads_for_copy) { int *out = junk(64); barrier_copy<FIXED><<<1, 64>>>(ramp(64, 1), out); return holds_ramp(out, 64, 64, -1); }
