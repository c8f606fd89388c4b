// The parts of verify.h.
#pragma once

#include "judge/judge.h"

json_t *check_new(const char *subject);
void check_problem(json_t *check, const char *format, ...) G_GNUC_PRINTF(2, 3);

// What a file is there to show, by where it lies.
typedef enum { FILE_SKELETON, FILE_STEP, FILE_REFERENCE, FILE_ALSO, FILE_WRONG } FileRole;

// Holds a file's result to its role, and to the `// expect` comments in its source.
void check_file(json_t *check, FileRole role, const json_t *result, DeviceChoice device);

// Adds checks that the cases and their tolerance refuse lazy answers and admit honest ones. It runs
// the assignment's C code in this process.
void check_cases(json_t *checks, const Assignment *assignment, const Workshop *workshop,
                 uint32_t seed);
