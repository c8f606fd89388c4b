// Launches in all their spellings, and what a program can ask about a kernel.
#include "runtime/standin.h"

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, void *stream);
cudaError_t __cudaGetKernel(const void **kernel, const void *function);
cudaError_t __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, cudaStream_t stream);

enum { MAX_PARAMETER_BYTES = 32768, MAX_NESTING = 16 };
enum { WARP = 32, QUARTERS = 4, REGISTER_UNIT = 256 };

typedef struct {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
    bool cooperative;
    uint64_t caller; // of <<< >>>, since the launch itself is made deep in nvcc's stub
} Configuration;

// A stack, since working out one launch's arguments may make another.
static _Thread_local Configuration pushed[MAX_NESTING];
static _Thread_local unsigned pushed_count;
static _Thread_local uint64_t popped_caller;

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream)
{
    standin_enter(__builtin_return_address(0));
    pushed[pushed_count++ % MAX_NESTING] =
        (Configuration){grid, block, shared_bytes, stream, false, standin_caller()};
    return standin_leave(cudaSuccess);
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, void *stream)
{
    if (!pushed_count)
        return QUERY(standin_note(cudaErrorMissingConfiguration, NOTE_LAUNCH_ERROR,
                                  "Write kernel<<<grid, block>>>(...).",
                                  "a kernel was called like an ordinary function"));
    const Configuration *top = &pushed[--pushed_count % MAX_NESTING];
    *grid = top->grid, *block = top->block, *shared_bytes = top->shared_bytes;
    *(cudaStream_t *)stream = top->stream;
    popped_caller = top->caller;
    return cudaSuccess;
}

static cudaError_t pack(const WireKernel *kernel, void **arguments, unsigned char *parameters)
{
    memset(parameters, 0, kernel->parameter_bytes);
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        if (!arguments || !arguments[i])
            return cudaErrorInvalidValue;
        memcpy(parameters + kernel->parameters[i].offset, arguments[i],
               kernel->parameters[i].bytes);
    }
    cudaError_t status = cudaSuccess;
    for (size_t i = 0; !status && i < kernel->parameter_bytes / sizeof(uint64_t); i++)
        status = standin_mirror_translate((uint64_t *)parameters + i);
    return status;
}

static cudaError_t launch(const void *function, void **arguments, Configuration how)
{
    static struct {
        WireShape shape;
        _Alignas(uint64_t) unsigned char parameters[MAX_PARAMETER_BYTES];
    } payload;
    if (how.caller)
        standin_set_caller(how.caller);
    Symbol *symbol;
    cudaError_t status = standin_kernel(function, &symbol);
    if (status == cudaErrorInvalidDeviceFunction)
        return standin_note(status, NOTE_LAUNCH_ERROR, "Pass a __global__ function.",
                            "what is launched is no kernel");
    if (!status && standin_check_stream(how.stream))
        return standin_note(
            cudaErrorInvalidResourceHandle, NOTE_LAUNCH_ERROR,
            "The stream is the fourth value in <<< >>>, and cudaStreamCreate makes it.",
            "the launch names a stream that was never created, or is destroyed");
    if (status || (status = pack(symbol->kernel, arguments, payload.parameters)) ||
        (status = standin_mirrors_to_device()))
        return status;
    payload.shape =
        (WireShape){{how.grid.x, how.grid.y, how.grid.z}, {how.block.x, how.block.y, how.block.z}};
    WireCall call = {.operation = WIRE_LAUNCH,
                     .bytes = sizeof payload.shape + symbol->kernel->parameter_bytes,
                     .words = {symbol->kernel->id, how.shared_bytes, how.cooperative}};
    status = standin_send(call, &payload);
    // What CUDA 13.0 gave on an H100 for every shape that cannot be launched.
    if (status == cudaErrorInvalidConfiguration && CUDART_VERSION >= 13000)
        return cudaErrorInvalidValue;
    return standin_defer(status ?: standin_mirrors_to_host());
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream)
{
    Configuration how = {gridDim, blockDim, sharedMem, stream, false, popped_caller};
    popped_caller = 0;
    return CALL(launch(func, args, how));
}

// CUDA 13's stubs launch by a handle. Ours is the host function itself.
cudaError_t __cudaGetKernel(const void **kernel, const void *function)
{
    *kernel = function;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, cudaStream_t stream)
{
    return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t cudaLaunchCooperativeKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                                        size_t sharedMem, cudaStream_t stream)
{
    return CALL(launch(func, args, (Configuration){gridDim, blockDim, sharedMem, stream, true, 0}));
}

// Other attributes are hints, or allow an overlap that running in order never makes.
static Configuration configuration_of(const cudaLaunchConfig_t *config)
{
    Configuration how = {
        config->gridDim, config->blockDim, config->dynamicSmemBytes, config->stream, false, 0};
    for (unsigned i = 0; i < config->numAttrs; i++) {
        const cudaLaunchAttributeValue *value = &config->attrs[i].val;
        if (config->attrs[i].id == cudaLaunchAttributeCooperative)
            how.cooperative = value->cooperative;
        if (config->attrs[i].id == cudaLaunchAttributeClusterDimension &&
            value->clusterDim.x * value->clusterDim.y * value->clusterDim.z > 1)
            standin_refuse("a launch in clusters");
    }
    return how;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args)
{
    return CALL(config ? launch(func, args, configuration_of(config)) : cudaErrorInvalidValue);
}

