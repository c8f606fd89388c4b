// A launch with a race, and then no end: of launches, of one kernel, or of host code.
#include <cstring>
#include <unistd.h>

__global__ void shift(int *values) { values[threadIdx.x] += values[threadIdx.x + 1]; }

__global__ void count(volatile int *value, long long passes)
{
    for (long long i = 0; i < passes; i++) *value = (int)i;
}

int main(int, char **argv)
{
    int *values;
    cudaMalloc(&values, 1024);
    cudaMemset(values, 0, 1024);
    shift<<<1, 128>>>(values);
    while (strcmp(argv[1], "host") == 0) pause();
    for (;;) count<<<1, 1>>>(values, strcmp(argv[1], "kernel") == 0 ? 1LL << 60 : 1);
}
