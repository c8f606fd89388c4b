// What `warpgrade run` prints about a program.
#pragma once

#include "base/base.h"

#include <stdio.h>

// Prints the errors among `findings` that are not in `shown`, an array to which it adds them.
void print_new_errors(FILE *out, const json_t *findings, json_t *shown);

// The rest of the findings, the table of kernels and the summary.
void print_run(FILE *out, const json_t *report, json_t *shown, bool gave_times);
