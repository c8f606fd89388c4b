#include "executor/machine.h"

enum { FLAG_SHIFT = 3 }; // a flag is known by the eight bytes that it lies in

void release_log_clear(ReleaseLog *log)
{
    g_clear_pointer(&log->by_block, g_hash_table_unref);
    g_clear_pointer(&log->flags, g_hash_table_unref);
}

static uint64_t packed_tick(const Block *block)
{
    const RaceLayout *layout = &block->worker->grid->races;
    return block->number << layout->block_shift | (uint64_t)block->order.tick << layout->tick_shift;
}

void order_start_block(Block *block)
{
    bool used = block->order.signals || block->order.lanes_met; // by the block that was here before
    for (uint32_t i = 0; used && i < block->worker->grid->warps; i++)
        block->warps[i].order = (WarpOrder){.seen = block->warps[i].order.seen};
    block->order = (BlockOrder){.tick = 1, .synced_at = 1};
    block->order.now = block->order.floor = packed_tick(block);
}

void order_end_block(Block *block)
{
    g_clear_pointer(&block->order.flags, g_hash_table_unref);
}

static uint32_t advance(Block *block)
{
    block->order.tick += block->order.tick < block->worker->grid->races.last_tick;
    block->order.now = packed_tick(block);
    return block->order.tick;
}

static Knowledge combined(Knowledge a, Knowledge b)
{
    return (Knowledge){MAX(a.near, b.near), MAX(a.far, b.far)};
}

static Knowledge knowledge_of(const Warp *warp)
{
    return combined(warp->order.known, warp->block->order.known);
}

void order_sync_block(Block *block)
{
    BlockOrder *order = &block->order;
    order->synced_at = advance(block);
    order->floor = order->now;
    for (uint32_t i = 0; order->signals && i < block->worker->grid->warps; i++) {
        order->known = combined(order->known, block->warps[i].order.known);
        order->fenced_to = MAX(order->fenced_to, block->warps[i].order.fenced.warp_far);
    }
}

void order_sync_lanes(Warp *warp, uint32_t lanes)
{
    WarpOrder *order = &warp->order;
    uint32_t tick = advance(warp->block);
    warp->block->order.lanes_met = true;
    if (!(warp->live & ~lanes)) {
        order->synced_at = tick;
        return;
    }
    if (!order->seen)
        order->seen = g_new(uint32_t, LANES * LANES);
    if (!order->partly_synced)
        memset(order->seen, 0, sizeof *order->seen * LANES * LANES);
    order->partly_synced = true;
    uint32_t together[LANES] = {0};
    EACH_LANE (lane, lanes) {
        EVERY_LANE (other)
            together[other] = MAX(together[other], order->seen[lane * LANES + other]);
        together[lane] = tick;
    }
    EACH_LANE (lane, lanes)
        memcpy(&order->seen[lane * LANES], together, sizeof together);
}

void order_fence(Warp *warp, bool block_scope)
{
    Block *block = warp->block;
    uint32_t tick = advance(block);
    block->order.signals = true;
    warp->order.fenced.warp_near = tick;
    if (!block_scope)
        warp->order.fenced =
            (Coverage){tick, tick, block->order.synced_at, knowledge_of(warp).near};
}

static void log_release(Warp *warp, Release *release)
{
    ReleaseLog *log = &warp->block->worker->releases;
    void *key = GSIZE_TO_POINTER(warp->block->number);
    if (!log->by_block)
        log->by_block = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    GArray *releases = g_hash_table_lookup(log->by_block, key);
    if (!releases) {
        releases = g_array_new(false, false, sizeof(Release));
        g_hash_table_insert(log->by_block, key, releases);
    }
    release->number = ++log->count;
    release->tick = warp->block->order.tick;
    release->warp = warp->index;
    g_array_append_vals(releases, release, 1);
}

// What a signal from this warp tells whoever reads it.
static Knowledge news_of(Warp *warp, bool far)
{
    Coverage covers = {.warp_near = warp->order.fenced.warp_near};
    if (far) {
        covers = warp->order.fenced;
        covers.block_far = MAX(covers.block_far, warp->block->order.fenced_to);
    }
    Release *latest = &warp->order.latest[far];
    if (memcmp(&latest->covers, &covers, sizeof covers) != 0) {
        latest->covers = covers;
        log_release(warp, latest);
    }
    return combined(knowledge_of(warp), (Knowledge){latest->number, far ? latest->number : 0});
}

