// Estimates a file without judging it first, and for any of the variants that it holds.
#pragma once

#include "judge/estimate_stage.h"

// Gives estimate_case()'s evidence for the assignment's first speed case on the course's GPU.
// The program sees `variant` as $VARIANT.
json_t *estimate_file(const Assignment *assignment, const char *path, const char *variant,
                      GError **error);
