#include "estimate/sample.h"

#include <math.h>

enum {
    FEWEST_BLOCKS = 4,
    MOST_BLOCKS = 48,
    REGISTER_STEP = 8,
    RESERVED_SHARED_BYTES = 1024, // by each block
    L1_BEYOND_SHARED = 28 * 1024, // what L1 keeps when shared memory has all that it may
    REGISTERS_NOT_FOR_LOADS = 11,
    QUEUED_WAVES = 8, // of blocks that have ended while their atomics still wait in L2
};

static uint32_t warps_in(const Launch *launch)
{
    return (launch->block[0] * launch->block[1] * launch->block[2] + LANES - 1) / LANES;
}

static double shared_bytes_of(const KernelInfo *kernel, const Launch *launch)
{
    return (double)(kernel->shared_bytes + launch->shared_bytes + RESERVED_SHARED_BYTES);
}

static Occupancy occupancy_of(const GpuProfile *gpu, const KernelInfo *kernel, const Launch *launch)
{
    double threads = warps_in(launch) * LANES;
    double registers = ceil((double)kernel->registers / REGISTER_STEP) * REGISTER_STEP;
    double room[] = {[FULL_OF_THREADS] = floor(gpu->threads / threads),
                     [FULL_OF_BLOCKS] = gpu->blocks,
                     [FULL_OF_REGISTERS] = floor(gpu->registers / registers / threads),
                     [FULL_OF_SHARED] = floor(gpu->shared_bytes / shared_bytes_of(kernel, launch))};
    Fullness why = FULL_OF_THREADS;
    for (Fullness other = FULL_OF_BLOCKS; other <= FULL_OF_SHARED; other++)
        why = room[other] < room[why] ? other : why;
    return (Occupancy){(uint32_t)CLAMP(room[why], 1, MAX_BLOCK_THREADS), why};
}

// Which blocks run, and what has come of them so far.
typedef struct {
    const Launch *launch;
    uint64_t blocks, together; // all, and those whose atomics may be waiting at one time
    bool in_order;             // blocks wait for earlier ones, or are so few that all may run
    unsigned count, inner_count;
    Tally ends, inner; // sums: the first and last blocks stand only for themselves

    // Where two blocks aimed their atomics, and how many units of L2 those of one block reach.
    uint64_t numbers[2], lowest_atomics[2];
    double atomic_time, hottest;
} Choice;

// After the first and the last, blocks are spread evenly over the grid by steps that never repeat.
// One is a neighbour in time of the one before, to show how far apart their atomics fall.
static uint64_t next_block(const Choice *choice)
{
    static const double STEPS[] = {0.7548776662, 0.5698402910, 0.4142135624};
    if (choice->in_order || choice->count == 0)
        return choice->count;
    if (choice->count == 1)
        return choice->blocks - 1;
    if (choice->count == 3 && choice->atomic_time > 0)
        return (choice->numbers[0] + choice->together / 2) % choice->blocks;
    uint64_t number = 0;
    for (int axis = 2; axis >= 0; axis--) {
        uint32_t size = choice->launch->grid[axis];
        number = number * size + (uint64_t)(fmod(choice->count * STEPS[axis] + 0.1, 1) * size);
    }
    return number;
}

static Tally mean_block(const Choice *choice)
{
    Tally mean = {0};
    double ends = choice->count - choice->inner_count, blocks = (double)choice->blocks;
    tally_add(&mean, &choice->ends, choice->inner_count ? 1 / blocks : 1 / ends);
    if (choice->inner_count)
        tally_add(&mean, &choice->inner, (blocks - ends) / blocks / choice->inner_count);
    return mean;
}

static void note_block(Choice *choice, uint64_t number, const Follower *follower,
                       const Tally *tally)
{
    bool inner = number > 0 && number < choice->blocks - 1;
    tally_add(inner ? &choice->inner : &choice->ends, tally, 1);
    if (inner && choice->inner_count < 2) {
        choice->numbers[choice->inner_count] = number;
        choice->lowest_atomics[choice->inner_count] = follower->lowest_atomic;
    }
    choice->atomic_time += follower->atomic_time;
    choice->hottest += follower->hottest;
    choice->inner_count += inner;
    choice->count++;
}

// How many of L2's units share the atomics that are waiting at one time.
static double atomic_units(const Choice *choice)
{
    double units = choice->hottest > 0 ? choice->atomic_time / choice->hottest : 1;
    double blocks = fabs((double)choice->numbers[1] - (double)choice->numbers[0]);
    double apart = fabs((double)choice->lowest_atomics[1] - (double)choice->lowest_atomics[0]);
    return choice->inner_count < 2 ? units
                                   : MAX(units, apart / MAX(blocks, 1) * (double)choice->together);
}

// Neighbouring blocks share bytes through L2, so a launch moves each byte of an array at most once.
static Footprint footprint_of(const Choice *choice, const Tally *mean, const Array *array,
                              int index)
{
    double bytes = (double)array->allocation->bytes, blocks = (double)choice->blocks;
    return (Footprint){array->allocation, MIN(mean->read[index] * blocks, bytes),
                       MIN(mean->written[index] * blocks, bytes)};
}

