// Inside the stage: one speed case on the estimating device.
#pragma once

#include "estimate/profile.h"
#include "judge/stage.h"

// Calls the entry function of the program at the other end of `socket`, which it takes over. Gives
// estimating_device_report(), with "used": the share of each argument that was read or written.
// It has "idle": true if the program kept it waiting.
json_t *estimate_case(const GpuProfile *gpu, const Assignment *assignment, const Case *of,
                      const Oracle *oracle, const Program *program, int socket, GError **error);

// The job is {"case": its index among the speed cases, "gpu": a profile}.
json_t *estimate_stage(Stage *stage, GError **error);
