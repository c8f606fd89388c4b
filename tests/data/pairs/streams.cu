// Missing waits: between streams, in graphs, and on the host.
#include "pair.h"

constexpr int N = 1 << 14, BYTES = N * sizeof(int);

__global__ void produce(int *data, int start)
{
    if (TID == 0) linger(blockIdx.x < 2 ? 3000 : 0);
    __syncthreads();
    data[GID] = start + GID;
}

__global__ void consume(const int *data, int *out) { out[GID] = 2 * data[GID]; }

#define ON(stream) N / 256, 256, 0, stream

// A kernel's first launch loads its code, and that waits for all other work.
static cudaStream_t new_stream(unsigned flags = cudaStreamDefault)
{
    cudaFuncAttributes loaded;
    cudaFuncGetAttributes(&loaded, produce), cudaFuncGetAttributes(&loaded, consume), cudaFuncGetAttributes(&loaded, delay);
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, flags);
    return stream;
}

static cudaEvent_t new_event()
{
    cudaEvent_t event;
    cudaEventCreate(&event);
    return event;
}

static int *pinned(int start, int step)
{
    int *host;
    cudaMallocHost(&host, BYTES);
    for (int i = 0; i < N; i++) host[i] = start + step * i;
    return host;
}

PAIR(two_streams)
{
    int *data = zeros(N), *out = junk(N);
    cudaStream_t a = new_stream(), b = FIXED ? a : new_stream();
    produce<<<ON(a)>>>(data, 1);
    consume<<<ON(b)>>>(data, out); // two_streams: error race "Different streams"
    return holds_ramp(out, N, 2, 2);
}

PAIR(event_too_early)
{
    int *data = zeros(N), *out = junk(N);
    cudaStream_t a = new_stream(), b = new_stream();
    cudaEvent_t done = new_event();
    if (!FIXED) cudaEventRecord(done, a);
    produce<<<ON(a)>>>(data, 1);
    if (FIXED) cudaEventRecord(done, a);
    cudaStreamWaitEvent(b, done);
    consume<<<ON(b)>>>(data, out); // event_too_early: error race "Record the event after"
    return holds_ramp(out, N, 2, 2);
}

PAIR(wait_before_record)
{
    int *data = zeros(N), *out = junk(N);
    cudaStream_t a = new_stream(), b = new_stream();
    cudaEvent_t done = new_event();
    if (!FIXED) cudaStreamWaitEvent(b, done);
    produce<<<ON(a)>>>(data, 1);
    cudaEventRecord(done, a);
    if (FIXED) cudaStreamWaitEvent(b, done);
    consume<<<ON(b)>>>(data, out); // wait_before_record: error race "cudaStreamWaitEvent after that"
    return holds_ramp(out, N, 2, 2);
}

PAIR(default_then_non_blocking)
{
    int *data = zeros(N), *out = junk(N);
    cudaStream_t stream = new_stream(FIXED ? cudaStreamDefault : cudaStreamNonBlocking);
    produce<<<ON(0)>>>(data, 1);
    consume<<<ON(stream)>>>(data, out); // default_then_non_blocking: error race "cudaStreamNonBlocking"
    return holds_ramp(out, N, 2, 2);
}

PAIR(memcpy_after_non_blocking)
{
    int *data = zeros(N);
    std::vector<int> host(N);
    cudaStream_t stream = new_stream(cudaStreamNonBlocking);
    produce<<<ON(stream)>>>(data, 1);
    if (FIXED) cudaStreamSynchronize(stream);
    cudaMemcpy(host.data(), data, BYTES, cudaMemcpyDeviceToHost); // memcpy_after_non_blocking: error race "cudaStreamNonBlocking"
    return is_ramp(host.data(), N, 1, 1);
}

PAIR(memset_before_non_blocking)
{
    int *data = ramp(N), *out = junk(N);
    cudaStream_t stream = new_stream(cudaStreamNonBlocking);
    delay<<<1, 1>>>();
    cudaMemsetAsync(out, 0, BYTES, FIXED ? stream : 0);
    consume<<<ON(stream)>>>(data, out); // memset_before_non_blocking: error race "a cudaMemset may still be writing"
    return holds_ramp(out, N, 0, 2);
}

PAIR(upload_in_another_stream)
{
    int *data = zeros(N), *out = junk(N), *host = pinned(1, 1);
    cudaStream_t a = new_stream(), b = FIXED ? a : new_stream();
    delay<<<1, 1, 0, a>>>();
    cudaMemcpyAsync(data, host, BYTES, cudaMemcpyHostToDevice, a);
    consume<<<ON(b)>>>(data, out); // upload_in_another_stream: error race "a copy may still be writing"
    return holds_ramp(out, N, 2, 2);
}

PAIR(one_buffer_for_two_streams)
{
    int *data = junk(2 * N), *out = junk(2 * N), *host[] = {pinned(0, 1), pinned(N, 1)};
    cudaStream_t streams[] = {new_stream(), new_stream()};
    for (int i = 0; i < 2; i++) {
        int *chunk = data + (FIXED ? i * N : 0);
        cudaMemcpyAsync(chunk, host[i], BYTES, cudaMemcpyHostToDevice, streams[i]); // one_buffer_for_two_streams: error race "missing wait"
        delay<<<1, 1, 0, streams[i]>>>();
        consume<<<ON(streams[i])>>>(chunk, out + i * N);
    }
    return holds_ramp(out, 2 * N, 0, 2);
}

__global__ void late_every_other(int *data, int first, int shift)
{
    linger(blockIdx.x == 0 && TID == 0 ? 3000 : 0);
    data[2 * GID + first] = 2 * GID + shift;
}
PAIR(interleaved_elements)
{
    int *data = zeros(2 * N);
    cudaStream_t a = new_stream(), b = new_stream();
    late_every_other<<<ON(a)>>>(data, 0, 0);
    late_every_other<<<ON(b)>>>(data, FIXED, 1); // interleaved_elements: error race "missing wait"
    return holds_ramp(data, 2 * N, 0, 1);
}

