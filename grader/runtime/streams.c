// Streams and events. All work runs in the order of the calls, which is an order that CUDA allows
// for any streams, so a stream is only a handle to check and waiting for one is waiting for all.
#include "runtime/standin.h"

// Handles are numbered from here, well clear of the default streams' and of a stray small number.
enum { FIRST_STREAM = 0x10000000, FIRST_EVENT = 0x20000000 };

typedef struct {
    bool live, recorded;
    unsigned flags;
    int priority, gpu;
} Handle;

typedef struct {
    uintptr_t first;
    Handle *list;
    size_t count, lowest_free;
} Handles;

static Handles streams = {.first = FIRST_STREAM}, events = {.first = FIRST_EVENT};

// Numbers are used again, since the GPU device keeps an event for each.
static cudaError_t create(Handles *handles, void **made, unsigned flags, int priority)
{
    size_t index = handles->lowest_free;
    while (index < handles->count && handles->list[index].live)
        index++;
    if (!made || index == WIRE_MAX_EVENTS)
        return made ? cudaErrorMemoryAllocation : cudaErrorInvalidValue;
    if (index == handles->count)
        handles->list = standin_grow(handles->list, handles->count++, sizeof(Handle));
    handles->list[index] =
        (Handle){.live = true, .flags = flags, .priority = priority, .gpu = standin_gpu};
    handles->lowest_free = index + 1;
    *made = (void *)(handles->first + index);
    return cudaSuccess;
}

static Handle *find(const Handles *handles, const void *given)
{
    size_t index = (uintptr_t)given - handles->first;
    return index < handles->count && handles->list[index].live ? &handles->list[index] : NULL;
}

static cudaError_t check(const Handles *handles, const void *given)
{
    return find(handles, given) ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

static cudaError_t destroy(Handles *handles, const void *given)
{
    Handle *handle = find(handles, given);
    if (!handle)
        return cudaErrorInvalidResourceHandle;
    handle->live = false;
    if (handle < handles->list + handles->lowest_free)
        handles->lowest_free = handle - handles->list;
    return cudaSuccess;
}

cudaError_t standin_check_stream(cudaStream_t stream)
{
    bool is_default = !stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
    return is_default ? cudaSuccess : check(&streams, stream);
}

static Handle about_stream(cudaStream_t stream)
{
    const Handle *handle = find(&streams, stream);
    return handle ? *handle : (Handle){.gpu = standin_gpu};
}

int standin_stream_gpu(cudaStream_t stream)
{
    return about_stream(stream).gpu;
}

bool standin_stream_blocks(cudaStream_t stream)
{
    return !(about_stream(stream).flags & cudaStreamNonBlocking);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned flags, int priority)
{
    return CALL(flags & ~cudaStreamNonBlocking
                    ? cudaErrorInvalidValue
                    : create(&streams, (void **)pStream, flags, priority));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags)
{
    return cudaStreamCreateWithPriority(pStream, flags, 0);
}

cudaError_t cudaStreamCreate(cudaStream_t *pStream)
{
    return cudaStreamCreateWithPriority(pStream, cudaStreamDefault, 0);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    return CALL(destroy(&streams, stream) ?: (standin_forget_stream(stream), cudaSuccess));
}

cudaError_t cudaStreamGetFlags(cudaStream_t hStream, unsigned *flags)
{
    return CALL(standin_check_stream(hStream) ?: GIVE(flags, about_stream(hStream).flags));
}

cudaError_t cudaStreamGetPriority(cudaStream_t hStream, int *priority)
{
    return CALL(standin_check_stream(hStream) ?: GIVE(priority, about_stream(hStream).priority));
}

cudaError_t cudaStreamGetId(cudaStream_t hStream, unsigned long long *streamId)
{
    return CALL(standin_check_stream(hStream) ?: GIVE(streamId, (uintptr_t)hStream));
}

#if CUDART_VERSION >= 12080
cudaError_t cudaStreamGetDevice(cudaStream_t hStream, int *device)
{
    return CALL(standin_check_stream(hStream) ?: GIVE(device, standin_stream_gpu(hStream)));
}
#endif

// Its attributes are hints to the cache and the scheduler.
cudaError_t cudaStreamSetAttribute(cudaStream_t hStream, cudaStreamAttrID attr UNUSED,
                                   const cudaStreamAttrValue *value UNUSED)
{
    return CALL(standin_check_stream(hStream));
}

cudaError_t cudaDeviceSynchronize(void)
{
    return CALL(standin_check_captures(FORBIDDEN_IN_ANY_MODE, "waiting for the device")
                    ?: standin_synchronize());
}

static cudaError_t synchronize_outside_captures(const char *what)
{
    return standin_check_captures(FORBIDDEN_UNLESS_RELAXED, what) ?: standin_synchronize();
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    const char *what = "waiting for a stream";
    return CALL(standin_use_outside_capture(stream, what) ?: synchronize_outside_captures(what));
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    return cudaStreamSynchronize(stream);
}

static cudaError_t wait_for_event(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    const Handle *handle = find(&events, event);
    if (flags && standin_is_capturing(stream))
        standin_refuse("an external event in a graph");
    return handle ? standin_capture_wait(stream, event, handle->recorded)
                  : cudaErrorInvalidResourceHandle;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    return CALL(standin_check_stream(stream) ?: wait_for_event(stream, event, flags));
}

static cudaError_t call_host(const void *data)
{
    const struct cudaHostNodeParams *call = data;
    cudaError_t status = standin_wait();
    if (!status)
        call->fn(call->userData);
    return status;
}

static Task host_task(const struct cudaHostNodeParams *call)
{
    return (Task){cudaGraphNodeTypeHost, call_host, call, sizeof *call};
}

// Unless it is captured, the function runs outside the lock, since it may wait for another thread.
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void *userData)
{
    bool captured = false;
    cudaError_t status = CALL(
        !fn ? cudaErrorInvalidValue
        : (captured = standin_is_capturing(stream))
            ? standin_submit(stream, host_task(&(struct cudaHostNodeParams){fn, userData}))
            : standin_use_outside_capture(stream, "a host function") ?: standin_wait());
    if (status == cudaSuccess && fn && !captured)
        fn(userData);
    return status;
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                 const cudaGraphNode_t *pDependencies, size_t numDependencies,
                                 const struct cudaHostNodeParams *pNodeParams)
{
    return CALL(pNodeParams && pNodeParams->fn
                    ? standin_add_node(NODE_PLACE, host_task(pNodeParams))
                    : cudaErrorInvalidValue);
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback,
                                  void *userData, unsigned flags)
{
    if (!callback || flags)
        return CALL(cudaErrorInvalidValue);
    cudaError_t status = CALL(standin_use_outside_capture(stream, "a callback") ?: standin_wait());
    if (status == cudaSuccess)
        callback(stream, status, userData);
    return status;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    unsigned known = cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess;
    return CALL(flags & ~known ? cudaErrorInvalidValue : create(&events, (void **)event, flags, 0));
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    return CALL(destroy(&events, event) ?: (standin_forget_event(event), cudaSuccess));
}

