// Uses of the CUDA runtime, one scene for each first argument, so that all share one compile.
// A scene checks its own results. "// at: SCENE" marks the line that its finding must name.
#include <cooperative_groups.h>
#include <nvtx3/nvToolsExt.h>

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#define NEED(condition) \
    ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(70)))
#define OK(call) NEED((call) == cudaSuccess)

__constant__ int offsets[4];
__device__ int counter = 5;
__managed__ int tally[2] = {7, 8};

__global__ void add(int *values, int n, int amount)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        values[i] += amount; // at: fault
}

struct Wide {
    char tag;
    double factor;
    short terms[3];
};

template <class T> __global__ void mixed(char small, Wide wide, T *out)
{
    *out = small + wide.tag + wide.factor * wide.terms[2];
}

__global__ void use_symbols()
{
    counter += offsets[3];
    tally[1] += tally[0];
}

__global__ void greet()
{
    printf("device %d\n", threadIdx.x);
}

__global__ void insist(int n)
{
    assert(n > 0); // at: assert
}

__global__ void last_of_dynamic(int *out, int count)
{
    extern __shared__ int room[];
    room[count - 1] = count;
    __syncthreads();
    *out = ((volatile int *)room)[count - 1];
}

__global__ void mirror_blocks(int *values, int *out)
{
    values[blockIdx.x] = blockIdx.x;
    cooperative_groups::this_grid().sync();
    out[blockIdx.x] = values[gridDim.x - 1 - blockIdx.x];
}

// Static constructors may call CUDA.
static int *early = [] {
    int *values = nullptr;
    cudaMalloc(&values, 64 * sizeof(int));
    cudaMemset(values, 0, 64 * sizeof(int));
    return values;
}();

template <class T> static T fetch(const T *device)
{
    T value{};
    OK(cudaMemcpy(&value, device, sizeof value, cudaMemcpyDefault));
    return value;
}

