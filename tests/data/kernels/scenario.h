// A file of scenarios is one program, so that nvcc runs once. Its argument names the one to run.
// "// NAME: SEVERITY KIND" after a line is a finding that scenario NAME must get there. It must get
// no others, apart from bank conflicts and uncoalesced accesses, and must print nothing.
#include <cstdio>
#include <cstdlib>
#include <cstring>

struct Scenario {
    static inline Scenario *first;
    const char *name;
    void (*run)();
    Scenario *next;
    Scenario(const char *name, void (*run)()) : name(name), run(run), next(first) { first = this; }
};

#define SCENARIO(name) \
    static void run_##name(); \
    static Scenario scenario_##name(#name, run_##name); \
    static void run_##name()

#define CHECK(condition) ((condition) ? 0 : printf("line %d: %s\n", __LINE__, #condition))

template <typename T = int> T *junk(int n)
{
    T *array;
    cudaMalloc(&array, n * sizeof(T));
    return array;
}

// Element i is start + step * i.
template <typename T = int> T *ramp(int n, int start = 0, int step = 1)
{
    T *host = (T *)malloc(n * sizeof(T)), *array = junk<T>(n);
    for (int i = 0; i < n; i++) host[i] = (T)(start + step * i);
    cudaMemcpy(array, host, n * sizeof(T), cudaMemcpyHostToDevice);
    free(host);
    return array;
}

template <typename T = int> T *zeros(int n) { return ramp<T>(n, 0, 0); }

template <typename T> T at(const T *array, int i = 0)
{
    T value{};
    cudaMemcpy(&value, array + i, sizeof value, cudaMemcpyDeviceToHost);
    return value;
}

#define TID ((int)threadIdx.x)
#define GID ((int)(blockIdx.x * blockDim.x + threadIdx.x))

int main(int argc, char **argv)
{
    for (Scenario *scenario = Scenario::first; scenario && argc > 1; scenario = scenario->next)
        if (strcmp(scenario->name, argv[1]) == 0)
            return scenario->run(), cudaDeviceSynchronize(), 0;
    return puts("no such scenario");
}
