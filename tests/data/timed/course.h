// The course that styles.cu is handed in to, for the tests and the benchmark of timing.
#pragma once

#include "styles.h"

// Takes extra top-level keys, host_seconds, and the speed case's n and style.
#define TIMED_COURSE                                                                               \
    "format: 1\n%s\n"                                                                              \
    "assignments:\n"                                                                               \
    "  - name: advance\n"                                                                          \
    "    title: Advance\n"                                                                         \
    "    limits: {host_seconds: %d}\n"                                                             \
    "    arguments:\n"                                                                             \
    "      - {name: in, type: float, shape: [n], role: input, fill: {min: 1, max: 100}}\n"         \
    "      - {name: out, type: float, shape: [n], role: output}\n"                                 \
    "      - {name: counts, type: int, shape: [n], role: inout}\n"                                 \
    "      - {name: n, type: int}\n"                                                               \
    "      - {name: style, type: int}\n"                                                           \
    "    correctness: {points: 80, tolerance: {relative: 1e-6}, cases: [{n: 300, style: 0}]}\n"    \
    "    speed: {points: 20, zero_at: 0.1, full_at: 0.8, reference_copy_share: 0.5,\n"             \
    "            cases: [{n: %d, style: %d}]}\n"
