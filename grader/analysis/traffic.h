// Counts requests, wavefronts, bank conflicts and sectors for each instruction, under the rule in
// docs/metrics.md, and explains the wasteful ones. One thread uses a Traffic at a time.
#pragma once

#include "analysis/access.h"
#include "base/base.h"

typedef struct Traffic Traffic;

// Every metric's name. NULL-terminated.
extern const char *const METRIC_NAMES[];

// `places` has one entry for each site, and outlives the Traffic.
Traffic *traffic_new(const Place *places, uint32_t site_count);
void traffic_free(Traffic *traffic);

// Counts that many equal requests.
void traffic_repeat(Traffic *traffic, const Access *access, uint64_t times);

static inline void traffic_record(Traffic *traffic, const Access *access)
{
    traffic_repeat(traffic, access, 1);
}

// Adds `from`, which has the same sites, and empties it. The order of merging changes nothing.
void traffic_merge(Traffic *into, Traffic *from);

// These report on several Traffics together, which may have different sites.
// The shared_*, global_* and bank_efficiency metrics, as an object.
json_t *traffic_metrics(Traffic *const *traffics, int count);
// [{"file", "line", "metrics"}] for the lines that have any traffic.
json_t *traffic_lines(Traffic *const *traffics, int count);
// A bank-conflict or uncoalesced warning for each line that earns one, the costliest first.
json_t *traffic_findings(Traffic *const *traffics, int count);