static struct cudaFuncAttributes attributes_of(const WireKernel *kernel)
{
    const int32_t *device = standin_device()->attributes;
    return (struct cudaFuncAttributes){
        .sharedSizeBytes = kernel->shared_bytes,
        .constSizeBytes = kernel->constant_bytes,
        .localSizeBytes = kernel->local_bytes,
        .maxThreadsPerBlock = (int)kernel->max_threads,
        .numRegs = (int)kernel->registers,
        .ptxVersion = (int)kernel->arch,
        .binaryVersion = 10 * device[cudaDevAttrComputeCapabilityMajor] +
                         device[cudaDevAttrComputeCapabilityMinor],
        .maxDynamicSharedSizeBytes = (int)kernel->max_dynamic_shared_bytes,
        .preferredShmemCarveout = cudaSharedmemCarveoutDefault};
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func)
{
    Symbol *symbol;
    return CALL(standin_kernel(func, &symbol) ?: GIVE(attr, attributes_of(symbol->kernel)));
}

static cudaError_t set_attribute(WireKernel *kernel, enum cudaFuncAttribute attribute, int value)
{
    if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout)
        return value >= -1 && value <= 100 ? cudaSuccess : cudaErrorInvalidValue;
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize)
        standin_refuse("cudaFuncSetAttribute for clusters");
    if (value < 0)
        return cudaErrorInvalidValue;
    if ((uint32_t)value == kernel->max_dynamic_shared_bytes)
        return cudaSuccess;
    WireCall call = {.operation = WIRE_ALLOW_SHARED, .words = {kernel->id, value}};
    cudaError_t status = standin_ask(call, NULL, NULL);
    if (!status)
        kernel->max_dynamic_shared_bytes = value;
    return status;
}

cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr, int value)
{
    Symbol *symbol;
    return CALL(standin_kernel(func, &symbol) ?: set_attribute(symbol->kernel, attr, value));
}

cudaError_t cudaFuncSetCacheConfig(const void *func, enum cudaFuncCache cacheConfig UNUSED)
{
    Symbol *symbol;
    return CALL(standin_kernel(func, &symbol));
}

cudaError_t cudaFuncSetSharedMemConfig(const void *func, enum cudaSharedMemConfig config UNUSED)
{
    Symbol *symbol;
    return CALL(standin_kernel(func, &symbol));
}

static size_t round_up(size_t value, size_t unit)
{
    return (value + unit - 1) / unit * unit;
}

// Lowers `blocks` to as many as `supply` serves.
static void limit_by(size_t *blocks, size_t supply, size_t demand)
{
    if (demand && supply / demand < *blocks)
        *blocks = supply / demand;
}

// A warp's registers come in units of 256, from one of a multiprocessor's four quarters.
static int resident_blocks(const WireKernel *kernel, size_t threads, size_t dynamic_bytes)
{
    const int32_t *device = standin_device()->attributes;
    if (threads > kernel->max_threads || dynamic_bytes > kernel->max_dynamic_shared_bytes)
        return 0;
    size_t warps = round_up(threads, WARP) / WARP;
    size_t warps_in_quarter = device[cudaDevAttrMaxRegistersPerMultiprocessor] / QUARTERS /
                              round_up((kernel->registers ?: 1) * WARP, REGISTER_UNIT);
    size_t shared_bytes =
        kernel->shared_bytes + dynamic_bytes + device[cudaDevAttrReservedSharedMemoryPerBlock];
    size_t shared_unit = device[cudaDevAttrComputeCapabilityMajor] < 8 ? 256 : 128;
    size_t blocks = device[cudaDevAttrMaxBlocksPerMultiprocessor];
    limit_by(&blocks, device[cudaDevAttrMaxThreadsPerMultiProcessor], warps * WARP);
    limit_by(&blocks, QUARTERS * warps_in_quarter, warps);
    limit_by(&blocks, device[cudaDevAttrMaxSharedMemoryPerMultiprocessor],
             round_up(shared_bytes, shared_unit));
    return (int)blocks;
}

static cudaError_t occupancy(int *blocks, const void *function, int threads, size_t dynamic_bytes)
{
    Symbol *symbol;
    if (threads <= 0)
        return cudaErrorInvalidValue;
    return standin_kernel(function, &symbol)
               ?: GIVE(blocks, resident_blocks(symbol->kernel, threads, dynamic_bytes));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, const void *func,
                                                          int blockSize, size_t dynamicSMemSize)
{
    return CALL(occupancy(numBlocks, func, blockSize, dynamicSMemSize));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *numBlocks, const void *func,
                                                                   int blockSize,
                                                                   size_t dynamicSMemSize,
                                                                   unsigned flags UNUSED)
{
    return CALL(occupancy(numBlocks, func, blockSize, dynamicSMemSize));
}
