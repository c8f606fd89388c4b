// Uses of three GPUs, one scene for each first argument. "// at: SCENE" marks a finding's line.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#define NEED(condition) \
    ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(70)))
#define OK(call) NEED((call) == cudaSuccess)
#define SCENE(name) if (strcmp(argv[1], name) == 0)

enum { GPUS = 3 };

__constant__ int amount = 100;
int *cells[GPUS];
cudaStream_t streams[GPUS];

__global__ void add(int *cell)
{
    *cell += amount; // at: foreign
}

static int value_on(int gpu)
{
    int value;
    OK(cudaMemcpy(&value, cells[gpu], sizeof value, cudaMemcpyDefault));
    return value;
}

static size_t free_on(int gpu)
{
    size_t bytes, total;
    OK(cudaSetDevice(gpu));
    OK(cudaMemGetInfo(&bytes, &total));
    return bytes;
}

static void each_has_its_own()
{
    for (int gpu = 1; gpu < GPUS; gpu++) {
        OK(cudaSetDevice(gpu));
        OK(cudaMemcpyToSymbol(amount, &gpu, sizeof gpu));
    }
    for (int gpu = 0; gpu < GPUS; gpu++) {
        cudaPointerAttributes about;
        OK(cudaPointerGetAttributes(&about, cells[gpu]));
        NEED(about.device == gpu);
        OK(cudaSetDevice(gpu));
        add<<<1, 1, 0, streams[gpu]>>>(cells[gpu]);
        OK(cudaStreamSynchronize(streams[gpu]));
    }
    NEED(value_on(0) == 100 && value_on(1) == 1 && value_on(2) == 2);
    std::thread([] { add<<<1, 1>>>(cells[0]); OK(cudaDeviceSynchronize()); }).join();
    NEED(value_on(0) == 200);

    void *large;
    size_t before = free_on(0);
    OK(cudaSetDevice(1));
    OK(cudaMalloc(&large, 1 << 20));
    NEED(free_on(0) == before && free_on(1) == before - (1 << 20));
    OK(cudaDeviceReset());
    NEED(free_on(1) >= before && value_on(2) == 2);
}

static void peers()
{
    int allowed, *pinned;
    cudaEvent_t event;
    NEED(cudaSetDevice(GPUS) == cudaErrorInvalidDevice);
    OK(cudaDeviceCanAccessPeer(&allowed, 2, 0));
    NEED(allowed && cudaDeviceEnablePeerAccess(2, 0) == cudaErrorInvalidDevice);
    OK(cudaDeviceEnablePeerAccess(0, 0));
    NEED(cudaDeviceEnablePeerAccess(0, 0) == cudaErrorPeerAccessAlreadyEnabled);
    add<<<1, 1>>>(cells[0]);
    OK(cudaMemcpyPeer(cells[1], 1, cells[0], 0, sizeof(int)));
    NEED(value_on(1) == 100);
    OK(cudaDeviceDisablePeerAccess(0));
    NEED(cudaDeviceDisablePeerAccess(0) == cudaErrorPeerAccessNotEnabled);

    OK(cudaEventCreate(&event));
    NEED(cudaEventRecord(event, streams[0]) == cudaErrorInvalidResourceHandle);
    OK(cudaEventRecord(event, streams[2]));
    OK(cudaStreamWaitEvent(streams[0], event));
    OK(cudaMallocHost(&pinned, sizeof *pinned));
    *pinned = 1;
    OK(cudaSetDevice(1));
    add<<<1, 1>>>(pinned);
    OK(cudaDeviceSynchronize());
    NEED(*pinned == 101);
}

static void waits_for_the_wrong_gpu()
{
    OK(cudaDeviceEnablePeerAccess(0, 0));
    add<<<1, 1>>>(cells[0]);
    OK(cudaSetDevice(0));
    OK(cudaDeviceSynchronize());
    add<<<1, 1>>>(cells[0]); // at: unwaited
}

int main(int, char **argv)
{
    for (int gpu = 0; gpu < GPUS; gpu++) {
        OK(cudaSetDevice(gpu)); // at: too-few
        OK(cudaMalloc(&cells[gpu], sizeof(int)));
        OK(cudaMemset(cells[gpu], 0, sizeof(int)));
        OK(cudaStreamCreate(&streams[gpu]));
        OK(cudaDeviceSynchronize());
    }
    int count, gpu;
    OK(cudaGetDeviceCount(&count));
    OK(cudaGetDevice(&gpu));
    NEED(count == GPUS && gpu == GPUS - 1);
    SCENE("own") each_has_its_own();
    SCENE("peers") peers();
    SCENE("unwaited") waits_for_the_wrong_gpu();
    SCENE("foreign") add<<<1, 1>>>(cells[0]);
    SCENE("stream") add<<<1, 1, 0, streams[0]>>>(cells[2]); // at: stream
    puts("end");
}
