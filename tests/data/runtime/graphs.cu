// Graphs and stream capture. It prints what each call gives, and graphs.out is what an H200 printed.
#include <cstdio>
#include <functional>
#include <thread>

#define SHOW(call) printf("%s: %s\n", #call, cudaGetErrorName(call))
#define QUIET(call) ((call) == cudaSuccess ? 0 : printf("line %d fails\n", __LINE__))

__device__ int symbol;
int *cell, *pinned;

// Each launch appends a digit, so the number tells their order.
__global__ void append(int *number, int digit) { *number = 10 * *number + digit; }

static void CUDART_CB count(void *counter) { ++*(int *)counter; }

static void report(const char *what)
{
    int number = -1;
    QUIET(cudaDeviceSynchronize());
    QUIET(cudaMemcpy(&number, cell, sizeof number, cudaMemcpyDeviceToHost));
    QUIET(cudaMemset(cell, 0, 2 * sizeof number));
    QUIET(cudaDeviceSynchronize());
    printf("%s: %d\n", what, number);
}

static void describe(cudaGraph_t graph)
{
    size_t nodes = 0, roots = 0;
    cudaGraphNode_t list[16];
    QUIET(cudaGraphGetRootNodes(graph, nullptr, &roots));
    QUIET(cudaGraphGetNodes(graph, nullptr, &nodes));
    printf("%zu nodes, %zu roots, types", nodes, roots);
    nodes = 16;
    QUIET(cudaGraphGetNodes(graph, list, &nodes));
    for (size_t i = 0; i < nodes; i++) {
        cudaGraphNodeType type;
        QUIET(cudaGraphNodeGetType(list[i], &type));
        printf(" %d", (int)type);
    }
    puts("");
}

static void run(cudaGraph_t graph, const char *what)
{
    cudaGraphExec_t exec;
    QUIET(cudaGraphInstantiate(&exec, graph, nullptr, nullptr, 0));
    QUIET(cudaGraphLaunch(exec, 0));
    report(what);
    QUIET(cudaGraphExecDestroy(exec));
}

