// Decides whether two accesses race and how badly, and says so.
#include "analysis/describe.h"
#include "analysis/race_record.h"

typedef enum { SAME_WARP, SAME_BLOCK, OTHER_BLOCK } Reach;

typedef struct {
    const Visit *visit;
    uint32_t lane, site; // ours, and the earlier access's site
    uint64_t cell;
    Stamp stamp; // of the earlier access
    bool both_write, earlier_writes;
    Reach reach;
} Pair;

// The lane of this very instruction that made the earlier write, whose bytes are not stored yet.
static bool is_pending(const Pair *pair)
{
    const Visit *visit = pair->visit;
    uint32_t other = pair->stamp.thread % LANES;
    return pair->reach == SAME_WARP && other < pair->lane &&
           has_lane(visit->target->lanes, other) &&
           visit->target->offsets[other] == visit->target->offsets[pair->lane];
}

static bool writes_same_value(const Pair *pair)
{
    const Visit *visit = pair->visit;
    const Target *target = visit->target;
    const Op *earlier = &grid_of(visit->warp)->program->ops[pair->site];
    if (!pair->both_write || visit->op->code == OP_ATOMIC || earlier->code == OP_ATOMIC)
        return false;
    uint8_t ours[MAX_LANE_BYTES], pending[MAX_LANE_BYTES];
    const uint8_t *theirs = target->data + target->offsets[pair->lane];
    stored_bytes(visit->stored, visit->memory, pair->lane, ours);
    if (is_pending(pair)) {
        stored_bytes(visit->stored, visit->memory, pair->stamp.thread % LANES, pending);
        theirs = pending;
    }
    uint64_t within = (pair->cell << visit->shift) - target->offsets[pair->lane];
    return memcmp(ours + within, theirs + within, (size_t)1 << visit->shift) == 0;
}

static const char *fix_for(const Pair *pair, bool one_line)
{
    const Grid *grid = grid_of(pair->visit->warp);
    if (pair->reach == OTHER_BLOCK && grid->program->signals)
        return "Blocks run in any order, and __syncthreads() does not reach across them. If a flag "
               "announces this data, put __threadfence() between writing the data and setting the "
               "flag. Otherwise use an atomic, or a second kernel.";
    if (pair->reach == OTHER_BLOCK)
        return "Blocks run in any order, and __syncthreads() does not reach across them. Give each "
               "element one writer, add with atomicAdd, or write to another array and read it in "
               "a later kernel.";
    if (pair->both_write && one_line)
        return "Let one thread store, as in `if (lane == 0)`, give each thread its own element, or "
               "use an atomic.";
    if (pair->reach == SAME_WARP)
        return one_line ? "A warp's lanes need not run in step. Read into a variable, call "
                          "__syncwarp(), write, and call it again; or use a shuffle or an atomic."
                        : "A warp's lanes need not run in step. Put __syncwarp() or "
                          "__syncthreads() between the two accesses.";
    return one_line ? "For a step in place, read into a variable, call __syncthreads(), and then "
                      "write. To add to one element from several threads, use atomicAdd."
                    : "Put __syncthreads() between the two accesses. In a loop, one is also needed "
                      "after the reads, before the next pass overwrites the data.";
}

static void explain(Finding *finding, const Pair *pair, const char *fix)
{
    static const char *const WHERE[] = {"the same warp", "another warp", "another block"};
    if (!finding)
        return;
    const Visit *visit = pair->visit;
    const Grid *grid = grid_of(visit->warp);
    const char *theirs = pair->earlier_writes ? "writes" : "reads";
    Place other = finding->topic.other;
    bool one_line = other.line == finding->topic.place.line;
    Words who = thread_words(grid, pair->stamp.block, pair->stamp.thread);
    finding_explain(
        finding,
        json_textf("Here %s %s %s, and at line %d %s, in %s, %s it.",
                   lane_words(visit->warp, pair->lane).text, visit->stored ? "writes" : "reads",
                   element_words(visit->target, visit->memory, pair->cell << visit->shift).text,
                   other.line, who.text, WHERE[pair->reach], theirs),
        fix ? fix : fix_for(pair, one_line));
    finding_relate(finding, other, json_textf("%s %s it here", who.text, theirs));
}

static void tell(const Pair *pair, bool same_value, bool in_step)
{
    const Visit *visit = pair->visit;
    const Block *block = visit->warp->block;
    const Grid *grid = block->worker->grid;
    Topic topic = {.kind = "race",
                   .warning = same_value || in_step,
                   .place = grid->program->places[site_of(visit->warp, visit->op)],
                   .other = grid->program->places[pair->site],
                   .variant = visit->target->space,
                   .rank = (int)pair->reach};
    if (!report_wanted(block, topic))
        return;
    Words array = target_words(grid, visit->target);
    if (same_value)
        explain(report(block, topic, "several threads write the same value to %s", array.text),
                pair, "This does no harm while the value is the same. One writer would be enough.");
    else if (in_step)
        explain(report(block, topic, "volatile code relies on a warp running in step"), pair,
                "Since Volta, nothing promises that. Use __syncwarp() or shuffles.");
    else
        explain(report(block, topic, "race on %s in %s memory: %s, with nothing to order them",
                       array.text, visit->target->array ? "shared" : "global",
                       pair->both_write ? "two threads write one element"
                                        : "one thread reads what another writes"),
                pair, NULL);
}

bool race_weigh(const Visit *visit, uint32_t lane, uint64_t cell, Record earlier)
{
    const Warp *warp = visit->warp;
    const Grid *grid = grid_of(warp);
    const RaceLayout *layout = &grid->races;
    Stamp stamp = {earlier >> layout->block_shift, earlier & RECORD_THREAD,
                   (uint32_t)(earlier >> layout->tick_shift) & layout->last_tick};
    Reach reach = stamp.block != warp->block->number    ? OTHER_BLOCK
                  : stamp.thread / LANES != warp->index ? SAME_BLOCK
                                                        : SAME_WARP;
    if (reach == OTHER_BLOCK && grid->parallel) {
        stop_worker(warp->block->worker, STOP_RETRY);
        return false;
    }
    bool both_strong = earlier & visit->own & RECORD_STRONG;
    if ((both_strong && reach != SAME_WARP) || order_precedes(warp, lane, stamp))
        return false;
    // Lanes that all wrote one value may read it back.
    if (reach == SAME_WARP && (earlier & RECORD_ECHO) && !visit->stored)
        return false;

    Pair pair = {.visit = visit,
                 .lane = lane,
                 .site = record_site(layout, earlier),
                 .cell = cell,
                 .stamp = stamp,
                 .both_write = visit->stored && (earlier & RECORD_WRITE),
                 .earlier_writes = earlier & RECORD_WRITE,
                 .reach = reach};
    int volatiles = (visit->memory->strength == STRENGTH_VOLATILE) +
                    (grid->program->ops[pair.site].memory.strength == STRENGTH_VOLATILE);
    bool same_value = writes_same_value(&pair);
    bool trusted =
        is_library_site(grid, pair.site) && is_library_site(grid, site_of(warp, visit->op));
    if (!trusted && !(both_strong && volatiles < 2))
        tell(&pair, same_value, reach == SAME_WARP && volatiles > 0);
    return same_value;
}
