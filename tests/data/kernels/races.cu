#include "scenario.h"

__global__ void reverse(const int *in, int *out)
{
    __shared__ int tile[128];
    tile[TID] = in[GID];
    out[GID] = tile[127 - TID]; // no_barrier: error race
}
SCENARIO(no_barrier) { reverse<<<2, 128>>>(ramp(256), junk(256)); }

// Every value is 1, so the output is right, and the second pass stores what is there already.
__global__ void reload(const int *in, int *out, int passes)
{
    __shared__ int tile[64];
    int sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        tile[TID] = in[pass * 64 + TID];
        __syncthreads();
        sum += tile[(TID + 32) % 64]; // reload_without_barrier: error race
    }
    out[TID] = sum;
}
SCENARIO(reload_without_barrier) { reload<<<1, 64>>>(ramp(128, 1, 0), junk(64), 2); }

__global__ void neighbour(int *out, unsigned mask)
{
    __shared__ int tile[32];
    tile[TID] = TID;
    if (mask >> TID & 1) __syncwarp(mask);
    out[TID] = tile[TID ^ 1]; // lanes: error race // half_synced: error race
}
SCENARIO(lanes) { neighbour<<<1, 32>>>(junk(32), 0); }
SCENARIO(half_synced) { neighbour<<<1, 32>>>(junk(32), 0xffff); }
SCENARIO(lanes_synced) { neighbour<<<1, 32>>>(junk(32), ~0u); }

// Lane 0 meets lane 1, which then meets lane 2.
__global__ void relay(int *out)
{
    __shared__ int word;
    if (TID == 0) word = 7;
    if (TID < 2) __syncwarp(3);
    if (TID == 1 || TID == 2) __syncwarp(6);
    if (TID == 2) *out = word;
}
SCENARIO(order_is_passed_on) { int *out = junk(1); relay<<<1, 32>>>(out); CHECK(at(out) == 7); }

__global__ void count(int *total)
{
    if (TID == 0) *total += 1; // blocks: error race // many_blocks: error race
}
SCENARIO(blocks) { count<<<2, 32>>>(zeros(1)); }
SCENARIO(many_blocks) { count<<<4096, 32>>>(zeros(1)); }

__global__ void late_clash(int *data, int n)
{
    int value = data[GID == 5 ? n - 1 : GID];
    data[GID] = value + 1; // far_apart: error race
}
SCENARIO(far_apart) { late_clash<<<512, 256>>>(ramp(1 << 17), 1 << 17); }

__global__ void slot(int *out)
{
    out[TID / 32] = TID; // every_lane_stores: error race
}
SCENARIO(every_lane_stores) { slot<<<1, 64>>>(junk(2)); }

__global__ void same(int *out, int n)
{
    __shared__ int size;
    size = n; // same_value: warning race
    __syncwarp();
    out[GID] = *(volatile int *)&size;
}
SCENARIO(same_value) { same<<<2, 128>>>(junk(256), 5); }

__global__ void raise_flag(const int *in, int *flag)
{
    if (in[GID] % 7 == 0) *flag = 1; // same_flag: warning race
}
SCENARIO(same_flag) { raise_flag<<<1024, 64>>>(ramp(65536), zeros(1)); }

__global__ void last_warp(const int *in, int *out)
{
    __shared__ int sums[64];
    sums[TID] = in[TID];
    __syncthreads();
    volatile int *v = sums;
    for (int half = 32; half > 0 && TID < 32; half /= 2) v[TID] += v[TID + half]; // in_step: warning race
    if (TID == 0) *out = sums[0];
}
SCENARIO(in_step) { int *out = junk(1); last_warp<<<1, 64>>>(ramp(64), out); CHECK(at(out) == 2016); }

__global__ void bytes_apart(char *out) { out[GID] = (char)TID; }
SCENARIO(neighbouring_bytes) { bytes_apart<<<4, 33>>>(junk<char>(132)); }

__global__ void wide_and_narrow(int *data, int *out)
{
    if (TID == 0) *(int4 *)data = make_int4(1, 2, 3, 4);
    if (TID == 40) *out = data[3]; // overlapping_widths: error race
}
SCENARIO(overlapping_widths) { wide_and_narrow<<<1, 64>>>(zeros(4), junk(1)); }

template <bool BEFORE, bool AFTER> __global__ void tally(int *out)
{
    __shared__ int total;
    if (TID == 0) total = 0; // not_cleared_first: error race
    if (BEFORE) __syncthreads();
    atomicAdd(&total, 1);
    if (AFTER) __syncthreads();
    if (TID == 63) *out = total; // read_too_soon: error race
}
SCENARIO(not_cleared_first) { tally<false, true><<<1, 64>>>(junk(1)); }
SCENARIO(read_too_soon) { tally<true, false><<<1, 64>>>(junk(1)); }
SCENARIO(atomics) { int *out = junk(1); tally<true, true><<<1, 64>>>(out); CHECK(at(out) == 64); }

