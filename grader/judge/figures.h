// From counts to the figures that efficiency targets are compared with. Each figure is weighed
// against what the problem needs, never against the program's own total, so no added work can
// improve one.
#pragma once

#include "course/course.h"

// One case's census_report()s. Either may be NULL, and so may `of` if there is no such case.
typedef struct {
    const Case *of;
    const json_t *own, *reference;
} Counted;

// Gives the result's "work": for each metric, and for "span", "repeated_traffic" and
// "global_traffic", a {"value", "case", "finding"}. Where both cases have own counts, each figure
// is the worse of the two.
json_t *figures_of(const Assignment *assignment, const Counted *small, const Counted *timed);