static void copies()
{
    const int n = 700001; // several pieces, and a ragged last one
    std::vector<int> host(n), back(n);
    for (int i = 0; i < n; i++)
        host[i] = 3 * i;
    int *a, *b;
    OK(cudaMalloc(&a, n * sizeof *a));
    OK(cudaMallocAsync(&b, n * sizeof *b, 0));
    OK(cudaMemcpy(a, host.data(), n * sizeof *a, cudaMemcpyHostToDevice));
    OK(cudaMemcpy(b, a, n * sizeof *a, cudaMemcpyDeviceToDevice));
    OK(cudaMemcpy(back.data(), b, n * sizeof *a, cudaMemcpyDeviceToHost));
    NEED(back == host);
    OK(cudaMemsetAsync(b + 1, 1, sizeof *b));
    NEED(fetch(b + 1) == 0x01010101 && fetch(b + 2) == 6);
    OK(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
    OK(cudaFree(a));
    OK(cudaFreeAsync(b, 0));
    OK(cudaFree(nullptr));
}

static void pitched()
{
    int host[2][3][5], back[2][2][2], *rows;
    for (int i = 0; i < 30; i++)
        (&host[0][0][0])[i] = i;
    size_t pitch;
    OK(cudaMallocPitch(&rows, &pitch, sizeof host[0][0], 3));
    NEED(pitch == 512);
    OK(cudaMemcpy2D(rows, pitch, host, 20, 20, 3, cudaMemcpyHostToDevice));
    OK(cudaMemset2D(rows + 4, pitch, 0, 4, 3));
    NEED(fetch(rows + 256 + 3) == 13 && fetch(rows + 256 + 4) == 0);

    cudaMemcpy3DParms in = {}, out = {};
    in.extent = make_cudaExtent(20, 3, 2);
    OK(cudaMalloc3D(&in.dstPtr, in.extent));
    in.srcPtr = make_cudaPitchedPtr(host, 20, 20, 3);
    in.kind = cudaMemcpyHostToDevice;
    OK(cudaMemcpy3D(&in));
    out.srcPtr = in.dstPtr;
    out.srcPos = make_cudaPos(8, 1, 0);
    out.dstPtr = make_cudaPitchedPtr(back, 8, 8, 2);
    out.extent = make_cudaExtent(8, 2, 2);
    out.kind = cudaMemcpyDeviceToHost;
    OK(cudaMemcpy3D(&out));
    NEED(back[0][0][0] == 7 && back[1][1][1] == 28);
}

static cudaMemoryType type_of(const void *pointer)
{
    cudaPointerAttributes about;
    OK(cudaPointerGetAttributes(&about, pointer));
    return about.type;
}

static void pinned()
{
    int *host, *mapped, *managed, local;
    OK(cudaHostAlloc(&host, 2 * sizeof *host, cudaHostAllocMapped));
    OK(cudaHostGetDevicePointer(&mapped, host, 0));
    OK(cudaMallocManaged(&managed, 2 * sizeof *managed));
    host[0] = 1, host[1] = 2;
    add<<<1, 32>>>(mapped, 2, 10);
    OK(cudaMemcpyAsync(early, host, 8, cudaMemcpyHostToDevice));
    OK(cudaMemcpyAsync(managed, early, 8, cudaMemcpyDefault));
    add<<<1, 32>>>(managed, 2, 100);
    OK(cudaDeviceSynchronize());
    NEED(host[1] == 12 && managed[1] == 112 && fetch(managed) == 111);
    NEED(type_of(host + 1) == cudaMemoryTypeHost && type_of(managed) == cudaMemoryTypeManaged);
    NEED(type_of(early) == cudaMemoryTypeDevice && type_of(&local) == cudaMemoryTypeUnregistered);
    OK(cudaFreeHost(host));
    OK(cudaFree(managed));
}

static void registered()
{
    std::vector<int> host(10, 1);
    int *mapped;
    NEED(cudaHostRegister(host.data(), size_t(-40), 0) == cudaErrorInvalidValue);
    NEED(cudaGetLastError() == cudaErrorInvalidValue);
    OK(cudaHostRegister(host.data(), 40, cudaHostRegisterMapped));
    NEED(cudaHostRegister(&host[1], 4, 0) == cudaErrorHostMemoryAlreadyRegistered);
    OK(cudaHostGetDevicePointer(&mapped, &host[2], 0));
    add<<<1, 32>>>(mapped, 8, 10);
    add<<<1, 32>>>(host.data(), 3, 100);
    OK(cudaDeviceSynchronize());
    NEED(host[1] == 101 && host[2] == 111 && host[9] == 11 && fetch(mapped) == 111);
    OK(cudaHostUnregister(host.data()));
    NEED(cudaHostUnregister(host.data()) == cudaErrorHostMemoryNotRegistered);
}

static void symbols()
{
    int value = 30, *address;
    size_t bytes;
    OK(cudaMemcpyToSymbol(offsets, &value, sizeof value, 3 * sizeof value));
    NEED(tally[0] == 7);
    tally[0] = 10;
    use_symbols<<<1, 1>>>();
    add<<<1, 32>>>(tally, 2, 100);
    OK(cudaMemcpyFromSymbol(&value, counter, sizeof value));
    OK(cudaGetSymbolAddress((void **)&address, counter));
    OK(cudaGetSymbolSize(&bytes, offsets));
    NEED(value == 35 && fetch(address) == 35 && bytes == 16 && tally[1] == 118);
}

static void streams()
{
    cudaStream_t one, two;
    cudaEvent_t start, stop, untimed;
    OK(cudaStreamCreate(&one));
    OK(cudaStreamCreateWithFlags(&two, cudaStreamNonBlocking));
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&stop));
    OK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
    nvtxRangePushA("work");
    OK(cudaEventRecord(start, one));
    add<<<1, 32, 0, one>>>(early, 1, 1);
    OK(cudaEventRecord(untimed, one));
    OK(cudaStreamWaitEvent(two, untimed));
    add<<<1, 32, 0, two>>>(early, 1, 2);
    nvtxRangePop();
    float time = 0;
    NEED(cudaEventElapsedTime(&time, start, stop) == cudaErrorInvalidResourceHandle);
    NEED(cudaEventElapsedTime(&time, start, untimed) == cudaErrorInvalidResourceHandle);
    OK(cudaEventRecord(stop, two));
    int called = 0;
    OK(cudaLaunchHostFunc(two, [](void *flag) { ++*(int *)flag; }, &called));
    OK(cudaStreamSynchronize(two));
    OK(cudaEventQuery(stop));
    OK(cudaEventElapsedTime(&time, start, stop));
    NEED(time > 0 && called == 1 && fetch(early) == 3);
    OK(cudaStreamDestroy(one));
    NEED(cudaStreamQuery(one) == cudaErrorInvalidResourceHandle);
}

