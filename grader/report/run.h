// The analysis that `warpgrade run` prints, from the JSON that --report writes.
#pragma once

#include <stdio.h>

#include "base/base.h"

// `gave_times`: the program asked for the time between two events, so it is told what that means.
void print_run(FILE *out, const json_t *report, bool gave_times);
