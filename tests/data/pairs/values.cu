// Uninitialized values, and indices that go astray.
#include "pair.h"
#pragma nv_diag_suppress 186 // it would give away unsigned_index

template <bool FIXED, typename T> __global__ void row_sums(const T *in, T *out, int n)
{
    T sum;
    if (FIXED) sum = 0;
    for (int i = 0; i < n; i++) sum += in[i] + TID; // accumulator: error uninitialized "local variable"
    out[TID] = sum;
}
PAIR(accumulator) { float *out = junk<float>(64); row_sums<FIXED><<<1, 64>>>(ramp<float>(9), out, 9); return holds_ramp(out, 64, 36, 9); }

// The optimizer makes a constant of the first of these, and deletes the second altogether.
template <bool FIXED, typename T> __global__ void four(const T *in, T *out)
{
    T sum;
    if (FIXED) sum = 0;
    for (int i = 0; i < 4; i++) sum += in[4 * TID + i]; // unrolled_float: error uninitialized "local variable" // unrolled_int: error uninitialized "local variable"
    out[TID] = sum;
}
PAIR(unrolled_float) { float *out = zeros<float>(64); four<FIXED><<<1, 64>>>(ramp<float>(256), out); return holds_ramp(out, 64, 6, 16); }
PAIR(unrolled_int) { int *out = zeros(64); four<FIXED><<<1, 64>>>(ramp(256), out); return holds_ramp(out, 64, 6, 16); }

template <bool FIXED> __global__ void register_tile(const float *in, float *out)
{
    float sums[2][2];
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < (FIXED ? 2 : 1); j++) sums[i][j] = 0;
    for (int k = 0; k < 8; k++)
        for (int i = 0; i < 4; i++) sums[i / 2][i % 2] += in[k]; // half_cleared_array: error uninitialized "array"
    for (int i = 0; i < 4; i++) out[4 * GID + i] = sums[i / 2][i % 2];
}
PAIR(half_cleared_array) { float *out = zeros<float>(512); register_tile<FIXED><<<2, 64>>>(ramp<float>(8), out); return holds_ramp(out, 512, 28, 0); }

__global__ void soil_stacks(int *out)
{
    int values[16];
    for (int i = 0; i < 16; i++) values[(i + TID) % 16] = 1000 + i;
    out[TID] = values[out[TID] & 15];
}
template <bool FIXED> __global__ void private_bins(const int *in, int *out)
{
    int bins[16];
    for (int i = 0; FIXED && i < 16; i++) bins[i] = 0;
    for (int i = 0; i < 32; i++) bins[in[i] % 16]++; // local_bins: error uninitialized "array"
    out[TID] = bins[TID % 16];
}
PAIR(local_bins) { int *in = ramp(32), *out = zeros(64); soil_stacks<<<1, 64>>>(out); private_bins<FIXED><<<1, 64>>>(in, out); return holds_ramp(out, 64, 2, 0); }

template <bool FIXED> __global__ void warp_sums(const int *in, int *total, int n)
{
    int value;
    if (FIXED) value = 0;
    if (GID < n) value = in[GID];
    for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(~0u, value, step); // last_block_unset: error uninitialized "local variable"
    if (TID % 32 == 0) atomicAdd(total, value);
}
PAIR(last_block_unset) { int *total = zeros(1); warp_sums<FIXED><<<40, 64>>>(ramp(2550, 1, 0), total, 2550); return at(total) == 2550; }

template <bool FIXED> __global__ void smallest(const float *in, float *out, int n)
{
    float least;
    if (FIXED) least = 1e30f;
    for (int i = 0; i < n; i++)
        if (in[i] < least) least = in[i]; // minimum_unset: error uninitialized "local variable"
    out[TID] = least;
}
PAIR(minimum_unset) { float *out = junk<float>(32); smallest<FIXED><<<1, 32>>>(ramp<float>(9, 5), out, 9); return holds_ramp(out, 32, 5, 0); }

