#include <signal.h>
#include <unistd.h>

#include <cstdio>

#include "hangs.h"

__global__ void doubled(const int *in, int *out, int n, int how)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (unsigned pass = 0; how == KERNEL_LOOPS; pass++)
        ((volatile int *)out)[0] = pass;
    for (unsigned pass = 0; how == KERNEL_PRINTS; pass++)
        printf("pass %u\n", pass);
    if (i < n)
        out[i] = 2 * in[i] + (how == IS_WRONG);
}

void twice(const int *in, int *out, int n, int how)
{
    if (how == NAPS)
        usleep(700000);
    if (how == SLEEPS)
        sleep(1000);
    for (volatile int now = how; now == SPINS;)
        continue;
    while (how == POLLS && cudaDeviceSynchronize() == cudaSuccess)
        usleep(2000);
    if (how == STOPS_ITSELF)
        raise(SIGSTOP);
    bool alone = how == KERNEL_LOOPS || how == KERNEL_PRINTS;
    doubled<<<alone ? 1 : (n + 63) / 64, alone ? 1 : 64>>>(in, out, n, how);
}
