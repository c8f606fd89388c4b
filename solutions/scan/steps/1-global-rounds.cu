// Hillis and Steele's scan, with one launch a round. It reads and writes the whole array
// log2(n) times.
// expect: correct
#include "warpgrade.h"

constexpr int THREADS = 256;

__global__ void shift_right(const int *in, int *out, int n)
{
    size_t i = blockIdx.x * THREADS + threadIdx.x;
    if (i < n)
        out[i] = i > 0 ? in[i - 1] : 0;
}

__global__ void add_from_behind(const int *from, int *to, int n, size_t distance)
{
    size_t i = blockIdx.x * THREADS + threadIdx.x;
    if (i < n)
        to[i] = from[i] + (i >= distance ? from[i - distance] : 0);
}

void scan(const int *in, int *out, int n, void *scratch)
{
    int blocks = (n - 1) / THREADS + 1;
    int *from = out, *to = (int *)scratch;
    shift_right<<<blocks, THREADS>>>(in, from, n);
    for (size_t distance = 1; distance < n; distance *= 2) {
        add_from_behind<<<blocks, THREADS>>>(from, to, n, distance);
        int *written = to;
        to = from;
        from = written;
    }
    WG_CHECK(cudaGetLastError());
    if (from != out)
        WG_CHECK(cudaMemcpy(out, from, n * sizeof(int), cudaMemcpyDeviceToDevice));
}
