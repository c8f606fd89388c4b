// The shadow of memory. A cell is as wide as the kernel's narrowest store. It holds the last write
// and two more accesses: the last read, and the one from furthest away. Every record is an access
// that did happen, so forgetting one can hide a race, but cannot make one up.
#include "analysis/race_record.h"

enum { MAX_PUT_OFF = 4096, STRIPE_SHIFT = 9, SPREAD = 1 };

typedef struct {
    Record last, other;
} Readers;

struct Shadow {
    uint64_t cells;
    // For each 32 cells: 0 while untouched, SPREAD once they have records of their own, and else
    // lane 0's record of the one coalesced store that filled them. Most outputs need no more.
    Record *runs;
    Record *writes;
    _Atomic(Readers *) readers; // made when first needed, since outputs are seldom read
};

// A load that no write could race with when it ran. It needs recording only if a store follows
// before the next barrier, and in tiled code none does.
typedef struct {
    Record own;
    uint32_t lanes, span;
    uint32_t cells[LANES];
} PutOff;

struct SharedShadow {
    Record last_write, last_reader; // the latest to touch `writes`, and `readers`
    PutOff *put_off;
    uint32_t put_off_count, put_off_room;
    Readers *readers;
    Record writes[];
};

// The records that the running block has to think about.
typedef struct {
    Record low, floor; // those from `low` up to `floor` lie before its last barrier
    Record identity;   // the bits that tell threads apart
} Horizon;

void stored_bytes(const Stored *stored, const MemoryOp *memory, uint32_t lane, uint8_t *bytes)
{
    size_t width = memory->element_bytes, stride = MAX(width, sizeof(uint32_t));
    if (stored->copied)
        memcpy(bytes, stored->copied->of[lane], memory->used_bytes);
    for (size_t i = 0; !stored->copied && i < memory->elements; i++)
        memcpy(bytes + i * width, (const uint8_t *)stored->elements[i] + lane * stride, width);
}

static unsigned shift_for(StoreHabits habits)
{
    return habits.narrowest ? (unsigned)__builtin_ctz(habits.narrowest) : 0;
}

void races_start(Grid *grid)
{
    RaceLayout *layout = &grid->races;
    const KernelCode *program = grid->program;
    layout->tick_shift = RECORD_SITE_SHIFT + g_bit_storage(program->op_count);
    int tick_bits = 64 - (int)layout->tick_shift - (int)g_bit_storage(grid->blocks);
    tick_bits = CLAMP(tick_bits, 1, 31);
    layout->block_shift = layout->tick_shift + (unsigned)tick_bits;
    layout->last_tick = (1U << tick_bits) - 1;
    layout->global_shift = shift_for(program->global_stores);
    layout->shared_shift = shift_for(program->shared_stores);
    layout->shadowed = g_ptr_array_new();
}

void races_finish(Grid *grid)
{
    GPtrArray *shadowed = g_steal_pointer(&grid->races.shadowed);
    for (guint i = 0; i < shadowed->len; i++) {
        Shadow *shadow = atomic_exchange(&((Allocation *)shadowed->pdata[i])->shadow, NULL);
        pages_free(shadow->runs, shadow->cells / LANES * sizeof(Record));
        pages_free(shadow->writes, shadow->cells * sizeof(Record));
        pages_free(shadow->readers, shadow->cells * sizeof(Readers));
        g_free(shadow);
    }
    g_ptr_array_unref(shadowed);
}

// It is never cleared: to a later block, an earlier one's records look as if a barrier had passed.
SharedShadow *races_new_shared(const Grid *grid)
{
    if (!grid->analyses || !grid->program->shared_stores.narrowest)
        return NULL;
    size_t cells = (grid->shared_bytes >> grid->races.shared_shift) + 1;
    SharedShadow *shadow = g_malloc0(sizeof *shadow + cells * (sizeof(Record) + sizeof(Readers)));
    shadow->readers = (Readers *)(shadow->writes + cells);
    return shadow;
}

void races_free_shared(SharedShadow *shadow)
{
    if (shadow)
        g_free(shadow->put_off);
    g_free(shadow);
}

static void *shadow_pages(uint64_t bytes)
{
    void *pages = pages_new(bytes);
    if (!pages)
        g_error("out of memory");
    return pages;
}

static Shadow *grow_shadow(RaceLayout *layout, Allocation *allocation, bool with_readers)
{
    g_mutex_lock(&layout->lock);
    Shadow *shadow = allocation->shadow;
    if (!shadow) {
        shadow = g_new0(Shadow, 1);
        shadow->cells = ((allocation->bytes >> layout->global_shift) | (LANES - 1)) + 1;
        shadow->runs = shadow_pages(shadow->cells / LANES * sizeof(Record));
        shadow->writes = shadow_pages(shadow->cells * sizeof(Record));
        allocation->shadow = shadow;
        g_ptr_array_add(layout->shadowed, allocation);
    }
    if (with_readers && !shadow->readers)
        shadow->readers = shadow_pages(shadow->cells * sizeof(Readers));
    g_mutex_unlock(&layout->lock);
    return shadow;
}