// Each block waits for the next, so later blocks must start before earlier ones end.
enum Fence { NONE, BLOCK, DEVICE, TOO_EARLY };
template <Fence FENCE> __global__ void chain(int *sums, volatile int *ready)
{
    int block = blockIdx.x, sum = 1;
    if (TID != 0) return;
    if (block + 1 < gridDim.x) {
        for (int tries = 0; tries < 1 << 24 && !ready[block + 1];) tries++;
        sum += sums[block + 1]; // no_fence: error race // block_fence: error race // early_fence: error race
    }
    if (FENCE == TOO_EARLY) __threadfence();
    sums[block] = sum;
    if (FENCE == BLOCK) __threadfence_block();
    if (FENCE == DEVICE) __threadfence();
    ready[block] = 1;
}
SCENARIO(no_fence) { chain<NONE><<<4, 32>>>(zeros(4), zeros(4)); }
SCENARIO(block_fence) { chain<BLOCK><<<4, 32>>>(zeros(4), zeros(4)); }
SCENARIO(early_fence) { chain<TOO_EARLY><<<4, 32>>>(zeros(4), zeros(4)); }
SCENARIO(fenced) { int *sums = junk(100); chain<DEVICE><<<100, 32>>>(sums, zeros(100)); CHECK(at(sums) == 100); }

template <int STYLE> __global__ void last_block(int *parts, int *tickets, int *out)
{
    __shared__ bool last;
    parts[GID] = 1;
    if (STYLE == 0) __threadfence();
    if (STYLE != 2) __syncthreads();
    if (TID == 0) {
        if (STYLE != 0) __threadfence();
        last = atomicAdd(tickets, 1) == gridDim.x - 1;
    }
    __syncthreads();
    if (!last) return;
    int sum = 0;
    for (int i = TID; i < gridDim.x * blockDim.x; i += blockDim.x) sum += parts[i]; // ticket_too_soon: error race
    atomicAdd(out, sum);
    if (TID == 0) *tickets = 0;
}
SCENARIO(all_fence) { int *out = zeros(1); last_block<0><<<40, 96>>>(junk(3840), zeros(1), out); CHECK(at(out) == 3840); }
SCENARIO(one_fences) { int *out = zeros(1); last_block<1><<<40, 96>>>(junk(3840), zeros(1), out); CHECK(at(out) == 3840); }
SCENARIO(ticket_too_soon) { last_block<2><<<40, 96>>>(junk(3840), zeros(1), zeros(1)); }

template <bool FENCES> __global__ void locked(int *lock, int *total)
{
    for (int tries = 0; tries < 1 << 24 && atomicCAS(lock, 0, 1) != 0;) tries++;
    if (FENCES) __threadfence();
    *total += 1; // lock_without_fence: error race
    if (FENCES) __threadfence();
    atomicExch(lock, 0);
}
SCENARIO(lock) { int *total = zeros(1); locked<true><<<3, 64>>>(zeros(1), total); CHECK(at(total) == 192); }
SCENARIO(lock_without_fence) { locked<false><<<3, 64>>>(zeros(1), zeros(1)); }

__global__ void swap_loop(const float *in, float *most)
{
    int *word = (int *)most, old = *word, assumed;
    do {
        assumed = old;
        old = atomicCAS(word, assumed, __float_as_int(fmaxf(in[GID], __int_as_float(assumed))));
    } while (old != assumed);
}
SCENARIO(compare_and_swap) { float *most = zeros<float>(1); swap_loop<<<4, 64>>>(ramp<float>(256), most); CHECK(at(most) == 255); }

__global__ void named_barrier(int *out)
{
    __shared__ int tile[32];
    if (TID < 32) {
        tile[TID] = TID + 1;
        asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else if (TID < 64) {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        out[TID - 32] = tile[63 - TID];
    }
}
SCENARIO(producer_and_consumer) { int *out = junk(32); named_barrier<<<1, 96>>>(out); CHECK(at(out) == 32); }

// In these, every block but the last is sound and has the same habits, so only a remembered route
// sees the last one's race.
__global__ void overwrite_read(int *data, int *out, int *last)
{
    out[GID] = data[GID];
    data[blockIdx.x < 3 ? 1024 + GID : last[TID]] = 1; // late_row: error race // late_scatter: error race
}
SCENARIO(late_row) { overwrite_read<<<4, 32>>>(ramp(2048), junk(128), ramp(32, 32)); }
SCENARIO(late_scatter) { overwrite_read<<<4, 32>>>(ramp(2048), junk(128), ramp(32, 33, 64)); }
SCENARIO(late_but_apart) { overwrite_read<<<4, 32>>>(ramp(2048), junk(128), ramp(32, 128)); }

__global__ void peek_at_padded(int *out, int last)
{
    __shared__ int tile[9][33];
    if (threadIdx.y == 0) tile[8][TID] = 0;
    __syncthreads();
    tile[threadIdx.y][TID] = TID;
    if (threadIdx.y == 7) out[GID] = tile[blockIdx.x < 3 ? 8 : last][5]; // late_broadcast: error race
}
SCENARIO(late_broadcast) { peek_at_padded<<<4, dim3(32, 8)>>>(junk(128), 2); }
SCENARIO(broadcast_apart) { peek_at_padded<<<4, dim3(32, 8)>>>(junk(128), 8); }

// Two extern arrays are one and the same memory.
__global__ void two_names(float *out, int last)
{
    extern __shared__ int first[];
    extern __shared__ float second[];
    first[64 + TID] = 0;
    __syncthreads();
    first[TID] = TID;
    out[GID] = second[(blockIdx.x < 3 ? 64 : last) + TID]; // late_alias: error race
}
SCENARIO(late_alias) { two_names<<<4, 64, 512>>>(junk<float>(256), 1); }
