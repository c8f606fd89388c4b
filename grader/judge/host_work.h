// Notices right answers that the host worked out. Host code can do that only if the problem reaches
// it, or, where the problem is a few numbers that it is given anyway, if the answer comes from it.
#pragma once

#include "judge/case_runs.h"

// In the stage, after a call: what crossed between host and device. `metrics` are that call's.
json_t *host_work_facts(const Workload *workload, const Uploads *uploads, const json_t *metrics);

// Why a person must look at these runs, as a JSON string, or NULL. It weighs the efficiency case
// and the largest case that passes, so host code may deal with small sizes by itself.
json_t *host_work_reason(const Assignment *assignment, const CaseRun *runs, int count);
