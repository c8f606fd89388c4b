#include "scenario.h"

__global__ void overruns_twice(int *out)
{
    __shared__ int tile[32];
    tile[TID] = TID;
    __syncthreads();
    out[TID + 32] = tile[TID + blockDim.x]; // two_on_one_line: error out-of-bounds
}
SCENARIO(two_on_one_line) { overruns_twice<<<1, 32>>>(junk(10)); }

__global__ void copy(const int *in, int *out, int shift)
{
    int value = in[GID + shift]; // before_start: error out-of-bounds // freed: error out-of-bounds // host_pointer: error pointer // null_pointer: error pointer
    out[GID] = value; // past_end: error out-of-bounds
}
SCENARIO(past_end) { int *in = ramp(64), *out = junk(63); junk(64); copy<<<2, 32>>>(in, out, 0); CHECK(!cudaDeviceSynchronize()); }
SCENARIO(before_start) { junk(64); copy<<<2, 32>>>(ramp(64), junk(64), -1); }
SCENARIO(freed) { int *in = ramp(64); cudaFree(in); copy<<<2, 32>>>(in, ramp(64), 0); }
SCENARIO(null_pointer) { copy<<<1, 32>>>(nullptr, junk(32), 0); }
SCENARIO(host_pointer)
{
    int host[32] = {};
    copy<<<1, 32>>>(host, junk(32), 0);
    CHECK(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
    CHECK(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
}

__global__ void two_tiles(int *out, int shift)
{
    __shared__ int a[32], b[32];
    a[TID] = b[TID] = TID;
    __syncthreads();
    out[TID] = b[31 - TID] + a[TID + shift]; // into_next_tile: error out-of-bounds
}
SCENARIO(into_next_tile) { two_tiles<<<1, 32>>>(junk(32), 1); }

__global__ void dynamic(int *out)
{
    extern __shared__ int tile[];
    tile[TID] = TID; // size_in_elements: error out-of-bounds
    __syncthreads();
    out[TID] = tile[0];
}
SCENARIO(size_in_elements) { dynamic<<<1, 32, 32>>>(junk(32)); }

__global__ void local(const int *in, int *out, int n)
{
    int a[8], b[8];
    for (int i = 0; i < 8; i++) a[in[i]] = i, b[in[i]] = 2 * i;
    *out = a[n] + b[n - 1]; // local_array: error out-of-bounds
}
SCENARIO(local_array) { local<<<1, 1>>>(ramp(8), junk(1), 8); }
SCENARIO(local_within) { int *out = junk(1); local<<<1, 1>>>(ramp(8), out, 7); CHECK(at(out) == 19); }

__constant__ int weights[4] = {1, 2, 3, 4};
__global__ void weigh(int *out)
{
    out[TID] = weights[TID]; // constant_array: error out-of-bounds
}
SCENARIO(constant_array) { weigh<<<1, 5>>>(junk(5)); }

__global__ void vector(const float *in, float4 *out, int shift)
{
    out[TID] = *(const float4 *)(in + 4 * TID + shift); // misaligned: error misaligned // vector_tail: error out-of-bounds
}
SCENARIO(misaligned) { vector<<<1, 4>>>(ramp<float>(32), junk<float4>(4), 1); CHECK(cudaDeviceSynchronize() == cudaErrorMisalignedAddress); }
SCENARIO(vector_tail) { vector<<<1, 4>>>(ramp<float>(15), junk<float4>(4), 0); }

SCENARIO(long_copy)
{
    int *array = junk(8);
    CHECK(cudaMemset(array, 0, 36) == cudaErrorInvalidValue); // long_copy: error out-of-bounds
}

SCENARIO(freed_twice)
{
    int *array = junk(8);
    cudaFree(array);
    CHECK(cudaFree(array) == cudaErrorInvalidValue); // freed_twice: error pointer
}

enum Use { RESULT, BRANCH, ADDRESS, SELECTED_AWAY, MASKED, SCRATCH };
template <Use USE> __global__ void partial(const int *in, int *out, int *scratch, int n, int zero)
{
    __shared__ int tile[64];
    if (TID < n) tile[TID] = in[TID];
    __syncthreads();
    int value = ((volatile int *)tile)[TID]; // result: error uninitialized // branch: error uninitialized // address: error uninitialized
    if (USE == RESULT) out[TID] = value * 3 + 1;
    if (USE == BRANCH && value > 5) out[TID] = 1;
    if (USE == ADDRESS) out[TID] = in[value & 31];
    if (USE == SELECTED_AWAY) out[TID] = TID < n ? value : 0;
    if (USE == MASKED) out[TID] = (value & zero) + value * zero;
    if (USE == SCRATCH) scratch[TID] = value;
}
template <Use USE> void use() { int *out = zeros(64); partial<USE><<<1, 64>>>(ramp(64), out, junk(64), 50, 0); at(out, 63); }
SCENARIO(result) { use<RESULT>(); }
SCENARIO(branch) { use<BRANCH>(); }
SCENARIO(address) { use<ADDRESS>(); }
SCENARIO(selected_away) { use<SELECTED_AWAY>(); }
SCENARIO(masked) { use<MASKED>(); }
SCENARIO(junk_in_scratch) { use<SCRATCH>(); }

__global__ void accumulate(int *sums)
{
    atomicAdd(&sums[blockIdx.x], TID); // never_zeroed: error uninitialized // through_two_kernels: error uninitialized
}
SCENARIO(never_zeroed) { int *sums = junk(1); accumulate<<<1, 32>>>(sums); at(sums); }
SCENARIO(through_two_kernels)
{
    int *sums = junk(1024), *moved = junk(1024), *out = ramp(1024);
    accumulate<<<1024, 32>>>(sums);
    cudaMemcpy(moved, sums, 4096, cudaMemcpyDeviceToDevice);
    copy<<<1024, 1>>>(moved, out, 0);
    at(out, 1000);
}

struct Padded { char tag; double value; };
__global__ void padded(Padded *out)
{
    __shared__ Padded items[32];
    items[TID].tag = 1, items[TID].value = TID;
    __syncthreads();
    out[TID] = items[31 - TID];
}
SCENARIO(struct_padding) { Padded *out = junk<Padded>(32); padded<<<1, 32>>>(out); CHECK(at(out).value == 31); }

// Junk moves up a scan of a partial tile, and never down to the elements that are stored.
__global__ void scan(const int *in, int *out, int n)
{
    __shared__ int tile[32];
    if (TID < n) tile[TID] = in[TID];
    __syncwarp();
    int value = tile[TID];
    for (int by = 1; by < 32; by *= 2) {
        int behind = __shfl_up_sync(~0u, value, by);
        if (TID >= by) value += behind;
    }
    if (TID < n) out[TID] = value;
}
SCENARIO(junk_in_a_shuffle) { int *out = junk(20); scan<<<1, 32>>>(ramp(20), out, 20); CHECK(at(out, 19) == 190); }

__global__ void heap(int *out, int index)
{
    int *own = (int *)malloc(4 * sizeof(int));
    for (int i = 0; i < 4; i++) own[i] = i;
    out[TID] = own[index]; // heap_past_end: error out-of-bounds
    free(own);
}
SCENARIO(heap_within) { int *out = junk(8); heap<<<1, 8>>>(out, 3); CHECK(at(out, 7) == 3); }
SCENARIO(heap_past_end) { heap<<<1, 8>>>(junk(8), 4); }

// Only the last block goes wrong, with the same distances between its lanes as the others had.
__global__ void shifted_late(const char *in, int *out, int stride, int bytes)
{
    int shift = blockIdx.x == 3 ? bytes : 0;
    out[GID] = *(const int *)(in + 4 * TID * stride + shift); // late_past: error out-of-bounds // late_before: error out-of-bounds // late_misaligned: error misaligned // late_unset: error uninitialized
}
SCENARIO(late_within) { shifted_late<<<4, 32>>>((char *)ramp(64), junk(128), 2, 4); }
SCENARIO(late_past) { shifted_late<<<4, 32>>>((char *)ramp(64), junk(128), 2, 8); }
SCENARIO(late_before) { shifted_late<<<4, 32>>>((char *)(ramp(64) + 31), junk(128), -1, -4); }
SCENARIO(late_misaligned) { shifted_late<<<4, 32>>>((char *)ramp(64), junk(128), 1, 2); }
SCENARIO(late_unset)
{
    int *in = junk(64), *out = junk(128);
    cudaMemset(in, 0, 32 * sizeof(int));
    shifted_late<<<4, 32>>>((char *)in, out, 1, 4);
    at(out, 127);
}
