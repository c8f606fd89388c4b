// A course of one small assignment, out = 2 * in, for tests of what surrounds a kernel.
#pragma once

#include "support/support.h"

// Writes it in the scratch folder, and gives the path of its YAML. Every case has `trick` as its
// last argument. `keys` is more lines of the assignment, such as "forbid: [cub]".
const char *write_twice_course(int trick, const char *keys);

// The result of `check --json` on that course.
json_t *check_twice(const char *course, const char *source);

// A `score` of -1 stands for none. `words` must be somewhere in the result.
void assert_result(json_t *result, const char *verdict, double score, const char *words);
