// CUB's and Thrust's scan and reduce, over enough elements for many blocks.
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>

#include <cstdio>

int main()
{
    const int n = 50001;
    thrust::device_vector<int> threes(n, 3), sums(n);
    thrust::exclusive_scan(threes.begin(), threes.end(), sums.begin());
    printf("%d %d\n", (int)sums[n - 1], thrust::reduce(threes.begin(), threes.end()));

    int *in = threes.data().get(), *out = sums.data().get();
    size_t bytes = 0;
    void *scratch;
    cub::DeviceScan::InclusiveSum(nullptr, bytes, in, out, n);
    cudaMalloc(&scratch, bytes);
    cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, n);
    cub::DeviceReduce::Max(nullptr, bytes, out, in, n);
    cudaMalloc(&scratch, bytes);
    cub::DeviceReduce::Max(scratch, bytes, out, in, n);
    printf("%d %d\n", (int)sums[999], (int)threes[0]);
    return cudaDeviceSynchronize();
}