static void revise_miss_shares(const Sampler *sampler, const Choice *choice, Follower *follower)
{
    Tally mean = mean_block(choice);
    for (int i = 0; i < follower->array_count; i++) {
        Array *array = &follower->arrays[i];
        double missing = footprint_of(choice, &mean, array, i).read -
                         l2_held_bytes(sampler->l2, array->allocation);
        if (mean.read[i] > 0)
            array->miss_share = MAX(missing, 0) / (mean.read[i] * (double)choice->blocks);
    }
}

static const char *explain_stop(Stop stop, bool spent)
{
    return stop == STOP_ENDLESS && spent ? "one block runs for too long to be sampled"
           : stop == STOP_ENDLESS        ? "blocks wait for blocks that are not in the sample"
                                         : "a kernel faults when only a sample of its blocks runs";
}

static void run_blocks(const Sampler *sampler, Follower *follower, Choice *choice, Sample *sample,
                       uint64_t enough, uint64_t most)
{
    while (choice->count < MIN(choice->blocks, MOST_BLOCKS) &&
           follower->work < (choice->count < FEWEST_BLOCKS ? 3 * enough : enough)) {
        Tracer tracer = follower_start(follower);
        Job job = {.launch = choice->launch,
                   .program = (KernelCode *)follower->sites->code,
                   .budget = 2 * most,
                   .tracer = &tracer,
                   .traced_block = next_block(choice)};
        uint64_t executed = 0;
        Stop stop = machine_run(sampler->machine, &job, &executed);
        if (stop || follower->refusal) {
            sample->refusal = follower->refusal ?: explain_stop(stop, follower->work > most);
            sample->refused_site = follower->refusal ? follower->refused_site : UINT32_MAX;
            return;
        }
        Tally tally = follower_finish(follower);
        note_block(choice, job.traced_block, follower, &tally);
        revise_miss_shares(sampler, choice, follower);
        // The first block was followed as if all its loads came from DRAM.
        double doubt = choice->count == 1 ? sampler->gpu->l2 / sampler->gpu->dram_slowest : 1;
        sample->longest = MAX(sample->longest, doubt * tally.elapsed);
    }
}

static void add_skipped_turns(const Follower *follower)
{
    for (guint i = 0; i < follower->sites->loops->len; i++) {
        const Loop *loop = loop_at(follower->sites, (int)i);
        LoopCount count = follower->loop_counts[i];
        for (uint32_t site = loop->first; count.skipped > 0 && site <= loop->last; site++) {
            double times = 1 + count.skipped / count.turns;
            for (Part part = 0; part < PART_COUNT; part++)
                follower->costs[site].busy[part] *= times;
            follower->costs[site].waited *= times;
        }
    }
}

static void conclude(const Sampler *sampler, Follower *follower, const Choice *choice,
                     Sample *sample)
{
    sample->block = mean_block(choice);
    Footprint footprints[MAX_ARRAYS];
    bool whole = choice->count == choice->blocks && !follower->skipped;
    for (int i = 0; i < follower->array_count; i++) {
        const Array *array = &follower->arrays[i];
        footprints[i] = footprint_of(choice, &sample->block, array, i);
        if (array->written && (!whole || follower->saw_unknown))
            contents_declare(sampler->contents, array->allocation, 0, array->allocation->bytes,
                             VALUES_UNKNOWN);
    }
    sample->block.busy[PART_DRAM] = l2_use(sampler->l2, footprints, follower->array_count) /
                                    sampler->gpu->dram_bytes / (double)choice->blocks;
    sample->block.busy[PART_ATOMIC] /= atomic_units(choice);
    sample->waiting = follower->waiting;
    add_skipped_turns(follower);
    sample->costs = g_steal_pointer(&follower->costs);
}

Sample sample_launch(const Sampler *sampler, const Sites *sites, const KernelInfo *kernel,
                     const Launch *launch, uint64_t enough, uint64_t most)
{
    const GpuProfile *gpu = sampler->gpu;
    Sample sample = {.blocks = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2],
                     .warps = warps_in(launch),
                     .occupancy = occupancy_of(gpu, kernel, launch)};
    double each = ceil((double)sample.blocks / gpu->processors);
    double resident = MIN(each, sample.occupancy.blocks);
    Choice choice = {.launch = launch,
                     .blocks = sample.blocks,
                     .together =
                         MIN(sample.blocks, (uint64_t)(QUEUED_WAVES * resident * gpu->processors)),
                     .in_order = sites->polls || sample.blocks <= MOST_BLOCKS};
    double l1_bytes =
        gpu->shared_bytes + L1_BEYOND_SHARED - resident * shared_bytes_of(kernel, launch);
    Follower follower = {.gpu = gpu,
                         .sites = sites,
                         .memory = &sampler->machine->memory,
                         .contents = sampler->contents,
                         .l2 = sampler->l2,
                         .warps = sample.warps,
                         .resident_blocks = (uint32_t)resident,
                         .words_in_flight =
                             (uint32_t)MAX((int)kernel->registers - REGISTERS_NOT_FOR_LOADS, 4),
                         .l1_lines = l1_bytes / 128,
                         .blocks_apart = !choice.in_order && each > 1,
                         .most_work = most};
    follower_init(&follower);
    run_blocks(sampler, &follower, &choice, &sample, enough, most);
    if (!sample.refusal)
        conclude(sampler, &follower, &choice, &sample);
    sample.work = follower.work;
    follower_clear(&follower);
    return sample;
}
