// The inner loop: one strand, op after op.
#include "analysis/stops.h"
#include "analysis/unset.h"
#include "executor/machine.h"

// Gives the ALU its operands. Where idle lanes hold values, it works aside and they are kept.
LANE_HELPER void run_alu(uint8_t *const *bases, const Op *op, uint32_t lanes, bool in_place)
{
    enum { USUAL_SOURCES = 3 }; // fetched without asking, which costs less than a branch
    const void *sources[ALU_MAX_SOURCES];
#pragma GCC unroll 3
    for (int i = 0; i < USUAL_SOURCES; i++)
        sources[i] = bases[op->sources[i] & SLOT_CONSTANT] + slot_offset(op->sources[i]);
    for (int i = USUAL_SOURCES; G_UNLIKELY(i < op->source_count); i++)
        sources[i] = bases[op->sources[i] & SLOT_CONSTANT] + slot_offset(op->sources[i]);
    void *results[ALU_MAX_RESULTS] = {bases[0] + slot_offset(op->results[0]),
                                      bases[0] + slot_offset(op->results[1])};
    if (in_place) {
        op->alu.run(&op->alu, results, sources);
        return;
    }
    _Alignas(SLOT_ALIGN) uint64_t aside[ALU_MAX_RESULTS][LANES];
    op->alu.run(&op->alu, (void *[]){aside[0], aside[1]}, sources);
    for (int i = 0; i < MIN(op->result_count, ALU_MAX_RESULTS); i++)
        blend_slot(results[i], aside[i], op->results[i], lanes);
}

// The commonest move is between slots of one width.
LANE_HELPER bool copy_slot(uint8_t *const *bases, const Op *op, uint32_t lanes, bool in_place)
{
    Slot to = op->results[0], from = op->sources[0];
    if ((to ^ from) & SLOT_WIDTH)
        return false;
    void *result = bases[0] + slot_offset(to);
    const void *source = bases[from & SLOT_CONSTANT] + slot_offset(from);
    if (to == from)
        return true;
    if (in_place && (to & SLOT_NARROW))
        memcpy(result, source, LANES * sizeof(uint32_t));
    else if (in_place && (to & SLOT_WIDE))
        memcpy(result, source, LANES * sizeof(uint64_t));
    else
        blend_slot(result, source, to, lanes);
    return true;
}

// threadIdx and blockIdx, which every kernel starts with.
LANE_HELPER bool read_index(const Warp *warp, uint8_t *registers, const Op *op)
{
    uint32_t *result = (uint32_t *)(registers + slot_offset(op->results[0])),
             axis = op->special.axis;
    if (op->special.name > SPECIAL_BLOCK || !(op->results[0] & SLOT_NARROW))
        return false;
    uint32_t block = warp->block->index[axis];
    if (op->special.name == SPECIAL_THREAD)
        memcpy(result, &grid_of(warp)->thread_index[axis][warp->index * LANES],
               LANES * sizeof block);
    else
        EVERY_LANE (lane)
            result[lane] = block;
    return true;
}

// Leaves the lanes that skip a guarded op with the warp, to be met right after it.
static void set_aside(Warp *warp, Strand *strand, uint32_t active)
{
    if (active == strand->lanes)
        return;
    warp_add_join(warp, strand, strand->pc + 1);
    warp_push(warp, (Strand){strand->pc + 1, strand->lanes & ~active, strand->frame, strand->join,
                             STRAND_READY});
    strand->lanes = active;
}

static void part_at_branch(Warp *warp, Strand strand, const Op *op, uint32_t taken)
{
    warp_add_join(warp, &strand, op->branch.join);
    Strand jumping = strand, staying = strand;
    jumping.pc = op->branch.target, jumping.lanes = taken;
    staying.pc++, staying.lanes &= ~taken;
    // The last pushed runs first. Lanes that leave go at once, so that nobody waits for them.
    bool jumps_out = grid_of(warp)->program->ops[jumping.pc].code == OP_EXIT;
    warp_push(warp, jumps_out ? staying : jumping);
    warp_push(warp, jumps_out ? jumping : staying);
}

static void part_at_switch(Warp *warp, Strand strand, const Op *op, uint32_t active)
{
    const uint32_t *indices = slot_lanes(warp, strand.frame, op->sources[0]);
    unset_demand(warp, strand.frame, op, op->sources[0], active, USE_BRANCH);
    warp_add_join(warp, &strand, op->branch.join);
    EACH_LANE (lane, strand.lanes) {
        Strand alone = {strand.pc + 1, 1U << lane, strand.frame, strand.join, STRAND_READY};
        if (has_lane(active, lane) && indices[lane] >= op->branch.target_count)
            stop_at_trap(warp, strand.frame, op, lane);
        else if (has_lane(active, lane))
            alone.pc = op->branch.targets[indices[lane]];
        warp_push(warp, alone);
    }
}