LANE_HELPER bool is_live(Horizon horizon, Record record)
{
    return (record != 0) & (record - horizon.low >= horizon.floor - horizon.low);
}

LANE_HELPER bool is_rival(Horizon horizon, Record record, Record own)
{
    return is_live(horizon, record) & (((record ^ own) & horizon.identity) != 0);
}

// 0 for the same thread, then another lane, another warp and another block.
LANE_HELPER int distance(Horizon horizon, Record a, Record b)
{
    Record difference = (a ^ b) & horizon.identity;
    return (difference > 0) + (difference >= LANES) + (difference > RECORD_THREAD);
}

LANE_HELPER void keep_if_further(Horizon horizon, Readers *readers, Record record, Record own)
{
    Record other = readers->other;
    if (!is_live(horizon, other) ||
        ((other & (RECORD_WRITE | RECORD_STRONG)) != RECORD_WRITE &&
         distance(horizon, record, own) >= distance(horizon, other, own)))
        readers->other = record;
}

LANE_HELPER void note_read(Horizon horizon, Readers *readers, Record own)
{
    if (is_rival(horizon, readers->last, own))
        keep_if_further(horizon, readers, readers->last, own);
    readers->last = own;
}

LANE_HELPER bool is_signal(Record record)
{
    return (record & (RECORD_WRITE | RECORD_STRONG)) == (RECORD_WRITE | RECORD_STRONG);
}

// Whoever has seen a signal may go on to read or reset it plainly, so it is forgotten. Volatile
// code within one warp is not signalling, and its writes are kept.
static void observe(const Visit *visit, Horizon horizon, Record *write, Readers *readers)
{
    const Grid *grid = grid_of(visit->warp);
    const Op *writer = &grid->program->ops[record_site(&grid->races, *write)];
    if (is_signal(*write) &&
        (distance(horizon, *write, visit->own) > 1 || writer->memory.strength != STRENGTH_VOLATILE))
        *write = 0;
    if (is_signal(readers->other))
        readers->other = 0;
}

LANE_HELPER void visit_read(const Visit *visit, Horizon horizon, Record own, uint64_t cell,
                            Record *write, Readers *readers)
{
    uint32_t lane = own % LANES;
    if (G_UNLIKELY(is_rival(horizon, *write, own)))
        race_weigh(visit, lane, cell, *write);
    if (G_UNLIKELY((readers->other & RECORD_WRITE) && is_rival(horizon, readers->other, own)))
        race_weigh(visit, lane, cell, readers->other);
    if (G_UNLIKELY(own & RECORD_STRONG))
        observe(visit, horizon, write, readers);
    note_read(horizon, readers, own);
}

// A plain write stands for all before it: whatever races with those races with it too.
LANE_HELPER void visit_write(const Visit *visit, Horizon horizon, Record own, uint64_t cell,
                             Record *write, Readers *readers)
{
    uint32_t lane = own % LANES;
    if (G_UNLIKELY(is_rival(horizon, *write, own)) && race_weigh(visit, lane, cell, *write))
        own |= RECORD_ECHO;
    *write = own;
    if (!readers || !(readers->last | readers->other))
        return;
    if (G_UNLIKELY(is_rival(horizon, readers->last, own)) && !(own & RECORD_ECHO))
        race_weigh(visit, lane, cell, readers->last);
    if (G_UNLIKELY(is_rival(horizon, readers->other, own)) && !(own & RECORD_ECHO))
        race_weigh(visit, lane, cell, readers->other);
    *readers = (Readers){0};
}

// A volatile or atomic write races with less, so what it displaces is kept where there is room.
LANE_HELPER void visit_signal(const Visit *visit, Horizon horizon, Record own, uint64_t cell,
                              Record *write, Readers *readers)
{
    uint32_t lane = own % LANES;
    Record earlier[] = {*write, readers->last, readers->other};
    bool atomic = visit->memory->strength == STRENGTH_ATOMIC;
    for (size_t i = 0; i < G_N_ELEMENTS(earlier); i++)
        if (is_rival(horizon, earlier[i], own) && !(atomic && (earlier[i] & RECORD_STRONG)))
            race_weigh(visit, lane, cell, earlier[i]);
    // An atomic whose result nobody reads tells its thread nothing of the ones before it.
    bool blind = visit->op->code == OP_ATOMIC && visit->op->result_count == 0;
    if (!blind && is_signal(readers->other))
        readers->other = 0;
    if (is_live(horizon, *write) && !(*write & RECORD_STRONG))
        readers->other = *write;
    else if (blind && is_rival(horizon, *write, own))
        keep_if_further(horizon, readers, *write, own);
    *write = own;
}

