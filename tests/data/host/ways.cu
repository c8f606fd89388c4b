// Two assignments with no inputs: an array of hashes, and the sum of those.
#include <vector>

#include "ways.h"

__host__ __device__ unsigned hash(unsigned i)
{
    return (i + 1) * 2654435761u >> 7;
}

__global__ void fill(unsigned *out, int n)
{
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        out[i] = hash(i);
}

__global__ void copy(unsigned *out, const unsigned *in, int n)
{
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        out[i] = in[i];
}

__global__ void add(unsigned *sums, int n, int ways)
{
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        atomicAdd(&sums[i % ways], hash(i));
}

__global__ void store(unsigned *out, unsigned value)
{
    *out = value;
}

static void upload(unsigned *to, const std::vector<unsigned> &values)
{
    cudaMemcpy(to, values.data(), values.size() * sizeof *to, cudaMemcpyHostToDevice);
}

static unsigned *uploaded(const std::vector<unsigned> &values)
{
    unsigned *to;
    cudaMalloc(&to, values.size() * sizeof *to);
    upload(to, values);
    return to;
}

void hashes(unsigned *out, int n, int way)
{
    std::vector<unsigned> values(n);
    for (int i = 0; i < n; i++)
        values[i] = hash(i) + (way == ON_THE_HOST_AND_WRONG_ONCE && n == 100);
    unsigned *shared;
    if (way == WITH_A_TABLE) {
        uploaded({3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3, 2, 3, 8, 4, 6, 2, 6, 4});
        upload(out, std::vector<unsigned>(n, 7));
    }
    if (way <= WITH_A_TABLE) {
        fill<<<1, 64>>>(out, n);
    } else if (way == IN_MANAGED_MEMORY || way == THROUGH_A_KERNEL) {
        cudaMallocManaged(&shared, n * sizeof *out);
        if (way == IN_MANAGED_MEMORY)
            fill<<<1, 64>>>(shared, n);
        else
            memcpy(shared, values.data(), n * sizeof *out);
        copy<<<1, 64>>>(out, shared, n);
        cudaFree(shared);
    } else {
        if (way == BESIDE_A_DECOY)
            store<<<1, 1>>>(out, 1);
        upload(out, values);
    }
}

void total(unsigned *out, int n, int way)
{
    unsigned sum = 0;
    if (way == WITH_A_TABLE) {
        upload(out, {0});
        add<<<1, 64>>>(out, n, 1);
        return;
    }
    if (way == FINISHED_ON_THE_HOST) {
        std::vector<unsigned> parts(8);
        unsigned *sums = uploaded(parts);
        add<<<1, 64>>>(sums, n, 8);
        cudaMemcpy(parts.data(), sums, 8 * sizeof *sums, cudaMemcpyDeviceToHost);
        for (unsigned part : parts)
            sum += part;
    } else {
        for (int i = 0; i < n; i++)
            sum += hash(i);
    }
    if (way == BESIDE_A_DECOY)
        store<<<1, 1>>>(out, 1);
    if (way == THROUGH_A_KERNEL)
        store<<<1, 1>>>(out, sum);
    else
        upload(out, {sum});
}
