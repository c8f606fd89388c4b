// The reference scan: one pass, by decoupled look-back (Merrill and Garland, 2016).
//
// A block loads a tile into registers and posts the tile's sum. It then looks back over the posts
// of earlier tiles, adding them up until it meets one that gives the sum of everything so far, and
// posts such a sum itself. So each value is read once and written once, as in a copy.
//
// Like CUB's scan, this counts on a GPU starting blocks in order, so that a block never waits for
// one that cannot start. also/look-back.cu draws tickets instead, and needs no such promise.
//
// Sums are unsigned, since a part of the array may overflow an int where no prefix does.
#include "warpgrade.h"

constexpr int WARPS = 8, QUADS = 12, BLOCKS_PER_SM = 3;
constexpr unsigned THREADS = 32 * WARPS, TILE = THREADS * QUADS * 4, ALL_LANES = 0xffffffff;

enum State : unsigned { NOTHING_YET, TILE_SUM, SUM_SO_FAR };

// The state and the sum share one word, so they arrive together and no fence is needed. Each post
// has a cache line to itself, so that writing one does not hold up the readers of another.
struct alignas(128) Post {
    unsigned long long word;
};

__device__ void publish(volatile Post *post, State state, unsigned sum)
{
    post->word = (unsigned long long)state << 32 | sum;
}

// Every lane gets the sum of the warp's values.
__device__ unsigned sum_warp(unsigned value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

// The sum of `value` over this lane and those below it.
__device__ unsigned scan_warp(unsigned value)
{
    for (int distance = 1; distance < 32; distance *= 2) {
        unsigned below = __shfl_up_sync(ALL_LANES, value, distance);
        if (threadIdx.x >= distance)
            value += below;
    }
    return value;
}

// The sum of all tiles before this one. A warp reads 32 posts at a time, lane 0 the nearest.
__device__ unsigned look_back(const volatile Post *posts, int tile)
{
    unsigned before = 0, complete = 0;
    for (int other = tile - 1 - (int)threadIdx.x; !complete; other -= 32) {
        unsigned long long word;
        unsigned needed; // the lanes up to the nearest complete sum, or all if there is none
        do {
            word = other >= 0 ? posts[other].word : (unsigned long long)SUM_SO_FAR << 32;
            complete = __ballot_sync(ALL_LANES, word >> 32 == SUM_SO_FAR);
            needed = complete ^ (complete - 1);
        } while (__ballot_sync(ALL_LANES, word >> 32 == NOTHING_YET) & needed);
        before += sum_warp(needed >> threadIdx.x & 1 ? (unsigned)word : 0);
    }
    return before;
}

__device__ uint4 load_part(const unsigned *in, unsigned at, unsigned n)
{
    return {at < n ? in[at] : 0, at + 1 < n ? in[at + 1] : 0, at + 2 < n ? in[at + 2] : 0,
            at + 3 < n ? in[at + 3] : 0};
}

__device__ void store_part(unsigned *out, unsigned at, unsigned n, uint4 quad)
{
    unsigned values[] = {quad.x, quad.y, quad.z, quad.w};
    for (int i = 0; i < 4; i++)
        if (at + i < n)
            out[at + i] = values[i];
}

// Asks L2 to fetch a tile's worth of values, one request for each line of 128 bytes.
__device__ void prefetch(const unsigned *in, unsigned start, unsigned n)
{
    for (unsigned i = 32 * (32 * threadIdx.y + threadIdx.x); i < TILE; i += 32 * THREADS)
        if (start + i < n)
            asm volatile("prefetch.global.L2 [%0];" ::"l"(in + start + i));
}

// Turns a warp's values into the sums before each, counting from `before`.
__device__ void scan_stretch(uint4 (&quads)[QUADS], unsigned before)
{
#pragma unroll
    for (uint4 &quad : quads) {
        unsigned sum = quad.x + quad.y + quad.z + quad.w, through = before + scan_warp(sum);
        unsigned first = through - sum;
        quad = {first, first + quad.x, first + quad.x + quad.y, through - quad.w};
        before = __shfl_sync(ALL_LANES, through, 31);
    }
}

__global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    scan_tiles(const unsigned *__restrict__ in, unsigned *__restrict__ out, unsigned n, Post *posts,
               unsigned ahead)
{
    __shared__ unsigned warp_sums[WARPS], before_tile;
    unsigned lane = threadIdx.x, warp = threadIdx.y, tile = blockIdx.x;

    // Each warp owns a stretch of the tile, and takes it 128 neighbours at a time.
    unsigned start = tile * TILE + warp * QUADS * 128 + lane * 4;
    bool whole = (tile + 1) * TILE <= n;
    uint4 quads[QUADS];
    if (whole) {
#pragma unroll
        for (int i = 0; i < QUADS; i++)
            quads[i] = *(const uint4 *)(in + start + i * 128);
    } else {
#pragma unroll
        for (int i = 0; i < QUADS; i++)
            quads[i] = load_part(in, start + i * 128, n);
    }

    unsigned sum = 0;
    for (uint4 quad : quads)
        sum += quad.x + quad.y + quad.z + quad.w;
    sum = sum_warp(sum);
    if (lane == 0)
        warp_sums[warp] = sum;
    prefetch(in, tile * TILE + ahead, n); // keeps the memory busy while this block waits
    __syncthreads();                      // every warp's sum must be there before any is read

    unsigned warp_sum = lane < WARPS ? warp_sums[lane] : 0;
    if (warp == 0) {
        unsigned tile_sum = sum_warp(warp_sum);
        if (lane == 0)
            publish(posts + tile, TILE_SUM, tile_sum);
        unsigned before = look_back(posts, tile);
        if (lane == 0) {
            publish(posts + tile, SUM_SO_FAR, before + tile_sum);
            before_tile = before;
        }
    }
    scan_stretch(quads, sum_warp(lane < warp ? warp_sum : 0));
    __syncthreads(); // the look-back must have ended before its result is read

    unsigned offset = before_tile;
#pragma unroll
    for (int i = 0; i < QUADS; i++) {
        uint4 quad = {quads[i].x + offset, quads[i].y + offset, quads[i].z + offset,
                      quads[i].w + offset};
        if (whole)
            __stcs((uint4 *)(out + start + i * 128), quad); // nobody reads it soon
        else
            store_part(out, start + i * 128, n, quad);
    }
}

// How many values ahead to prefetch: far enough to be past the running blocks' own loads, and near
// enough to be still in L2 when they are wanted.
static unsigned prefetch_distance()
{
    int device, l2_bytes;
    WG_CHECK(cudaGetDevice(&device));
    WG_CHECK(cudaDeviceGetAttribute(&l2_bytes, cudaDevAttrL2CacheSize, device));
    return l2_bytes / 8 / (TILE * sizeof(int)) * TILE;
}

void scan(const int *in, int *out, int n, void *scratch)
{
    static const unsigned ahead = prefetch_distance();
    int tiles = (n - 1) / TILE + 1;
    WG_CHECK(cudaMemsetAsync(scratch, 0, tiles * sizeof(Post)));
    scan_tiles<<<tiles, dim3(32, WARPS)>>>((const unsigned *)in, (unsigned *)out, n,
                                           (Post *)scratch, ahead);
    WG_CHECK(cudaGetLastError());
}
