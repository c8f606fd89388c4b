// Correctness and efficiency on the CPU device. Each case gets a stage and a program of its own, so
// whatever goes wrong in one leaves the others their limits and their points.
#pragma once

#include "judge/judge.h"
#include "judge/stage.h"

// Runs the cases, and the efficiency case if they all pass. Sets the verdict and its evidence in
// `result`. False for a fault of ours.
bool cases_judge(const JudgeRequest *request, const Program *program, const char *oracle,
                 json_t *result, GError **error);

// The work of the stage. Its job is {"case", "seed", "jobs"}, where the index past the last case
// stands for the efficiency case.
json_t *case_stage(Stage *stage, GError **error);

const Case *case_at(const Assignment *assignment, int index);

// How long a program may keep the judge waiting without using the processor.
double case_idle_seconds(const Assignment *assignment);

// The case as results list it, from what its stage saw and how its program ended.
json_t *case_outcome(const Assignment *assignment, const Case *of, const json_t *evidence,
                     const SandboxOutcome *ended);

// What the failing cases' sizes have in common, as a sentence, or NULL. Hidden cases are left out.
const char *cases_pattern(const Assignment *assignment, const json_t *cases);