static GHashTable **flags_of(const Warp *warp, const Target *target)
{
    return target->allocation ? &warp->block->worker->releases.flags : &warp->block->order.flags;
}

static uint64_t flag_address(const Target *target, uint32_t lane)
{
    return target->offsets[lane] + (target->allocation ? target->allocation->address : 0);
}

static Knowledge flag_at(GHashTable *flags, uint64_t key)
{
    uint64_t packed = GPOINTER_TO_SIZE(g_hash_table_lookup(flags, GSIZE_TO_POINTER(key)));
    return (Knowledge){(uint32_t)packed, (uint32_t)(packed >> 32)};
}

#define EACH_FLAG(key, memory, target, lane)                                                       \
    for (uint64_t key##_start = flag_address(target, lane) + (memory)->used_from,                  \
                  key = key##_start >> FLAG_SHIFT;                                                 \
         key << FLAG_SHIFT < key##_start + (memory)->used_bytes; key++)

void order_publish(Warp *warp, const MemoryOp *memory, const Target *target, uint32_t lanes)
{
    if (!warp->block->order.signals || !lanes || target->space == SPACE_LOCAL ||
        !grid_of(warp)->analyses)
        return;
    Knowledge news = news_of(warp, target->allocation != NULL);
    if (!news.near)
        return;
    GHashTable **flags = flags_of(warp, target);
    if (!*flags)
        *flags = g_hash_table_new(NULL, NULL);
    EACH_LANE (lane, lanes) {
        EACH_FLAG (key, memory, target, lane) {
            Knowledge all = combined(news, flag_at(*flags, key));
            g_hash_table_insert(*flags, GSIZE_TO_POINTER(key),
                                GSIZE_TO_POINTER((uint64_t)all.far << 32 | all.near));
        }
    }
}

static void learn(Warp *warp, Knowledge news)
{
    warp->order.known = combined(warp->order.known, news);
    warp->block->order.signals |= news.near != 0;
}

void order_acquire(Warp *warp, const MemoryOp *memory, const Target *target, uint32_t lanes)
{
    GHashTable *flags = target->space == SPACE_LOCAL ? NULL : *flags_of(warp, target);
    EACH_LANE (lane, flags ? lanes : 0) {
        EACH_FLAG (key, memory, target, lane)
            learn(warp, flag_at(flags, key));
    }
}

Knowledge order_enter_barrier(Warp *warp, Knowledge published)
{
    order_fence(warp, true);
    return combined(published, news_of(warp, false));
}

void order_leave_barrier(Warp *warp, Knowledge published)
{
    learn(warp, published);
}

static guint first_release_after(const GArray *releases, uint32_t tick)
{
    guint low = 0, high = releases->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(releases, Release, middle).tick > tick)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool was_released(const Warp *warp, Stamp earlier)
{
    bool near = earlier.block == warp->block->number;
    uint32_t known = near ? knowledge_of(warp).near : knowledge_of(warp).far, within_block = 0;
    GHashTable *by_block = warp->block->worker->releases.by_block;
    const GArray *releases =
        known ? g_hash_table_lookup(by_block, GSIZE_TO_POINTER(earlier.block)) : NULL;
    if (!releases)
        return false;
    for (guint i = first_release_after(releases, earlier.tick); i < releases->len; i++) {
        const Release *release = &g_array_index(releases, Release, i);
        const Coverage *covers = &release->covers;
        bool own = release->warp == earlier.thread / LANES;
        if (release->number > known)
            break;
        if (own && !within_block && earlier.tick < covers->warp_near)
            within_block = release->number;
        bool passed_on = within_block && (near || within_block <= covers->known_far);
        if (passed_on || earlier.tick < covers->block_far ||
            (own && earlier.tick < covers->warp_far))
            return true;
    }
    return false;
}

bool order_precedes(const Warp *warp, uint32_t lane, Stamp earlier)
{
    const WarpOrder *order = &warp->order;
    bool same_block = earlier.block == warp->block->number;
    if (same_block && earlier.tick < warp->block->order.synced_at)
        return true;
    if (same_block && earlier.thread / LANES == warp->index) {
        uint32_t other = earlier.thread % LANES;
        if (other == lane || earlier.tick < order->synced_at ||
            (order->partly_synced && earlier.tick < order->seen[lane * LANES + other]))
            return true;
    }
    return was_released(warp, earlier);
}
