// Judges the work that a correct program does where its time is spent: at the timed size, or else
// in the efficiency case. docs/efficiency.md has the rules. No GPU is used, so the outcome is the
// same on every machine.
#pragma once

#include "judge/judge.h"

// Sets the result's "work". Where the program fails at a timed size, it sets the verdict and
// "timed_case" instead. `reference` is from reference_counts(). False for a fault of ours.
bool work_judge(const JudgeRequest *request, const Program *program, const char *oracle,
                const json_t *reference, json_t *result, GError **error);

// What the reference's work shows about the needs of the problem: {"efficiency": counts, "timed":
// [{"counts", "used"}]}, with numbers only. It is empty if there is no reference that compiles.
json_t *reference_counts(const JudgeRequest *request, const Program *reference, const char *oracle,
                         GError **error);

// A copy of the course that has no references keeps their counts in the exercises' folders, so that
// it gives the same points.
#define REFERENCE_COUNTS_FILE "reference-counts.json"
char *reference_counts_path(const Assignment *assignment);
json_t *reference_counts_load(const Assignment *assignment, GError **error);

// The text of that file. It builds and runs the reference.
char *judge_reference_counts(const Assignment *assignment, GError **error);
