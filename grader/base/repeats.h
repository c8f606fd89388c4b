// Findings as JSON that a reader could not tell apart.
#pragma once

#include "base/base.h"

// Whether one of the first `count` findings has the same places and the same message.
bool findings_hold(const json_t *findings, size_t count, const json_t *finding);
