// Seeded kernels of strided loads, stores and barriers, beside a host model that follows each word.
// The argument is the seed. It prints "race" if the model finds one, and else "sound" or "wrong", by
// whether the kernel gave the model's results.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

enum { STEPS = 8, PASSES = 2, BLOCKS = 5, THREADS = 128, ALL = BLOCKS * THREADS, WORDS = 8192 };
enum Kind { NOTHING, LOAD, LOAD_PAIR, LOAD_BYTE, STORE, STORE_PAIR, SYNC };

// The threads from `low` up to `high`, in steps of `every`, take part. Only the last block is
// shifted, so a race that comes of it comes once the device has learned its routes.
struct Step {
    int kind, start, stride, block_stride, twist, low, high, every, last_shift;
};

struct Plan {
    Step steps[STEPS];
};

// In the kind's own elements.
__host__ __device__ int element(const Step &step, int block, int thread, bool *takes_part)
{
    *takes_part = thread >= step.low && thread < step.high && (thread & (step.every - 1)) == 0;
    return step.start + (thread ^ step.twist) * step.stride + block * step.block_stride + (block == BLOCKS - 1) * step.last_shift;
}

// No two stores write the same value, so every race is an error.
__host__ __device__ unsigned value_of(int pass, int step, int id) { return (pass * STEPS + step) << 16 | id | 1u << 30; }

// In a tiled kernel the first half only stores, the second half only loads, and a barrier ends each.
template <bool SHARED, bool TILED> __global__ void follow(Plan plan, unsigned *array, unsigned *sums, int passes)
{
    __shared__ __align__(8) unsigned tile[WORDS];
    unsigned *words = SHARED ? tile : array, sum = 0;
    int id = blockIdx.x * THREADS + threadIdx.x;
    if (SHARED) {
        for (int i = threadIdx.x; i < WORDS; i += THREADS) tile[i] = i;
        __syncthreads();
    }
#pragma unroll 1
    for (int pass = 0; pass < passes; pass++) {
#pragma unroll
        for (int i = 0; i < STEPS; i++) {
            const Step step = plan.steps[i];
            bool takes_part, loads = !TILED || i >= STEPS / 2, stores = !TILED || i < STEPS / 2;
            int at = element(step, blockIdx.x, threadIdx.x, &takes_part);
            unsigned value = value_of(pass, i, id);
            if (loads && takes_part && step.kind == LOAD) sum = 31 * sum + words[at];
            if (loads && takes_part && step.kind == LOAD_BYTE) sum = 31 * sum + ((uint8_t *)words)[at];
            if (loads && takes_part && step.kind == LOAD_PAIR) sum = 31 * sum + ((uint64_t *)words)[at] % 1000003;
            if (stores && takes_part && step.kind == STORE) words[at] = value;
            if (stores && takes_part && step.kind == STORE_PAIR) ((uint64_t *)words)[at] = value * 0x100000001ull;
            if (TILED ? i % (STEPS / 2) == STEPS / 2 - 1 : step.kind == SYNC) __syncthreads();
        }
    }
    sums[id] = sum;
}

struct Touch {
    int id, barriers;
    bool writes;
};

struct Model {
    bool races = false, leaves = false;
    std::vector<unsigned> sums = std::vector<unsigned>(ALL);

    Model(const Plan &plan, bool shared, bool tiled)
    {
        std::vector<std::vector<Touch>> touches;
        std::vector<unsigned> words;
        for (int block = 0; block < BLOCKS; block++) {
            if (shared || block == 0) {
                touches.assign(WORDS, {});
                words.clear();
                for (unsigned i = 0; i < WORDS; i++) words.push_back(i);
            }
            for (int turn = 0, barriers = 0; turn < PASSES * STEPS && !races; turn++) {
                const Step &step = plan.steps[turn % STEPS];
                for (int thread = 0; thread < THREADS && step.kind != NOTHING && step.kind != SYNC; thread++)
                    access(step, turn, {block * THREADS + thread, barriers, step.kind >= STORE}, words, touches);
                barriers += tiled ? turn % (STEPS / 2) == STEPS / 2 - 1 : step.kind == SYNC;
            }
        }
    }

