// Times four references, each beside its vendor library and a device copy. Every output is checked,
// on the GPU, against the plain formula. A library whose header is missing is left out.
#include "warpgrade.h"

#include <cmath>
#include <cub/device/device_scan.cuh>

#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>
#define HAVE_CUBLAS
#endif
#if __has_include(<nppi_filtering_functions.h>)
#include <nppi_filtering_functions.h>
#define HAVE_NPP
#endif

void scan(const int *in, int *out, int n, void *scratch);
void transpose(const float *in, float *out, int rows, int cols);
void matvec(const double *a, const double *x, double *y, int rows, int cols);
void stencil(const float *in, float *out, int width, int height);

constexpr int BLOCKS = 2048, THREADS = 256;

template <class T> T *allocate(size_t count)
{
    T *values;
    WG_CHECK(cudaMalloc(&values, count * sizeof(T)));
    return values;
}

template <class T> __global__ void fill_kernel(T *values, size_t count, double min, double max)
{
    for (size_t i = blockIdx.x * THREADS + threadIdx.x; i < count; i += BLOCKS * THREADS) {
        uint64_t bits = (i + count) * 0x9e3779b97f4a7c15;
        bits = (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9;
        values[i] = (T)(min + (max - min) * (bits >> 11) * 0x1p-53);
    }
}

template <class T> void fill(T *values, size_t count, double min, double max)
{
    fill_kernel<<<BLOCKS, THREADS>>>(values, count, min, max);
}

__device__ bool any_wrong;

template <class Check> __global__ void check_kernel(size_t count, Check is_right)
{
    for (size_t i = blockIdx.x * THREADS + threadIdx.x; i < count; i += BLOCKS * THREADS)
        if (!is_right(i))
            any_wrong = true;
}

// The median time of `work`, which writes `count` values to `out`. Ends the run unless is_right(i)
// then holds for each of them.
template <class T, class Work, class Check>
double time_checked(const char *name, T *out, size_t count, Work work, Check is_right)
{
    WG_CHECK(cudaMemset(out, 0xff, count * sizeof(T)));
    WgBenchOptions options = {};
    options.noise = 0.001;
    options.seconds = 0.1;
    WgBench bench = wg_bench(name, work, options);
    check_kernel<<<BLOCKS, THREADS>>>(count, is_right);
    WG_CHECK(cudaGetLastError());
    bool wrong;
    WG_CHECK(cudaMemcpyFromSymbol(&wrong, any_wrong, sizeof wrong));
    if (bench.error || wrong) {
        fprintf(stderr, "%s: %s\n", name, bench.error ? bench.error : "wrong output");
        exit(EXIT_FAILURE);
    }
    if (bench.disturbance[0])
        printf("%s was disturbed: %s\n", name, bench.disturbance);
    return bench.steady.median;
}

// Room for the largest size, which every exercise uses in turn.
struct Memory {
    void *in, *out, *scratch;
};

struct Times {
    double reference, peer = NAN;
};

#ifdef HAVE_CUBLAS
static cublasHandle_t blas()
{
    static cublasHandle_t handle;
    if (!handle)
        cublasCreate(&handle);
    return handle;
}
#endif

Times time_scan(Memory memory, int rows, int cols)
{
    int n = rows * cols, *in = (int *)memory.in, *out = (int *)memory.out;
    fill(in, n, -7, 7);
    auto is_right = [=] __device__(size_t i) { return out[i] == (i ? out[i - 1] + in[i - 1] : 0); };
    size_t bytes = n * sizeof(int);
    auto ours = [&] { scan(in, out, n, memory.scratch); };
    auto cub = [&] { WG_CHECK(cub::DeviceScan::ExclusiveSum(memory.scratch, bytes, in, out, n)); };
    return {time_checked("scan", out, n, ours, is_right),
            time_checked("CUB", out, n, cub, is_right)};
}

Times time_transpose(Memory memory, int rows, int cols)
{
    float *in = (float *)memory.in, *out = (float *)memory.out;
    size_t count = (size_t)rows * cols;
    fill(in, count, -100, 100);
    auto is_right = [=] __device__(size_t i) { return out[i] == in[i % rows * cols + i / rows]; };
    auto ours = [&] { transpose(in, out, rows, cols); };
    Times times = {time_checked("transpose", out, count, ours, is_right)};
#ifdef HAVE_CUBLAS
    float one = 1, zero = 0;
    auto geam = [&] {
        cublasSgeam(blas(), CUBLAS_OP_T, CUBLAS_OP_N, rows, cols, &one, in, cols, &zero, out, rows,
                    out, rows);
    };
    times.peer = time_checked("cublasSgeam", out, count, geam, is_right);
#endif
    return times;
}

Times time_matvec(Memory memory, int rows, int cols)
{
    double *a = (double *)memory.in, *x = (double *)memory.scratch, *y = (double *)memory.out;
    fill(a, (size_t)rows * cols, -1, 1);
    fill(x, cols, -1, 1);
    auto is_right = [=] __device__(size_t row) {
        double sum = 0;
        for (int col = 0; col < cols; col++)
            sum += a[row * cols + col] * x[col];
        return fabs(y[row] - sum) <= 1e-13 * cols;
    };
    auto ours = [&] { matvec(a, x, y, rows, cols); };
    Times times = {time_checked("matvec", y, rows, ours, is_right)};
#ifdef HAVE_CUBLAS
    double one = 1, zero = 0;
    auto gemv = [&] {
        cublasDgemv(blas(), CUBLAS_OP_T, cols, rows, &one, a, cols, x, 1, &zero, y, 1);
    };
    times.peer = time_checked("cublasDgemv", y, rows, gemv, is_right);
#endif
    return times;
}

// The blur with weights (side, 1 - 2 side, side) both ways, and the edge pixels repeated outward.
__device__ float blurred(const float *in, int x, int y, int width, int height, float side)
{
    float sum = 0;
    for (int dy = -1; dy <= 1; dy++) {
        const float *row = in + (size_t)min(max(y + dy, 0), height - 1) * width;
        float across =
            side * (row[max(x - 1, 0)] + row[min(x + 1, width - 1)]) + (1 - 2 * side) * row[x];
        sum += (dy ? side : 1 - 2 * side) * across;
    }
    return sum;
}

#ifdef HAVE_NPP
static NppStreamContext npp_context()
{
    cudaDeviceProp gpu;
    WG_CHECK(cudaGetDeviceProperties(&gpu, 0));
    NppStreamContext context = {};
    context.nMultiProcessorCount = gpu.multiProcessorCount;
    context.nMaxThreadsPerMultiProcessor = gpu.maxThreadsPerMultiProcessor;
    context.nMaxThreadsPerBlock = gpu.maxThreadsPerBlock;
    context.nSharedMemPerBlock = gpu.sharedMemPerBlock;
    context.nCudaDevAttrComputeCapabilityMajor = gpu.major;
    context.nCudaDevAttrComputeCapabilityMinor = gpu.minor;
    return context;
}
#endif

Times time_stencil(Memory memory, int height, int width)
{
    float *in = (float *)memory.in, *out = (float *)memory.out;
    size_t count = (size_t)width * height;
    fill(in, count, 0, 255);
    auto is_right = [=] __device__(size_t i) {
        int x = i % width, y = i / width;
        bool inner = x > 0 && y > 0 && x < width - 1 && y < height - 1;
        return fabsf(out[i] - (inner ? blurred(in, x, y, width, height, 0.25f) : 0)) <= 1e-3f;
    };
    auto ours = [&] { stencil(in, out, width, height); };
    Times times = {time_checked("stencil", out, count, ours, is_right)};
#ifdef HAVE_NPP
    // NPP does the same work with other weights: those of a Gaussian of width 1.
    float side = expf(-0.5f) / (1 + 2 * expf(-0.5f));
    auto is_gaussian = [=] __device__(size_t i) {
        return fabsf(out[i] - blurred(in, i % width, i / width, width, height, side)) <= 0.1f;
    };
    NppStreamContext context = npp_context();
    int pitch = width * sizeof(float);
    auto gauss = [&] {
        nppiFilterGaussBorder_32f_C1R_Ctx(in, pitch, {width, height}, {0, 0}, out, pitch,
                                          {width, height}, NPP_MASK_SIZE_3_X_3,
                                          NPP_BORDER_REPLICATE, context);
    };
    times.peer = time_checked("NPP", out, count, gauss, is_gaussian);
#endif
    return times;
}

// Reading and writing four bytes an element is as much traffic as each exercise must have.
double time_copy(Memory memory, int rows, int cols)
{
    float *in = (float *)memory.in, *out = (float *)memory.out;
    size_t count = (size_t)rows * cols;
    fill(in, count, -100, 100);
    auto is_right = [=] __device__(size_t i) { return out[i] == in[i]; };
    auto copy = [&] {
        WG_CHECK(cudaMemcpyAsync(out, in, count * sizeof *in, cudaMemcpyDeviceToDevice));
    };
    return time_checked("copy", out, count, copy, is_right);
}

static void print_row(const char *name, const char *peer, Times times, double copy)
{
    printf("  %-10s %7.1f us  %5.1f%% of copy speed   %-12s", name, times.reference,
           100 * copy / times.reference, peer);
    if (std::isnan(times.peer))
        puts("not installed");
    else
        printf("%7.1f us  %.3f times as fast\n", times.peer, times.peer / times.reference);
}

int main()
{
    cudaDeviceProp gpu;
    WG_CHECK(cudaGetDeviceProperties(&gpu, 0));
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts(gpu.name);
    size_t most = 16384 * 16384;
    Memory memory = {allocate<double>(most), allocate<float>(most), allocate<int>(most + 16384)};
    const int sizes[][2] = {{8192, 8192}, {8191, 8193}, {16384, 16384}};
    for (auto [rows, cols] : sizes) {
        double copy = time_copy(memory, rows, cols);
        printf("%d x %d: a copy takes %.1f us\n", rows, cols, copy);
        print_row("scan", "CUB", time_scan(memory, rows, cols), copy);
        print_row("transpose", "cublasSgeam", time_transpose(memory, rows, cols), copy);
        print_row("matvec", "cublasDgemv", time_matvec(memory, rows, cols), copy);
        print_row("stencil", "NPP Gauss", time_stencil(memory, rows, cols), copy);
    }
}
