// Streams and the host: honest overlap, and the missing waits that tests/data/pairs cannot show.
#include "scenario.h"

#include <thread>
#include <unistd.h>
#include <vector>

__global__ void fill(int *data, int value) { data[GID] = value; }
__global__ void add(int *data, int stride) { data[GID * stride] += 1; }
__global__ void count(int *total) { atomicAdd(total, 1); }

static cudaStream_t stream(unsigned flags = cudaStreamDefault)
{
    cudaStream_t made;
    cudaStreamCreateWithFlags(&made, flags);
    return made;
}

static int *host_memory(int n, bool managed)
{
    int *memory;
    managed ? cudaMallocManaged(&memory, n * sizeof(int)) : cudaMallocHost(&memory, n * sizeof(int));
    return (int *)memset(memory, 0, n * sizeof(int));
}

SCENARIO(managed_read)
{
    int *data = host_memory(64, true);
    fill<<<1, 64>>>(data, 1);
    CHECK(data[9] == 1); // managed_read: error race
}

SCENARIO(managed_atomic_total)
{
    int *total = host_memory(1, true);
    count<<<4, 64>>>(total);
    CHECK(*total == 256); // managed_atomic_total: error race
}

__managed__ int answer;
__global__ void give_answer() { answer = 42; }
SCENARIO(managed_variable)
{
    give_answer<<<1, 1>>>();
    CHECK(answer == 42); // managed_variable: error race
}
SCENARIO(managed_variable_waited) { give_answer<<<1, 1>>>(); give_answer<<<1, 1>>>(); cudaDeviceSynchronize(); CHECK(answer == 42); }

SCENARIO(host_uses_the_other_half)
{
    int *data = host_memory(128, true);
    add<<<1, 64>>>(data, 2);
    for (int i = 1; i < 128; i += 2) data[i] += 5;
    cudaDeviceSynchronize();
    CHECK(data[2] == 1 && data[3] == 5);
}

SCENARIO(blocking_calls_wait)
{
    int *data = host_memory(64, true), *other = zeros(64), word;
    fill<<<1, 64, 0, stream()>>>(data, 1);
    cudaMemcpy(&word, other, sizeof word, cudaMemcpyDeviceToHost);
    CHECK(data[0] == 1);
    fill<<<1, 64, 0, stream(cudaStreamNonBlocking)>>>(data, 2);
    cudaFree(other);
    CHECK(data[0] == 2);
    fill<<<1, 64>>>(data, 3);
    cudaMemcpy(junk(1), &word, sizeof word, cudaMemcpyHostToDevice);
    CHECK(data[0] == 3);
}

SCENARIO(chunks_overlap)
{
    enum { CHUNK = 96, CHUNKS = 70 };
    int *host = host_memory(CHUNK * CHUNKS, false), *device = junk(CHUNK * CHUNKS);
    std::vector<cudaStream_t> streams;
    for (int i = 0, at = 0; i < CHUNKS; i++, at += CHUNK) {
        streams.push_back(stream(cudaStreamNonBlocking));
        for (int k = 0; k < CHUNK; k++) host[at + k] = i;
        cudaMemcpyAsync(device + at, host + at, CHUNK * sizeof(int), cudaMemcpyHostToDevice, streams[i]);
        add<<<1, CHUNK, 0, streams[i]>>>(device + at, 1);
        cudaMemcpyAsync(host + at, device + at, CHUNK * sizeof(int), cudaMemcpyDeviceToHost, streams[i]);
    }
    for (int i = 0; i < CHUNKS; i++) cudaStreamSynchronize(streams[i]), CHECK(host[i * CHUNK + 1] == i + 1);
}

SCENARIO(default_stream_orders_others)
{
    int *data = junk(64);
    fill<<<1, 64, 0, stream()>>>(data, 1);
    cudaMemsetAsync(junk(1), 0, 4);
    add<<<1, 64, 0, stream()>>>(data, 1);
    add<<<1, 64>>>(data, 1);
    add<<<1, 64, 0, cudaStreamPerThread>>>(data, 1);
    CHECK(at(data) == 4);
}

SCENARIO(per_thread_streams)
{
    int *data = zeros(64);
    std::thread([=] { add<<<1, 64, 0, cudaStreamPerThread>>>(data, 1); }).join();
    add<<<1, 64, 0, cudaStreamPerThread>>>(data, 1); // per_thread_streams: error race
}

SCENARIO(atomics_in_two_streams) { int *total = zeros(1); count<<<1, 64, 0, stream()>>>(total); count<<<1, 64, 0, stream()>>>(total); CHECK(at(total) == 128); }

SCENARIO(same_values)
{
    int *data = junk(64);
    for (int i = 0; i < 2; i++) fill<<<1, 64, 0, stream()>>>(data, 1); // same_values: warning race
}

SCENARIO(same_upload)
{
    int *data = junk(64), *host = host_memory(64, false);
    for (int i = 0; i < 2; i++) cudaMemcpyAsync(data, host, 256, cudaMemcpyHostToDevice, stream()); // same_upload: warning race
}

SCENARIO(staged_copy)
{
    int *data = zeros(64);
    add<<<1, 64, 0, stream(cudaStreamNonBlocking)>>>(data, 1); // staged_copy: warning race
}

SCENARIO(freed_in_another_stream)
{
    int *data;
    cudaStream_t own = stream();
    cudaMallocAsync(&data, 256, own);
    fill<<<1, 64, 0, own>>>(data, 1);
    cudaFreeAsync(data, stream()); // freed_in_another_stream: error race
}

SCENARIO(callback_reads)
{
    int *data = host_memory(64, false);
    cudaStream_t own = stream();
    fill<<<1, 64, 0, own>>>(data, 1);
    cudaLaunchHostFunc(own, [](void *seen) { CHECK(*(int *)seen == 1); }, data);
}

__global__ void announce(int *data, volatile int *ready) { *data = 6, __threadfence_system(), *ready = 1; }
SCENARIO(host_polls)
{
    volatile int *words = host_memory(2, false);
    announce<<<1, 1>>>((int *)words, words + 1);
    for (int tries = 0; !words[1] && tries < 1 << 30;) tries++;
    CHECK(words[0] == 6);
}

SCENARIO(reads_into_the_free_half)
{
    int *host = host_memory(64, false), ends[2];
    cudaMemcpyAsync(junk(32), host, 128, cudaMemcpyHostToDevice, stream());
    CHECK(pipe(ends) == 0 && write(ends[1], "four", 4) == 4 && read(ends[0], host + 32, 4) == 4);
}

SCENARIO(heap_is_ordinary)
{
    std::vector<std::vector<int>> many(20000, std::vector<int>(3, 1));
    char *text = (char *)calloc(5, 1), *line = nullptr;
    size_t room = 0;
    text = (char *)realloc(strcpy(text, "abc\n"), 100000);
    FILE *file = fmemopen(text, 4, "r");
    CHECK(getline(&line, &room, file) == 4 && many[19999][2] == 1);
    fclose(file), free(line), free(text), free(aligned_alloc(64, 64));
}

SCENARIO(heap_read_too_far)
{
    volatile int *values = new int[100]();
    CHECK(values[100] == 0); // heap_read_too_far: warning out-of-bounds
}

__global__ void count_with_host(int *total) { atomicAdd_system(total, 1); }
SCENARIO(system_atomics) { int *total = host_memory(1, true); count_with_host<<<1, 64>>>(total); __sync_fetch_and_add(total, 1); }