struct Moments { float sum, squares; };
__device__ void accumulate(Moments *moments, float x)
{
    moments->sum += x;
    moments->squares += x * x; // struct_field: error uninitialized "local variable"
}
template <bool FIXED> __global__ void moments_of(const float *in, float *out)
{
    Moments moments;
    moments.sum = 0;
    if (FIXED) moments.squares = 0;
    for (int i = 0; i < 3; i++) accumulate(&moments, in[i]);
    out[TID] = moments.sum + moments.squares;
}
PAIR(struct_field) { float *out = zeros<float>(32); for (int i = 0; i < 7; i++) moments_of<FIXED><<<1, 32>>>(ramp<float>(3, 1), out); return holds_ramp(out, 32, 20, 0); }

__global__ void fill(int *out, int n)
{
    if (GID < n) out[GID] = GID + 1;
}
PAIR(grid_rounded_down)
{
    int host[1000], *out = junk(1000);
    fill<<<(1000 + (FIXED ? 255 : 0)) / 256, 256>>>(out, 1000);
    cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost); // grid_rounded_down: warning uninitialized "bytes 3072 to 3999"
    return is_ramp(host, 1000, 1, 1);
}

__global__ void fill_rows(char *out, size_t pitch) { out[blockIdx.x * pitch + TID] = 1; }
PAIR(width_for_pitch)
{
    char host[20 * 100], *out;
    size_t pitch;
    cudaMallocPitch(&out, &pitch, 100, 20);
    fill_rows<<<20, 100>>>(out, FIXED ? pitch : 100);
    cudaMemcpy2D(host, 100, out, pitch, 100, 20, cudaMemcpyDeviceToHost); // width_for_pitch: warning uninitialized "steps by the pitch"
    return is_ramp(host, 2000, 1, 0);
}

template <int ROWS, int COLUMNS> __global__ void mirror(const int *in, int *out)
{
    __shared__ int tile[ROWS][COLUMNS];
    int x = threadIdx.x, y = threadIdx.y;
    tile[y][x] = in[y * 32 + x]; // dimensions_swapped: error out-of-bounds "past the end of a row of tile"
    __syncthreads();
    out[y * 32 + x] = tile[7 - y][31 - x];
}
PAIR(dimensions_swapped) { int *out = junk(256); mirror<FIXED ? 8 : 32, FIXED ? 32 : 8><<<1, dim3(32, 8)>>>(ramp(256), out); return holds_ramp(out, 256, 255, -1); }

template <int HALO> __global__ void right_neighbours(const int *in, int *out)
{
    __shared__ int tile[9][32 + HALO];
    int x = threadIdx.x, y = threadIdx.y;
    tile[y][x] = in[y * 33 + x];
    if (x == 31) tile[y][x + 1] = in[y * 33 + 32]; // no_room_for_halo: error out-of-bounds "uses column 32"
    __syncthreads();
    out[y * 32 + x] = tile[y][x + 1] - tile[y][x];
}
PAIR(no_room_for_halo) { int *out = junk(256); right_neighbours<FIXED><<<1, dim3(32, 8)>>>(ramp(264), out); return holds_ramp(out, 256, 1, 0); }

template <typename Index> __global__ void mark(char *bytes, int n, int step)
{
    Index i = (Index)threadIdx.x * step;
    if (i < n) bytes[i] = 1; // index_overflow: error out-of-bounds "overflowed an int"
}
PAIR(index_overflow)
{
    char *bytes = junk<char>(1000);
    mark<std::conditional_t<FIXED, long long, int>><<<1, 32>>>(bytes, 1000, 100000000);
    return at(bytes) == 1;
}

template <typename Index> __global__ void differences(const int *in, int *out)
{
    Index left = threadIdx.x - 1;
    out[TID] = in[TID] - (left >= 0 ? in[left] : 0); // unsigned_index: error out-of-bounds "unsigned index went below zero"
}
PAIR(unsigned_index) { int *out = junk(32); differences<std::conditional_t<FIXED, int, unsigned>><<<1, 32>>>(ramp(32, 1), out); return holds_ramp(out, 32, 1, 0); }

PAIR(heap_overrun)
{
    int *out = junk(1000), *host = (int *)malloc(1000 * (FIXED ? sizeof(int) : 1)), *after = (int *)calloc(1000, 1);
    for (int i = 0; i < 1000; i++) host[i] = i + 1; // heap_overrun: error out-of-bounds "writes past the end of a block of 1000 bytes"
    fill<<<4, 256>>>(out, 1000);
    return at(out, 999) == host[999] && is_ramp(after, 250, 0, 0);
}