    void access(const Step &step, int turn, Touch touch, std::vector<unsigned> &words, std::vector<std::vector<Touch>> &touches)
    {
        bool takes_part, pair = step.kind == LOAD_PAIR || step.kind == STORE_PAIR;
        int at = element(step, touch.id / THREADS, touch.id % THREADS, &takes_part);
        int word = pair ? 2 * at : step.kind == LOAD_BYTE ? at / 4 : at;
        leaves |= takes_part && (at < 0 || word >= WORDS);
        if (!takes_part || leaves) return;
        unsigned &sum = sums[touch.id];
        if (step.kind == LOAD) sum = 31 * sum + words[word];
        if (step.kind == LOAD_BYTE) sum = 31 * sum + (words[word] >> 8 * (at % 4) & 0xff);
        if (step.kind == LOAD_PAIR) sum = 31 * sum + ((uint64_t)words[word + 1] << 32 | words[word]) % 1000003;
        for (int i = word; i <= word + pair; i++) {
            for (const Touch &other : touches[i])
                races |= (other.writes || touch.writes) && other.id != touch.id &&
                         (other.id / THREADS != touch.id / THREADS || other.barriers == touch.barriers);
            touches[i].push_back(touch);
            if (touch.writes) words[i] = value_of(turn / STEPS, turn % STEPS, touch.id);
        }
    }
};

static std::mt19937 random_bits;

static int one_of(std::initializer_list<int> choices) { return choices.begin()[random_bits() % choices.size()]; }

// A tidy step is one that the device has shortcuts for.
static Step random_step(bool shared, bool tiled, bool tidy, int index)
{
    Step step = {LOAD, one_of({0, 0, 128, 256, 384}), 1, shared ? 0 : 768, 0, 0, THREADS, 1, 0};
    step.kind = !tiled ? one_of({LOAD, LOAD, STORE, STORE, SYNC}) : index < STEPS / 2 ? STORE : LOAD;
    if (tidy && (!shared || one_of({0, 1})))
        return step;
    step.stride = one_of({1, 1, 1, 0, 0, 2, 4, -1});
    step.twist = one_of({0, 0, 0, 0, 1, 5, 32});
    step.high = one_of({128, 128, 128, 100, 64, 16, 1});
    if (tidy)
        return step;
    if (step.kind != SYNC)
        step.kind = step.kind == LOAD ? one_of({LOAD, LOAD_PAIR, LOAD_BYTE}) : one_of({STORE, STORE, STORE_PAIR});
    step.start += one_of({0, 0, 1, 16, 32, 127});
    step.block_stride = shared ? one_of({0, 0, 0, 32, -32}) : one_of({768, 768, 768, 384, 128, 0});
    step.low = one_of({0, 0, 0, 8, 32, 96});
    step.every = one_of({1, 1, 1, 2, 32});
    return step;
}

int main(int, char **argv)
{
    random_bits.seed(atoi(argv[1]));
    bool shared = one_of({0, 1}), tiled = one_of({0, 0, 0, 1}), tidy = one_of({0, 1, 1});
    bool racy = one_of({0, 1, 1}), late = one_of({0, 1, 1, 1});
    Plan plan = {};
    for (int attempt = 0; attempt < 200; attempt++) {
        Plan changed = plan;
        bool spoiling = attempt >= 2 * STEPS;
        int index = spoiling ? random_bits() % STEPS : attempt % STEPS;
        if (spoiling && late)
            changed.steps[index].last_shift = one_of({1, 32, 64, 127, 256, -32, -128, -768, -769});
        else
            changed.steps[index] = random_step(shared, tiled, tidy, index);
        Model model(changed, shared, tiled);
        if (!model.leaves && model.races == (spoiling && racy))
            plan = changed;
        if (spoiling && !model.leaves && model.races == racy)
            break;
    }

    Model model(plan, shared, tiled);
    std::vector<unsigned> host(WORDS);
    for (unsigned i = 0; i < WORDS; i++) host[i] = i;
    unsigned *array, *sums;
    cudaMalloc(&array, WORDS * sizeof *array);
    cudaMalloc(&sums, ALL * sizeof *sums);
    cudaMemcpy(array, host.data(), WORDS * sizeof *array, cudaMemcpyHostToDevice);
    auto kernel = shared ? (tiled ? follow<true, true> : follow<true, false>) : (tiled ? follow<false, true> : follow<false, false>);
    kernel<<<BLOCKS, THREADS>>>(plan, array, sums, PASSES);
    host.resize(ALL);
    cudaMemcpy(host.data(), sums, ALL * sizeof *sums, cudaMemcpyDeviceToHost);
    puts(model.races ? "race" : host == model.sums ? "sound" : "wrong");
}