// The ops after which the strand is no longer ours to run. It ends up with the warp, if it lives.
LANE_HELPER void hand_over(Warp *warp, Strand strand, const Op *op, uint32_t active)
{
    switch ((OpCode)op->code) {
    case OP_BRANCH:
        part_at_branch(warp, strand, op, active);
        break;
    case OP_SWITCH:
        part_at_switch(warp, strand, op, active);
        break;
    case OP_EXIT:
        warp_push(warp, (Strand){strand.pc + 1, strand.lanes & ~active, strand.frame, strand.join,
                                 STRAND_READY});
        warp_exit(warp, &strand, active);
        break;
    case OP_COLLECTIVE:
        set_aside(warp, &strand, active);
        strand.state = STRAND_AT_COLLECTIVE;
        warp_push(warp, strand);
        collective_run_ready(warp);
        break;
    case OP_BARRIER:
        set_aside(warp, &strand, active);
        barrier_arrive(warp, strand);
        break;
    case OP_CALL:
        set_aside(warp, &strand, active);
        run_call(warp, strand);
        break;
    case OP_RETURN:
        run_return(warp, strand);
        break;
    case OP_TRAP:
        stop_at_trap(warp, strand.frame, op, first_lane(active));
        warp_push(warp, strand);
        break;
    default:
        stop_at_unsupported(warp, strand.frame, op);
        warp_push(warp, strand);
    }
}

LANE_HELPER void run_memory_op(Warp *warp, Frame *frame, const Op *op, uint32_t active)
{
    if (op->code == OP_LOAD)
        run_load(warp, frame, op, active);
    else if (op->code == OP_STORE)
        run_store(warp, frame, op, active);
    else if (op->code == OP_ATOMIC)
        run_atomic(warp, frame, op, active);
    else
        run_copy(warp, frame, op, active);
}

FOR_EACH_PROCESSOR uint32_t interpret(Warp *warp, Strand strand, uint32_t allowance)
{
    const Worker *worker = warp->block->worker;
    const Tracer *tracer = worker->grid->job->tracer;
    const Op *ops = worker->grid->program->ops, *op = ops + strand.pc;
    const Op *join =
        strand.join && strand.join->frame == strand.frame ? ops + strand.join->pc : NULL;
    Frame *frame = strand.frame;
    uint8_t *const bases[2] = {frame->registers, worker->grid->program->constants};
    uint32_t spent = 0, whole = frame->lanes;

    while (op != join) {
        uint32_t active = strand.lanes;
        spent += op->counted;
        if (op->guard) {
            if (frame->tainted)
                unset_demand(warp, frame, op, op->guard, active, USE_BRANCH);
            active &=
                *(const uint32_t *)(bases[0] + slot_offset(op->guard)) ^ -(uint32_t)op->negated;
        }
        if (tracer)
            tracer->step(tracer->data, warp, frame, (uint32_t)(op - ops), active);
        if (!active || op->code == OP_NOTHING) {
            op++;
            continue;
        }
        if (frame->tainted && op->code <= OP_IS_SPACE)
            unset_flow(warp, frame, op, active);

        if (op->code == OP_ALU) {
            run_alu(bases, op, active, op->unmasked || active == whole);
            op++;
        } else if (op->code <= OP_IS_SPACE) {
            bool in_place = op->unmasked || active == whole;
            bool done = op->code == OP_MOVE
                            ? copy_slot(bases, op, active, in_place)
                            : op->code == OP_SPECIAL && in_place && read_index(warp, bases[0], op);
            if (!done)
                run_move(warp, frame, op, active);
            op++;
        } else if (op->code <= OP_COPY) {
            run_memory_op(warp, frame, op++, active);
            if (warp->yields || worker->stop)
                break;
        } else if (op->code == OP_BRANCH && active == strand.lanes) {
            bool loops = ops + op->branch.target <= op;
            op = ops + op->branch.target;
            if (loops && spent >= allowance) {
                warp->yields = warp->polled;
                break;
            }
        } else if (op->code == OP_FENCE) {
            order_fence(warp, op->memory.block_scope);
            warp->polled = true;
            op++;
        } else {
            strand.pc = (uint32_t)(op - ops);
            if (op->code == OP_COLLECTIVE && active == strand.lanes &&
                collective_run_at_once(warp, &strand)) {
                op++;
                continue;
            }
            hand_over(warp, strand, op, active);
            return spent;
        }
    }
    strand.pc = (uint32_t)(op - ops);
    strand.state = warp->yields ? STRAND_SPINNING : STRAND_READY;
    warp->yields = false;
    warp_push(warp, strand);
    return spent;
}
