// What the terminal and the page both say about a result's efficiency targets.
#pragma once

#include "base/base.h"

// The figure that was compared with the target. It is no number where there were no such accesses.
const json_t *target_figure(const json_t *target);

// Where the targets were graded, such as "at n=67108864, with counts scaled to n=65536". The caller
// frees it.
char *targets_sizes(const json_t *result);

// The finding that explains the points that this target loses, or NULL.
const json_t *target_finding(const json_t *result, const json_t *target);