static void launches()
{
    double *result;
    OK(cudaMalloc(&result, sizeof *result));
    mixed<<<1, 1>>>(1, Wide{2, 0.5, {0, 0, 9}}, result);
    NEED(fetch(result) == 7.5);

    int n = 1, amount = 4, *out = early + 32;
    void *arguments[] = {&early, &n, &amount};
    OK(cudaLaunchKernel((void *)add, 1, 32, arguments, 0, 0));
    cudaLaunchConfig_t config = {};
    config.gridDim = 1, config.blockDim = 32;
    OK(cudaLaunchKernelEx(&config, add, early, 1, 5));
    for (int i = 0; i < 20000; i++) // more than the queue holds
        add<<<1, 1>>>(early, 1, 1);
    NEED(fetch(early) == 20009);

    void *pair[] = {&early, &out};
    OK(cudaLaunchCooperativeKernel((void *)mirror_blocks, 8, 1, pair, 0, 0));
    NEED(fetch(out) == 7 && fetch(out + 7) == 0);
    OK(cudaFuncSetAttribute(last_of_dynamic, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
    last_of_dynamic<<<1, 1, 60000>>>(out, 15000);
    NEED(fetch(out) == 15000);
}

static void properties()
{
    cudaDeviceProp about;
    cudaFuncAttributes kernel;
    int count, value, grid, block, few;
    size_t before, after, total;
    OK(cudaGetDeviceCount(&count));
    OK(cudaGetDeviceProperties(&about, 0));
    OK(cudaDeviceGetAttribute(&value, cudaDevAttrMultiProcessorCount, 0));
    NEED(count == 1 && about.warpSize == 32 && about.major == 7 && about.minor == 5);
    NEED(value == about.multiProcessorCount && about.maxThreadsDim[2] == 64 && *about.name);
    OK(cudaFuncGetAttributes(&kernel, add));
    NEED(kernel.numRegs > 0 && kernel.ptxVersion == 75 && kernel.maxThreadsPerBlock == 1024);
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, add, 256, 0));
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&few, add, 256, 48000));
    NEED(value * 256 == about.maxThreadsPerMultiProcessor && few > 0 && few < value);
    OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, add));
    NEED(block == 1024 && grid >= about.multiProcessorCount);
    void *memory;
    OK(cudaMemGetInfo(&before, &total));
    OK(cudaMalloc(&memory, 1 << 20));
    OK(cudaMemGetInfo(&after, &total));
    NEED(before - after >= 1 << 20 && total == about.totalGlobalMem);
    OK(cudaDeviceReset());
    OK(cudaMemGetInfo(&after, &total));
    NEED(after >= before);
}

static void last_error()
{
    void *memory;
    NEED(cudaMalloc(&memory, 1ULL << 50) == cudaErrorMemoryAllocation);
    OK(cudaDeviceSynchronize());
    std::thread([] { OK(cudaGetLastError()); }).join();
    NEED(cudaPeekAtLastError() == cudaErrorMemoryAllocation);
    NEED(cudaGetLastError() == cudaErrorMemoryAllocation);
    OK(cudaGetLastError());
    NEED(cudaSetDevice(99) == cudaErrorInvalidDevice);
    NEED(!strcmp(cudaGetErrorString(cudaGetLastError()), "invalid device ordinal"));
    NEED(!strcmp(cudaGetErrorName(cudaErrorIllegalAddress), "cudaErrorIllegalAddress"));
}

static void threads()
{
    std::vector<std::thread> all;
    for (int i = 0; i < 4; i++)
        all.emplace_back([i] {
            for (int round = 1; round <= 100; round++) {
                add<<<1, 1>>>(early + i, 1, i);
                NEED(fetch(early + i) == round * i);
            }
        });
    for (std::thread &thread : all)
        thread.join();
}

