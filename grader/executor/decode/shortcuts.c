// Picks each op's short way through the interpreter, once its slots are known.
#include "executor/decode/decoder.h"

static Shortcut for_registers(const Op *op)
{
    Slot to = op->results[0], from = op->sources[0];
    if (op->code == OP_ALU)
        return op->alu.vector && !op->alu.inner && op->source_count <= 3 ? SHORTCUT_VECTOR
                                                                         : SHORTCUT_NONE;
    if (op->code == OP_MOVE && to != from && (to & from & (SLOT_NARROW | SLOT_WIDE)))
        return to & SLOT_NARROW ? SHORTCUT_COPY_NARROW : SHORTCUT_COPY_WIDE;
    if (op->code == OP_SPECIAL && op->special.name <= SPECIAL_GRID_SIZE && (to & SLOT_NARROW))
        return op->special.name == SPECIAL_THREAD ? SHORTCUT_THREAD : SHORTCUT_UNIFORM;
    return SHORTCUT_NONE;
}

static Shortcut shortcut_for(const Op *op, bool may_overwrite)
{
    if (op->code == OP_BRANCH)
        return SHORTCUT_BRANCH;
    if (op->guard)
        return SHORTCUT_NONE;
    if (op->code == OP_NOTHING)
        return SHORTCUT_NOTHING;
    if (op->code == OP_LOAD || op->code == OP_STORE)
        return op->code == OP_LOAD ? SHORTCUT_LOAD : SHORTCUT_STORE;
    return may_overwrite ? for_registers(op) : SHORTCUT_NONE;
}

void find_shortcuts(Op *ops, const Routine *routine)
{
    for (Op *op = ops + routine->entry; op < ops + routine->end; op++) {
        op->shortcuts[STRAND_WHOLE] = shortcut_for(op, true);
        op->shortcuts[STRAND_PARTIAL] = shortcut_for(op, op->unmasked);
    }
}