PAIR(graph_without_edge)
{
    int *data = zeros(N), *out = junk(N), start = 1;
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cudaGraphNode_t first, second;
    void *producing[] = {&data, &start}, *consuming[] = {&data, &out};
    cudaKernelNodeParams producer = {(void *)produce, N / 256, 256, 0, producing}, consumer = {(void *)consume, N / 256, 256, 0, consuming};
    cudaGraphCreate(&graph, 0);
    cudaGraphAddKernelNode(&first, graph, nullptr, 0, &producer);
    cudaGraphAddKernelNode(&second, graph, &first, FIXED, &consumer); // graph_without_edge: error race "graph's nodes"
    cudaGraphInstantiate(&instance, graph, 0);
    cudaGraphLaunch(instance, new_stream());
    return holds_ramp(out, N, 2, 2);
}

PAIR(capture_forks_too_early)
{
    int *data = zeros(N), *out = junk(N);
    cudaStream_t a = new_stream(), b = new_stream();
    cudaEvent_t fork = new_event(), join = new_event();
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal);
    if (!FIXED) cudaEventRecord(fork, a);
    produce<<<ON(a)>>>(data, 1);
    if (FIXED) cudaEventRecord(fork, a);
    cudaStreamWaitEvent(b, fork);
    consume<<<ON(b)>>>(data, out); // capture_forks_too_early: error race "graph's nodes"
    cudaEventRecord(join, b);
    cudaStreamWaitEvent(a, join);
    cudaStreamEndCapture(a, &graph);
    cudaGraphInstantiate(&instance, graph, 0);
    cudaGraphLaunch(instance, a);
    return holds_ramp(out, N, 2, 2);
}

PAIR(pinned_read_early)
{
    int *data = junk(N), *host = pinned(0, 0);
    cudaStream_t stream = new_stream();
    produce<<<ON(stream)>>>(data, 1);
    cudaMemcpyAsync(host, data, BYTES, cudaMemcpyDeviceToHost, stream);
    if (FIXED) cudaStreamSynchronize(stream);
    return host[5] == 6; // pinned_read_early: error race "the host reads"
}

PAIR(wrong_stream_synchronized)
{
    int *data = junk(N), *host = pinned(0, 0);
    cudaStream_t a = new_stream(), b = new_stream();
    produce<<<ON(a)>>>(data, 1);
    cudaMemcpyAsync(host, data, BYTES, cudaMemcpyDeviceToHost, a);
    cudaStreamSynchronize(FIXED ? a : b);
    return host[N - 1] == N; // wrong_stream_synchronized: error race "the host reads"
}

PAIR(query_for_wait)
{
    int *data = junk(N), *host = pinned(0, 0);
    cudaStream_t stream = new_stream();
    produce<<<ON(stream)>>>(data, 1);
    cudaMemcpyAsync(host, data, BYTES, cudaMemcpyDeviceToHost, stream);
    for (int tries = 0; cudaStreamQuery(stream) == cudaErrorNotReady && FIXED && tries < 1 << 28;) tries++;
    return host[0] == 1; // query_for_wait: error race "the host reads"
}

PAIR(mapped_read_early)
{
    int *host = pinned(0, 0);
    produce<<<ON(0)>>>(host, 1);
    if (FIXED) cudaDeviceSynchronize();
    return host[7] == 8; // mapped_read_early: error race "the kernel produce may still be writing"
}

PAIR(buffer_rewritten_early)
{
    int *data = junk(N), *host = pinned(1, 1);
    cudaStream_t stream = new_stream();
    cudaEvent_t copied = new_event();
    delay<<<1, 1, 0, stream>>>();
    cudaMemcpyAsync(data, host, BYTES, cudaMemcpyHostToDevice, stream);
    cudaEventRecord(copied, stream);
    int sum = host[3]; // both only read it
    if (FIXED) cudaEventSynchronize(copied);
    memset(host, 0, BYTES); // buffer_rewritten_early: error race "a copy may still be reading"
    return holds_ramp(data, N, 1, 1) && sum == 4;
}

PAIR(registered_read_early)
{
    int *data = junk(N), *host = (int *)calloc(N, sizeof(int));
    cudaHostRegister(host, BYTES, 0);
    cudaStream_t stream = new_stream();
    produce<<<ON(stream)>>>(data, 1);
    cudaMemcpyAsync(host, data, BYTES, cudaMemcpyDeviceToHost, stream);
    if (FIXED) cudaStreamSynchronize(stream);
    return host[N / 2] == N / 2 + 1; // registered_read_early: error race "the host reads"
}

// The file gets the first half, whose last page the second half shares.
PAIR(file_written_early)
{
    constexpr int HALF = N / 2 + 100;
    int *data = junk(N), *host = pinned(0, 0);
    std::vector<int> back(HALF);
    cudaStream_t stream = new_stream();
    FILE *file = tmpfile();
    produce<<<ON(stream)>>>(data, 1);
    cudaMemcpyAsync(host, data, HALF * sizeof(int), cudaMemcpyDeviceToHost, stream);
    if (FIXED) cudaStreamSynchronize(stream);
    cudaMemcpyAsync(host + HALF, data + HALF, (N - HALF) * sizeof(int), cudaMemcpyDeviceToHost, stream);
    fwrite(host, sizeof(int), HALF, file); // file_written_early: error race "the host reads"
    rewind(file);
    return fread(back.data(), sizeof(int), HALF, file) == HALF && is_ramp(back.data(), HALF, 1, 1);
}
