// Decides whether two accesses race and how badly, and says so.
#include "analysis/describe.h"
#include "analysis/race_record.h"
#include "analysis/unset.h"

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

static const PtxOperand *address_operand(const KernelCode *program, uint32_t site)
{
    const PtxInstruction *instruction = program->instructions[site];
    return &instruction->operands[program->ops[site].code == OP_LOAD];
}

// As in `*total += x`: a load and a store through one and the same address.
static bool is_lost_update(const Pair *pair)
{
    const KernelCode *program = grid_of(pair->visit->warp)->program;
    uint32_t site = pair->visit->op->site;
    const PtxOperand *a = address_operand(program, site), *b = address_operand(program, pair->site);
    return !pair->both_write && a->kind == b->kind && a->index == b->index &&
           a->variable == b->variable && a->value == b->value;
}

static const char *fix_for(const Pair *pair, bool one_line)
{
    const Grid *grid = grid_of(pair->visit->warp);
    if (pair->reach == OTHER_BLOCK && grid->program->signals)
        return "Blocks run in any order, and __syncthreads() does not reach across them. If a flag "
               "announces this data, put __threadfence() between writing the data and setting the "
               "flag. Otherwise use an atomic, or a second kernel.";
    if (one_line && is_lost_update(pair))
        return "Several threads update one element, so some updates are lost. Use atomicAdd or "
               "another atomic, or combine the values first and let one thread store.";
    if (pair->both_write && one_line)
        return "Let one thread store, as in `if (lane == 0)`, give each thread its own element, or "
               "use an atomic.";
    if (pair->reach == OTHER_BLOCK)
        return "Blocks run in any order, and __syncthreads() does not reach across them. Give each "
               "element one writer, add with atomicAdd, or write to another array and read it in "
               "a later kernel.";
    if (pair->visit->target->allocation)
        return "Write to another array than the one that is read. If only this block uses these "
               "elements, __syncthreads() between the two accesses will do.";
    if (one_line)
        return pair->reach == SAME_WARP
                   ? "Even a warp's lanes need not run in step. Read into a variable, call "
                     "__syncthreads() (or __syncwarp(), if one warp does this), write, and call it "
                     "again."
                   : "For a step in place, read into a variable, call __syncthreads(), write, and "
                     "call it again.";
    return pair->reach == SAME_WARP
               ? "Even a warp's lanes need not run in step. Put __syncthreads() between the two "
                 "accesses, or __syncwarp() if one warp has this data to itself."
               : "Put __syncthreads() between the two accesses. In a loop, one is also needed "
                 "after the reads, before the next pass overwrites the data.";
}

static const char *earlier_verb(const Pair *pair)
{
    return pair->earlier_writes ? "writes" : "reads";
}

static char *message_for(const Pair *pair)
{
    const Target *target = pair->visit->target;
    return g_strdup_printf("race on %s in %s memory: %s, with nothing to order them",
                           target_words(grid_of(pair->visit->warp), target).text,
                           target->array ? "shared" : "global",
                           pair->both_write ? "two threads write one element"
                                            : "one thread reads what another writes");
}

static char *detail_for(const Pair *pair)
{
    static const char *const WHERE[] = {"the same warp", "another warp", "another block"};
    const Visit *visit = pair->visit;
    const Grid *grid = grid_of(visit->warp);
    return g_strdup_printf(
        "Here %s %s %s, and at line %d %s, in %s, %s it.", lane_words(visit->warp, pair->lane).text,
        visit->stored ? "writes" : "reads",
        element_words(visit->target, visit->memory, pair->cell << visit->shift).text,
        grid->program->places[pair->site].line,
        thread_words(grid, pair->stamp.block, pair->stamp.thread).text, WHERE[pair->reach],
        earlier_verb(pair));
}

static void explain(Finding *finding, const Pair *pair, const char *fix)
{
    Place other = finding->topic.other;
    g_autofree char *detail = detail_for(pair);
    Words who = thread_words(grid_of(pair->visit->warp), pair->stamp.block, pair->stamp.thread);
    finding_explain(finding, json_text(detail),
                    fix ? fix : fix_for(pair, other.line == finding->topic.place.line));
    finding_relate(finding, other, json_textf("%s %s it here", who.text, earlier_verb(pair)));
}

// The source may not make this load in this thread at all, so it is a race only if the value is
// used. It is followed like an unset one.
static void doubt(const Pair *pair)
{
    const Visit *visit = pair->visit;
    Worker *worker = visit->warp->block->worker;
    if (!worker->doubted_lanes)
        worker->doubt = unset_note_origin(visit->warp, visit->op,
                                          (Origin){.kind = "race",
                                                   .space = SPACE_SHARED,
                                                   .fix = fix_for(pair, false),
                                                   .message = message_for(pair),
                                                   .detail = detail_for(pair)});
    worker->doubted_lanes |= 1U << pair->lane;
}

static void tell(const Pair *pair, bool same_value, bool in_step)
{
    const Visit *visit = pair->visit;
    const Block *block = visit->warp->block;
    const Grid *grid = block->worker->grid;
    if (visit->memory->speculative && !in_step) {
        doubt(pair);
        return;
    }
    // Whether an earlier speculative load mattered is no longer known.
    bool unsure = grid->program->ops[pair->site].memory.speculative;
    Topic topic = {.kind = "race",
                   .warning = same_value || in_step || unsure,
                   .place = grid->program->places[visit->op->site],
                   .other = grid->program->places[pair->site],
                   .variant = visit->target->space,
                   .rank = (int)pair->reach};
    if (!report_wanted(block, topic))
        return;
    g_autofree char *message = message_for(pair);
    if (same_value)
        explain(report(block, topic, "several threads write the same value to %s",
                       target_words(grid, visit->target).text),
                pair, "This does no harm while the value is the same. One writer would be enough.");
    else if (in_step)
        explain(report(block, topic, "volatile code relies on a warp running in step"), pair,
                "Since Volta, nothing promises that. Use __syncwarp() or shuffles.");
    else
        explain(report(block, topic, "%s%s", unsure ? "possible " : "", message), pair, NULL);
}

// The compiler may load a whole vector for the elements on either side of this cell.
static bool ignores_cell(const Op *op, uint64_t cell, unsigned shift)
{
    unsigned bytes = op->memory.element_bytes, width = bytes * op->memory.elements;
    return op->code == OP_LOAD && 1U << shift <= bytes &&
           !op->results[(cell << shift) % width / bytes];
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
    const Op *other = &grid->program->ops[record_site(layout, earlier)];
    if (ignores_cell(visit->op, cell, visit->shift) || ignores_cell(other, cell, visit->shift))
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
                    (other->memory.strength == STRENGTH_VOLATILE);
    bool same_value = writes_same_value(&pair);
    bool trusted = is_library_site(grid, pair.site) && is_library_site(grid, visit->op->site);
    if (!trusted && !(both_strong && volatiles < 2))
        tell(&pair, same_value, reach == SAME_WARP && volatiles > 0);
    return same_value;
}