LANE_HELPER uint32_t cells_spanned(const Visit *visit)
{
    unsigned from = visit->memory->used_from;
    return ((from + visit->memory->used_bytes - 1) >> visit->shift) - (from >> visit->shift) + 1;
}

LANE_HELPER uint64_t first_cell(const Visit *visit, uint32_t lane)
{
    return (visit->target->offsets[lane] + visit->memory->used_from) >> visit->shift;
}

#define VISIT_EACH(how)                                                                            \
    EACH_LANE (lane, lanes) {                                                                      \
        uint64_t cell = (offsets[lane] + from) >> shift, end = cell + span;                        \
        do                                                                                         \
            how(visit, horizon, own + lane, cell, &writes[cell], readers ? &readers[cell] : NULL); \
        while (++cell < end);                                                                      \
    }

// The usual store: a cell a lane, which nobody has touched since the barrier. Gives the lanes left.
LANE_HELPER uint32_t write_fresh_cells(const Visit *visit, Horizon horizon, uint32_t lanes,
                                       Record *restrict writes)
{
    const uint64_t *offsets = visit->target->offsets;
    Record own = visit->own;
    unsigned shift = visit->shift;
    if (visit->target->dense && lanes == ALL_LANES) {
        Record *run = writes + (offsets[0] >> shift), live = 0;
        for (size_t lane = 0; lane < LANES; lane++)
            live |= is_live(horizon, run[lane]);
        if (live)
            return lanes;
        for (size_t lane = 0; lane < LANES; lane++)
            run[lane] = own + lane;
        return 0;
    }
    for (; lanes; lanes &= lanes - 1) {
        Record *write = &writes[offsets[first_lane(lanes)] >> shift];
        if (is_live(horizon, *write))
            break;
        *write = own + first_lane(lanes);
    }
    return lanes;
}

// `readers` may be NULL for a plain store, if none of them matters.
LANE_HELPER void visit_lanes(const Visit *visit, Horizon horizon, uint32_t lanes, Record *writes,
                             Readers *readers)
{
    const uint64_t *offsets = visit->target->offsets;
    uint32_t span = cells_spanned(visit), from = visit->memory->used_from, shift = visit->shift;
    Record own = visit->own;
    if (!readers && span == 1)
        lanes = write_fresh_cells(visit, horizon, lanes, writes);
    if (readers && !visit->stored)
        VISIT_EACH(visit_read)
    else if (readers && (own & RECORD_STRONG))
        VISIT_EACH(visit_signal)
    else
        VISIT_EACH(visit_write)
}

// All that is put off lies between the same two barriers.
LANE_HELPER void catch_up(SharedShadow *shadow, Horizon horizon)
{
    const PutOff *first = shadow->put_off, *end = first + shadow->put_off_count;
    shadow->put_off_count = 0;
    if (first->own < horizon.floor)
        return;
    shadow->last_reader = first->own;
    for (const PutOff *load = first; load < end; load++)
        EACH_LANE (lane, load->lanes)
            for (uint32_t i = 0; i < load->span; i++)
                note_read(horizon, &shadow->readers[load->cells[lane] + i], load->own + lane);
}

LANE_HELPER void put_off(SharedShadow *shadow, const Visit *visit, Horizon horizon)
{
    if (shadow->put_off_count > 0 && shadow->put_off->own < horizon.floor)
        shadow->put_off_count = 0;
    if (shadow->put_off_count == MAX_PUT_OFF)
        catch_up(shadow, horizon);
    if (shadow->put_off_count == shadow->put_off_room) {
        shadow->put_off_room = MAX(2 * shadow->put_off_room, 16);
        shadow->put_off = g_renew(PutOff, shadow->put_off, shadow->put_off_room);
    }
    PutOff *load = &shadow->put_off[shadow->put_off_count++];
    load->own = visit->own;
    load->lanes = visit->target->lanes;
    load->span = cells_spanned(visit);
    uint32_t from = visit->memory->used_from, shift = visit->shift;
    const uint64_t *offsets = visit->target->offsets;
    EVERY_LANE (lane)
        load->cells[lane] = ((uint32_t)offsets[lane] + from) >> shift;
}

LANE_HELPER void check_shared(const Visit *visit, Horizon horizon)
{
    SharedShadow *shadow = visit->warp->block->shadow;
    if (!visit->stored && shadow->last_write < horizon.floor) {
        put_off(shadow, visit, horizon);
        return;
    }
    if (shadow->put_off_count > 0)
        catch_up(shadow, horizon);
    if (visit->stored)
        shadow->last_write = visit->own;
    if (!visit->stored || (visit->own & RECORD_STRONG))
        shadow->last_reader = visit->own;
    visit_lanes(visit, horizon, visit->target->lanes, shadow->writes,
                shadow->last_reader >= horizon.floor ? shadow->readers : NULL);
}