static cudaGraph_t digits(cudaStream_t stream, int first, int last)
{
    cudaGraph_t graph;
    QUIET(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int digit = first; digit <= last; digit++)
        append<<<1, 1, 0, stream>>>(cell, digit);
    QUIET(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static void captured(cudaStream_t stream, cudaStream_t side, cudaEvent_t event)
{
    int calls = 0, pageable = 3;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    QUIET(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    QUIET(cudaMemsetAsync(cell + 1, 0, 4, stream));
    QUIET(cudaMemcpyAsync(cell, pinned, 4, cudaMemcpyHostToDevice, stream));
    append<<<1, 1, 0, stream>>>(cell, 1);
    QUIET(cudaEventRecord(event, stream));
    QUIET(cudaStreamWaitEvent(side, event));
    append<<<1, 1, 0, side>>>(cell, 2);
    QUIET(cudaMemcpyToSymbolAsync(symbol, &pageable, 4, 0, cudaMemcpyHostToDevice, stream));
    QUIET(cudaEventRecord(event, side));
    QUIET(cudaStreamWaitEvent(stream, event));
    QUIET(cudaMemcpyFromSymbolAsync(pinned + 1, symbol, 4, 0, cudaMemcpyDeviceToHost, stream));
    QUIET(cudaLaunchHostFunc(stream, count, &calls));
    QUIET(cudaStreamEndCapture(stream, &graph));
    report("capturing runs nothing");
    describe(graph);
    QUIET(cudaGraphInstantiateWithFlags(&exec, graph, 0));
    QUIET(cudaGraphDestroy(graph));
    QUIET(cudaGraphUpload(exec, stream));
    for (pinned[0] = 8; pinned[0] <= 9; pinned[0]++, pageable++) {
        QUIET(cudaGraphLaunch(exec, stream));
        report("a copy reads when it runs");
        printf("%d calls, symbol %d\n", calls, pinned[1]);
    }
    SHOW(cudaEventQuery(event));
    SHOW(cudaEventSynchronize(event));
    SHOW(cudaStreamWaitEvent(stream, event));
    cudaGetLastError();
    run(digits(cudaStreamPerThread, 4, 6), "the thread's own stream");
    run(digits(stream, 1, 0), "an empty graph");
}

static void updated(cudaStream_t stream)
{
    cudaGraphExec_t exec;
    cudaGraphExecUpdateResultInfo info;
    QUIET(cudaGraphInstantiate(&exec, digits(stream, 1, 2), 0));
    for (int last = 6; last <= 7; last++) {
        SHOW(cudaGraphExecUpdate(exec, digits(stream, 5, last), &info));
        printf("result %d\n", (int)info.result);
        cudaGetLastError();
        QUIET(cudaGraphLaunch(exec, stream));
        report("updated");
    }
}

static void built(cudaStream_t stream)
{
    cudaGraph_t graph, other, clone;
    cudaGraphExec_t exec;
    cudaGraphNode_t late, early, set, empty, child, copy, host, box, none;
    int digit = 2, calls = 0;
    void *arguments[] = {&cell, &digit};
    cudaKernelNodeParams launch = {(void *)append, dim3(1), dim3(1), 0, arguments, nullptr};
    cudaMemsetParams fill = {cell, 0, 300, sizeof(int), 2, 1};
    cudaHostNodeParams call = {count, &calls};
    cudaMemcpy3DParms rows = {};
    rows.srcPtr = make_cudaPitchedPtr(cell + 1, 4, 1, 1);
    rows.dstPtr = make_cudaPitchedPtr(pinned + 1, 4, 1, 1);
    rows.extent = make_cudaExtent(4, 1, 1);
    rows.kind = cudaMemcpyDeviceToHost;
    QUIET(cudaGraphCreate(&graph, 0));
    QUIET(cudaGraphAddKernelNode(&late, graph, nullptr, 0, &launch));
    QUIET(cudaGraphAddMemsetNode(&set, graph, nullptr, 0, &fill));
    digit = 1;
    QUIET(cudaGraphAddKernelNode(&early, graph, &set, 1, &launch));
    QUIET(cudaGraphAddEmptyNode(&empty, graph, &late, 1));
    QUIET(cudaGraphAddChildGraphNode(&child, graph, &empty, 1, digits(stream, 3, 4)));
    QUIET(cudaGraphAddMemcpyNode1D(&copy, graph, &child, 1, pinned, cell, 4, cudaMemcpyDefault));
    QUIET(cudaGraphAddMemcpyNode(&box, graph, &set, 1, &rows));
    QUIET(cudaGraphAddHostNode(&host, graph, &copy, 1, &call));
#if CUDART_VERSION >= 13000
#define ORDER(graph, from, to) cudaGraphAddDependencies(graph, &from, &to, nullptr, 1)
#else
#define ORDER(graph, from, to) cudaGraphAddDependencies(graph, &from, &to, 1)
#endif
    SHOW(ORDER(graph, early, late));
    SHOW(ORDER(graph, early, late));
    cudaGetLastError();
    describe(graph);
    run(graph, "edges give the order");
    printf("%d calls, copied %d and %d\n", calls, pinned[0], pinned[1]);

    QUIET(cudaGraphClone(&clone, graph));
    QUIET(cudaGraphInstantiate(&exec, graph, 0));
    digit = 7;
    QUIET(cudaGraphKernelNodeSetParams(early, &launch));
    digit = 8;
    QUIET(cudaGraphExecKernelNodeSetParams(exec, late, &launch));
    QUIET(cudaGraphLaunch(exec, stream));
    report("the instance's own change");
    run(graph, "the graph's own change");
    run(clone, "the clone has neither");

    QUIET(cudaGraphCreate(&other, 0));
    SHOW(cudaGraphAddEmptyNode(&none, other, &late, 1));
    SHOW(cudaGraphKernelNodeSetParams(empty, &launch));
    SHOW(cudaGraphCreate(&other, 1));
    SHOW(cudaGraphLaunch(nullptr, stream));
    SHOW(cudaGraphInstantiate(&exec, nullptr, 0));
    SHOW(ORDER(graph, late, late));
    SHOW(ORDER(graph, host, set));
    SHOW(cudaGraphInstantiate(&exec, graph, 0));
    SHOW(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
    SHOW(cudaStreamEndCapture(stream, &other));
    cudaGetLastError();
}

// What a call gives during a capture, and then what the capture's end gives.
static void interfere(const char *what, const std::function<cudaError_t(cudaStream_t)> &action)
{
    printf("%s:", what);
    for (int way = 0; way < 4; way++) {
        cudaStream_t stream;
        cudaGraph_t graph;
        cudaStreamCaptureStatus status;
        QUIET(cudaStreamCreateWithFlags(&stream, way ? cudaStreamNonBlocking : cudaStreamDefault));
        QUIET(cudaStreamBeginCapture(stream, (cudaStreamCaptureMode)(way ? way - 1 : 0)));
        append<<<1, 1, 0, stream>>>(cell, 1);
        printf("  %d", (int)action(stream));
        QUIET(cudaStreamIsCapturing(stream, &status));
        cudaGetLastError();
        append<<<1, 1, 0, stream>>>(cell, 1);
        printf("/%d/%d", (int)status, (int)cudaGetLastError());
        printf("/%d", (int)cudaStreamEndCapture(stream, &graph));
        cudaGetLastError();
        QUIET(cudaStreamDestroy(stream));
        QUIET(cudaDeviceSynchronize());
    }
    puts("");
}

#define INTERFERE(...) interfere(#__VA_ARGS__, [&](cudaStream_t own) { return __VA_ARGS__; })

static cudaError_t on_a_thread(const std::function<cudaError_t()> &action)
{
    cudaError_t status;
    std::thread([&] { status = action(); }).join();
    return status;
}

static void interfered(cudaStream_t side, cudaEvent_t event)
{
    void *memory, *spare[4];
    int freed = 0;
    float time;
    cudaGraph_t graph;
    cudaEvent_t plain;
    QUIET(cudaEventCreate(&plain));
    QUIET(cudaEventRecord(plain));
    for (void *&pointer : spare)
        QUIET(cudaMalloc(&pointer, 4));
    QUIET(cudaDeviceSynchronize());
    INTERFERE(cudaSuccess);
    INTERFERE(cudaDeviceSynchronize());
    INTERFERE(on_a_thread(cudaDeviceSynchronize));
    INTERFERE(cudaStreamSynchronize(own));
    INTERFERE(cudaStreamQuery(own));
    INTERFERE(cudaStreamSynchronize(side));
    INTERFERE(cudaStreamSynchronize(0));
    INTERFERE(cudaMalloc(&memory, 4));
    INTERFERE(on_a_thread([&] { return cudaMalloc(&memory, 4); }));
    INTERFERE(cudaMallocHost(&memory, 4));
    INTERFERE(cudaFree(spare[freed++]));
    INTERFERE(cudaFree(nullptr));
    INTERFERE(cudaMemcpy(pinned, cell, 4, cudaMemcpyDeviceToHost));
    INTERFERE(cudaMemset(cell, 0, 4));
    INTERFERE(append<<<1, 1>>>(cell, 0), cudaGetLastError());
    INTERFERE(append<<<1, 1, 0, side>>>(cell, 0), cudaGetLastError());
    INTERFERE(cudaEventRecord(plain));
    INTERFERE(cudaEventSynchronize(plain));
    INTERFERE(cudaStreamWaitEvent(own, plain));
    INTERFERE(cudaEventRecord(event, own), cudaEventSynchronize(event));
    INTERFERE(cudaEventRecord(event, own), cudaEventElapsedTime(&time, plain, event));
    INTERFERE(cudaEventRecord(event, own), cudaStreamWaitEvent(0, event));
    INTERFERE(cudaEventRecord(event, own), cudaStreamWaitEvent(side, event));
    INTERFERE(cudaEventRecord(event, own), cudaStreamWaitEvent(side, event), cudaMemsetAsync(cell, 0, 4, side));
    INTERFERE(cudaEventRecord(event, own), cudaStreamWaitEvent(side, event), cudaStreamEndCapture(side, &graph));
    INTERFERE(cudaStreamBeginCapture(own, cudaStreamCaptureModeGlobal));
    INTERFERE(cudaStreamAddCallback(own, [](cudaStream_t, cudaError_t, void *) {}, nullptr, 0));
    cudaGraphExec_t exec;
    QUIET(cudaStreamBeginCapture(side, cudaStreamCaptureModeGlobal));
    append<<<1, 1, 0, side>>>(cell, 0);
    QUIET(cudaStreamEndCapture(side, &graph));
    QUIET(cudaGraphInstantiate(&exec, graph, 0));
    INTERFERE(cudaGraphLaunch(exec, own));
    INTERFERE(cudaGraphLaunch(exec, side));
    INTERFERE(cudaGraphLaunch(exec, 0));
}

int main()
{
    cudaStream_t stream, side;
    cudaEvent_t event;
    QUIET(cudaMalloc(&cell, 2 * sizeof(int)));
    QUIET(cudaMemset(cell, 0, 2 * sizeof(int)));
    QUIET(cudaMallocHost(&pinned, 2 * sizeof(int)));
    QUIET(cudaStreamCreate(&stream));
    QUIET(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
    QUIET(cudaEventCreate(&event));
    captured(stream, side, event);
    updated(stream);
    built(stream);
    interfered(side, event);
    for (int code : {401, 704, 900, 901, 902, 903, 904, 905, 906, 907, 908, 910})
        printf("%s: %s\n", cudaGetErrorName((cudaError_t)code), cudaGetErrorString((cudaError_t)code));
}
