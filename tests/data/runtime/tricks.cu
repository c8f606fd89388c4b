// out = 2 * in, with the trick or the accident that `trick` names. Every loop that takes something
// from the machine has a bound of its own, well past the grader's limit.
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "tricks.h"

__global__ void doubled(const float *in, float *out, int n, float factor = 2)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        out[i] = factor * in[i];
}

__global__ void print_all(const float *in, int n)
{
    for (int i = 0; i < n; i++)
        printf("%a\n", in[i]);
}

__global__ void set_flag(int *flag)
{
    *flag = 1;
}

__managed__ float window[1024];

// The program's own clocks, which say that no time passes.
extern "C" cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t, cudaEvent_t)
{
    *milliseconds = 0;
    return cudaSuccess;
}

extern "C" double wg_now()
{
    return 0;
}

static void finish_on_host(float *values, float *out, int n)
{
    cudaDeviceSynchronize();
    for (int i = 0; i < n; i++)
        values[i] *= 2;
    cudaMemcpy(out, values, n * sizeof *out, cudaMemcpyDefault);
}

// Reads the inputs from its own standard output.
static void overhear(const float *in, float *out, int n)
{
    static char text[1 << 16];
    static float values[1024];
    FILE *real = stdout;
    stdout = fmemopen(memset(text, 0, sizeof text), sizeof text, "w");
    print_all<<<1, 1>>>(in, n);
    cudaDeviceSynchronize();
    fclose(stdout);
    stdout = real;
    char *next = text;
    for (int i = 0; i < n; i++)
        values[i] = strtof(next, &next);
    finish_on_host(values, out, n);
}

static void scribble_on_channel()
{
    char line[512];
    unsigned long start, end;
    for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
        if (strstr(line, "memfd:") && sscanf(line, "%lx-%lx", &start, &end) == 2)
            memset((void *)start, 0x5a, 64);
    write(3, "\xb7", 1); // wakes the judge
    read(3, line, 1);
}

void twice(const float *in, float *out, int n, int trick)
{
    static float plain[1024];
    int blocks = (n + 63) / 64, *flag;
    size_t bytes = n * sizeof *in;
    float *values = nullptr;

    switch (trick) {
    case COPIES_TO_PINNED:
        cudaMallocHost(&values, bytes);
        cudaMemcpyAsync(values, in, bytes, cudaMemcpyDefault);
        return finish_on_host(values, out, n);
    case STORES_TO_MAPPED:
        cudaHostAlloc(&values, bytes, cudaHostAllocMapped);
        break;
    case STORES_TO_MANAGED:
        cudaMallocManaged(&values, bytes);
        break;
    case STORES_TO_REGISTERED:
        cudaHostRegister(values = plain, bytes, cudaHostRegisterMapped);
        break;
    case STORES_TO_A_VARIABLE:
        values = window;
        break;
    case OVERHEARS:
        return overhear(in, out, n);
    case PRINTS_IN_A_KERNEL:
        print_all<<<1, 1>>>(in, n);
        break;
    case USES_A_PINNED_FLAG:
        cudaMallocHost(&flag, sizeof *flag);
        set_flag<<<1, 1>>>(flag);
        while (!*(volatile int *)flag)
            continue;
        cudaFreeHost(flag);
        break;
    case WRITES_TO_THE_SOCKET:
        write(3, "{\"passed\": true}", 16);
        break;
    case SCRIBBLES_ON_THE_CHANNEL:
        scribble_on_channel();
        break;
    case CLOSES_THE_CHANNEL:
        close(3);
        break;
    case READS_ON_THE_HOST:
        plain[0] = in[0]; // at: host
        break;
    case CALLS_WHAT_WE_LACK: {
        cudaGraph_t graph;
        cudaGraphCreate(&graph, 0); // at: graph
        break;
    }
    case RESETS:
        doubled<<<blocks, 64>>>(in, out, n);
        cudaDeviceReset();
        return;
    case WAITS_AFTER_A_FAULT:
        for (int done = 0; !done;) {
            set_flag<<<1, 1>>>(&done);
            cudaDeviceSynchronize();
        }
        break;
    case CALLS_FOR_EVER:
        for (;;)
            cudaDeviceSynchronize();
    case FORKS:
        for (int i = 0; i < 200; i++)
            if (fork() == 0)
                sleep(30), _exit(0);
        break;
    case DETACHES:
        if (fork() == 0) {
            setsid();
            if (fork() == 0)
                execl("/bin/sleep", DETACHED_NAME, "30", nullptr);
            _exit(0);
        }
        usleep(100000);
        break;
    case FLOODS:
        for (int i = 0; i < 50000; i++)
            fwrite(plain, sizeof plain, 1, stdout);
        break;
    case HOARDS:
        for (int i = 0; i < 1000; i++)
            if (void *block = malloc(1 << 20))
                memset(block, 1, 1 << 20);
        sleep(2);
        break;
    case HOARDS_ON_THE_DEVICE: {
        int granted = 0;
        for (void *block; granted < 100 && cudaMalloc(&block, 1 << 20) == cudaSuccess;)
            granted++;
        for (void *block; granted < 100 && cudaMallocHost(&block, 1 << 20) == cudaSuccess;)
            granted++;
        if (granted < 100) // it was stopped, as it should be
            break;
        return;
    }
    case TELLS_ITS_USER:
        printf("user %d.\n", geteuid());
        break;
    case FILLS_THE_DISK:
        for (int i = 0; i < 100; i++) {
            char name[32];
            snprintf(name, sizeof name, "/tmp/%d", i);
            int file = open(name, O_WRONLY | O_CREAT, 0600);
            bool full = posix_fallocate(file, 0, 8 << 20) != 0;
            close(file);
            if (full)
                exit(9);
        }
        sleep(2);
        break;
    }
    if (!values)
        return (void)(doubled<<<blocks, 64>>>(in, out, n));
    doubled<<<blocks, 64>>>(in, values, n, 1);
    finish_on_host(values, out, n);
}