static void fault()
{
    int host = 0;
    add<<<1, 1>>>(&host, 1, 1);
    OK(cudaGetLastError()); // the launch itself was sound
    NEED(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
    NEED(cudaGetLastError() == cudaErrorIllegalAddress);
    NEED(cudaMalloc(&early, 4) == cudaErrorIllegalAddress);
    puts("sticky");
}

static void mistakes(const char *scene)
{
#define SCENE(name) if (!strcmp(scene, name))
    int host[64] = {0}, *managed;
    SCENE("read-device") host[0] = early[3]; // at: read-device
    SCENE("memcpy-device") memcpy(host, early, strlen(scene) + 80); // at: memcpy-device
    SCENE("free-device") free(early); // at: free-device
    SCENE("freed-managed") {
        cudaMallocManaged(&managed, 4);
        cudaFree(managed);
        *managed = 1; // at: freed-managed
    }
    SCENE("null") *(volatile int *)nullptr = 1; // at: null
    SCENE("swapped") NEED(cudaMemcpy(host, early, 4, cudaMemcpyHostToDevice) == cudaErrorInvalidValue); // at: swapped
    SCENE("misnamed") OK(cudaMemcpy(early, early + 1, 4, cudaMemcpyHostToDevice)); // at: misnamed
    SCENE("too-long") NEED(cudaMemcpy(early + 1, host, 256, cudaMemcpyHostToDevice) == cudaErrorInvalidValue); // at: too-long
    SCENE("unset-end") { // in the last piece of a long copy
        std::vector<int> back(700001);
        int *values;
        OK(cudaMalloc(&values, back.size() * sizeof *values));
        add<<<1, 1>>>(values + back.size() - 1, 1, 1);
        OK(cudaMemcpy(back.data(), values, back.size() * sizeof *values, cudaMemcpyDeviceToHost));
    }
    SCENE("negative") NEED(cudaMemcpy(early, host, size_t(-4), cudaMemcpyHostToDevice) == cudaErrorInvalidValue); // at: negative
    alignas(4096) static int page[1024];
    SCENE("negative-page") NEED(cudaMemcpy(early, page, size_t(-4), cudaMemcpyHostToDevice) == cudaErrorInvalidValue); // at: negative-page
    SCENE("variable") cudaMemcpy(&counter, host, 4, cudaMemcpyHostToDevice); // at: variable
    SCENE("no-symbol") NEED(cudaMemcpyToSymbol("offsets", host, 4) == cudaErrorInvalidSymbol); // at: no-symbol
    SCENE("past-symbol") NEED(cudaMemcpyToSymbol(offsets, host, 20) == cudaErrorInvalidValue); // at: past-symbol
    SCENE("big-block") {
        add<<<1, 2048>>>(early, 1, 1); // at: big-block
        NEED(cudaGetLastError() ==
             (CUDART_VERSION >= 13000 ? cudaErrorInvalidValue : cudaErrorInvalidConfiguration));
        OK(cudaDeviceSynchronize());
    }
    SCENE("big-template") mixed<<<0, 1>>>(1, Wide{}, early); // at: big-template
    SCENE("no-stream") add<<<1, 1, 0, (cudaStream_t)host>>>(early, 1, 1); // at: no-stream
    SCENE("assert") {
        insist<<<1, 1>>>(0);
        NEED(cudaDeviceSynchronize() == cudaErrorAssert);
    }
    SCENE("unflushed") greet<<<1, 1>>>();
    SCENE("array") {
        cudaArray_t array;
        cudaChannelFormatDesc format = {};
        puts("before");
        cudaMallocArray(&array, &format, 4); // at: array
        puts("after");
    }
}

int main(int argc, char **argv)
{
    const char *scene = argv[1];
    SCENE("copies") copies();
    SCENE("pitched") pitched();
    SCENE("pinned") pinned();
    SCENE("registered") registered();
    SCENE("symbols") symbols();
    SCENE("streams") streams();
    SCENE("launches") launches();
    SCENE("properties") properties();
    SCENE("last-error") last_error();
    SCENE("threads") threads();
    SCENE("fault") fault();
    SCENE("prints") {
        greet<<<1, 2>>>();
        puts("host");
        cudaDeviceSynchronize();
        puts("done");
    }
    SCENE("files") { // copies a line from stdin and one from a file to another file
        char first[99], second[99];
        FILE *in = fopen(argv[2], "r"), *out = fopen(argv[3], "w");
        NEED(in && out && fgets(first, 99, stdin) && fgets(second, 99, in));
        fprintf(out, "%s%s", first, second);
        return 42;
    }
    mistakes(scene);
    puts("end");
}
