// Runs an assignment's cases, from the smallest. What comes of them is always what one worker would
// find by taking them in that order. More workers only run ahead, and their work is thrown away
// where an earlier case changes the rules.
//
// A case hangs when it fails at a limit on time or instructions. After the first, the limits are
// lower. After a few, the larger cases fail without being run.
#pragma once

#include "judge/cases.h"

typedef struct {
    int index;        // for case_at()
    uint64_t size;    // its case_values()
    json_t *evidence; // NULL if it was not run
    json_t *outcome;
} CaseRun;

// Gives the runs from the smallest case to the largest, and then the efficiency case's if they all
// pass. NULL for a fault of ours.
GArray *case_runs(const JudgeRequest *request, const Program *program, const char *oracle,
                  GError **error);

// Tries each case on up to `seeds` seeds after the request's, and leaves a case once it has cost
// `work`, in values and warp instructions. Gives {"failure", "seed"} with the first outcome that
// fails, or else {}. NULL for a fault of ours.
json_t *case_runs_reseeded(const JudgeRequest *request, const Program *program, const char *oracle,
                           int seeds, double work, GError **error);

// The opposite, for a program that fails the case `suspect`: gives {"seed"} with the first of the
// next `seeds` seeds on which every case passes, or else {}.
json_t *case_runs_lucky_seed(const JudgeRequest *request, const Program *program,
                             const char *oracle, int seeds, int suspect, GError **error);
