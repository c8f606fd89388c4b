// What `warpgrade doctor` compiles, to see that nvcc and the host compiler work together.
#include "warpgrade.h"

__global__ void nothing()
{
}

int main()
{
    nothing<<<1, 1>>>();
    WG_CHECK(cudaDeviceSynchronize());
}