static bool is_timed(const Handle *event)
{
    return event && event->recorded && !(event->flags & cudaEventDisableTiming);
}

static cudaError_t record(cudaEvent_t event, cudaStream_t stream, unsigned flags)
{
    Handle *handle = find(&events, event);
    if (!handle || handle->gpu != standin_stream_gpu(stream))
        return cudaErrorInvalidResourceHandle;
    if (flags && standin_is_capturing(stream))
        standin_refuse("an external event in a graph");
    cudaError_t status = standin_capture_record(event, stream);
    if (status)
        return status;
    handle->recorded = !standin_is_capturing(stream);
    WireCall call = {.operation = WIRE_RECORD, .words = {handle - events.list}};
    return is_timed(handle) ? standin_send(call, NULL) : cudaSuccess;
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags)
{
    return CALL(standin_check_stream(stream) ?: record(event, stream, flags));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    return cudaEventRecordWithFlags(event, stream, 0);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    return CALL(check(&events, event) ?: standin_check_event_is_real(event, true)
                    ?: synchronize_outside_captures("waiting for an event"));
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    return cudaEventSynchronize(event);
}

static cudaError_t elapsed(float *milliseconds, const Handle *start, const Handle *stop)
{
    if (!is_timed(start) || !is_timed(stop) || start->gpu != stop->gpu)
        return cudaErrorInvalidResourceHandle;
    WireCall call = {.operation = WIRE_ELAPSED, .words = {start - events.list, stop - events.list}};
    return standin_ask(call, NULL, NULL) ?: GIVE(milliseconds, *(const float *)standin_data());
}

static cudaError_t check_both_real(cudaEvent_t start, cudaEvent_t end)
{
    return standin_check_event_is_real(start, false) ?: standin_check_event_is_real(end, false);
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)
{
    return CALL(check_both_real(start, end)
                    ?: elapsed(ms, find(&events, start), find(&events, end)));
}