LANE_HELPER void spread(Shadow *shadow, uint64_t cell)
{
    Record run = shadow->runs[cell / LANES];
    if (run == SPREAD)
        return;
    for (size_t lane = 0; run && lane < LANES; lane++)
        shadow->writes[cell / LANES * LANES + lane] = run + lane;
    shadow->runs[cell / LANES] = SPREAD;
}

LANE_HELPER void visit_global(const Visit *visit, Horizon horizon, uint32_t lanes, Shadow *shadow)
{
    uint64_t cell = first_cell(visit, 0);
    bool dense =
        visit->target->dense && lanes == ALL_LANES &&
        visit->memory->used_bytes == 1U << visit->shift &&
        visit->memory->used_bytes == visit->memory->element_bytes * visit->memory->elements;
    bool plain_store = (visit->own & (RECORD_WRITE | RECORD_STRONG)) == RECORD_WRITE;
    if (dense && plain_store && cell % LANES == 0 && !shadow->runs[cell / LANES]) {
        shadow->runs[cell / LANES] = visit->own;
        return;
    }
    EACH_LANE (lane, dense ? 1 | 1U << (LANES - 1) : lanes)
        spread(shadow, first_cell(visit, lane));
    visit_lanes(visit, horizon, lanes, shadow->writes, shadow->readers);
}

// Blocks side by side take turns at each stripe of a shadow, so that no clash between them is lost.
// An access is aligned to its width, so all of its cells lie in one stripe.
LANE_HELPER void check_global(const Visit *visit, Horizon horizon)
{
    Grid *grid = visit->warp->block->worker->grid;
    const Target *target = visit->target;
    Shadow *shadow = target->allocation->shadow;
    bool with_readers = !visit->stored || (visit->own & RECORD_STRONG);
    if (!shadow || (with_readers && !shadow->readers))
        shadow = grow_shadow(&grid->races, target->allocation, with_readers);
    for (uint32_t rest = target->lanes, lanes = rest; rest; rest &= ~lanes) {
        atomic_bool *lock = NULL;
        if (grid->parallel) {
            uint64_t stripe = first_cell(visit, first_lane(rest)) >> STRIPE_SHIFT;
            uint64_t alike = 0, from = visit->memory->used_from,
                     shift = visit->shift + STRIPE_SHIFT;
            for (uint64_t lane = 0; lane < LANES; lane++)
                alike |= (uint64_t)((target->offsets[lane] + from) >> shift == stripe) << lane;
            lanes = rest & (uint32_t)alike;
            lock = &grid->races.stripes[stripe % RACE_STRIPES].taken;
            while (atomic_exchange_explicit(lock, true, memory_order_acquire))
                g_thread_yield();
        }
        visit_global(visit, horizon, lanes, shadow);
        if (lock)
            atomic_store_explicit(lock, false, memory_order_release);
    }
}

FOR_EACH_PROCESSOR static void check(Warp *warp, const Op *op, const MemoryOp *memory,
                                     const Target *target, const Stored *stored)
{
    const Block *block = warp->block;
    const RaceLayout *layout = &grid_of(warp)->races;
    bool shared = target->space == SPACE_SHARED;
    Record base = block->number << layout->block_shift;
    Visit visit = {warp,
                   op,
                   memory,
                   target,
                   stored,
                   shared ? layout->shared_shift : layout->global_shift,
                   base | (Record)block->order.tick << layout->tick_shift |
                       (Record)site_of(warp, op) << RECORD_SITE_SHIFT | warp->index * LANES |
                       (stored ? RECORD_WRITE : 0) |
                       (memory->strength || memory->peeks ? RECORD_STRONG : 0)};
    Horizon horizon = {shared ? 0 : base,
                       base | (Record)block->order.synced_at << layout->tick_shift,
                       UINT64_MAX << layout->block_shift | RECORD_THREAD};
    if (shared)
        check_shared(&visit, horizon);
    else
        check_global(&visit, horizon);
}

void races_check(Warp *warp, const Op *op, const MemoryOp *memory, const Target *target,
                 const Stored *stored)
{
    Worker *worker = warp->block->worker;
    const Grid *grid = worker->grid;
    bool written = target->space == SPACE_SHARED
                       ? warp->block->shadow != NULL
                       : target->space == SPACE_GLOBAL && grid->analyses &&
                             target->allocation->written_in == grid->machine->launches;
    if (written && warp->block->order.tick < grid->races.last_tick)
        check(warp, op, memory, target, stored);
    else if (written && grid->parallel)
        stop_worker(worker, STOP_RETRY);
}
