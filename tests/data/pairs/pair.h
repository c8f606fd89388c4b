// Pairs of a fault and its fix. A file of them is one program: `PROGRAM NAME bad` or `NAME good`
// prints OK or WRONG. After a line, "// NAME: SEVERITY KIND "WORDS"" is a finding that the fault must
// get there. gpu.csv has what each did on a GPU, and record.sh makes it. Every loop has a bound.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

struct Pair {
    static inline Pair *first;
    const char *name;
    bool (*bad)(), (*good)();
    Pair *next;
    Pair(const char *name, bool (*bad)(), bool (*good)()) : name(name), bad(bad), good(good), next(first) { first = this; }
};

#define PAIR(name) \
    template <bool FIXED> static bool run_##name(); \
    static Pair pair_##name(#name, run_##name<false>, run_##name<true>); \
    template <bool FIXED> static bool run_##name()

#define TID ((int)threadIdx.x)
#define GID ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define UNTIL(condition) for (int tries = 0; tries < 1 << 22 && !(condition);) tries++

// Takes a GPU some milliseconds, so that other work can overtake it. The CPU device's clock counts
// instructions, so there it is short.
static __device__ void linger(unsigned rounds = 3000)
{
    for (unsigned i = 0; i < rounds; i++) __nanosleep(1000);
}

static __global__ void delay() { linger(); }

template <typename T = int> T *junk(size_t n)
{
    T *array;
    cudaMalloc(&array, n * sizeof(T));
    return array;
}

// Element i is start + step * i.
template <typename T = int> T *ramp(size_t n, int start = 0, int step = 1)
{
    std::vector<T> host(n);
    for (size_t i = 0; i < n; i++) host[i] = (T)(start + step * (int)i);
    T *array = junk<T>(n);
    cudaMemcpy(array, host.data(), n * sizeof(T), cudaMemcpyHostToDevice);
    cudaDeviceSynchronize();
    return array;
}

template <typename T = int> T *zeros(size_t n) { return ramp<T>(n, 0, 0); }

template <typename T> std::vector<T> fetch(const T *array, size_t n)
{
    std::vector<T> host(n);
    cudaDeviceSynchronize();
    cudaMemcpy(host.data(), array, n * sizeof(T), cudaMemcpyDeviceToHost);
    return host;
}

template <typename T> T at(const T *array, size_t i = 0) { return fetch(array + i, 1)[0]; }

template <typename T> bool is_ramp(const T *host, size_t n, int start, int step)
{
    size_t wrong = 0;
    for (size_t i = 0; i < n; i++) wrong += host[i] != (T)(start + step * (int)i);
    return wrong == 0;
}

template <typename T> bool holds_ramp(const T *array, size_t n, int start, int step)
{
    return is_ramp(fetch(array, n).data(), n, start, step);
}

int main(int argc, char **argv)
{
    for (Pair *pair = Pair::first; pair; pair = pair->next) {
        if (argc < 3) {
            puts(pair->name);
        } else if (strcmp(pair->name, argv[1]) == 0) {
            bool right = strcmp(argv[2], "good") == 0 ? pair->good() : pair->bad();
            puts(right && cudaDeviceSynchronize() == cudaSuccess ? "OK" : "WRONG");
        }
    }
}
