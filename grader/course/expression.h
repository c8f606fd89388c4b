// Arithmetic over a case's scalars, such as `4 * n + 65536`.
#pragma once

#include "base/base.h"

typedef struct {
    const char *const *names; // NULL-terminated
    const double *values;
} Scope;

// Gives NULL and sets `value`, or gives a message that the caller frees and sets `offset` to the
// mistake's place in `text`. `scope` may be NULL.
char *expression_evaluate(const char *text, const Scope *scope, double *value, size_t *offset);
