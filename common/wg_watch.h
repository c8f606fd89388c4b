// Decides whether a measurement had the GPU to itself, at full speed. The times alone cannot tell:
// beside a busy process, a long kernel takes twice as long, every time, with almost no spread.
// Start from a zeroed WgWatch, and add what was seen between the timed calls. Needs no GPU.
#pragma once

#include <stddef.h>

#include "wg_nvml.h"

#ifdef __cplusplus
extern "C" {
#endif

// A turn on a shared GPU lasts about 2 ms, so a probe outlasts two. The clock's own steps are about
// a microsecond at most.
enum { WG_PROBE_NANOSECONDS = 5000000, WG_PROBE_JUMP_NANOSECONDS = 50000 };

// What the probe kernel saw: how long it watched, and how much of that it was not running.
typedef struct {
    unsigned long long nanoseconds, lost_nanoseconds;
} WgProbe;

typedef struct {
    WgProbe probed;               // in all
    unsigned probes, interrupted; // how many there were, and how many lost time
    unsigned others;              // the most other processes that were seen at once
    unsigned throttled_states;    // how many states had a slowed clock
    WgGpuState throttled;         // the last of those
} WgWatch;

void wg_watch_probe(WgWatch *watch, WgProbe probe);

// Read the state while this process has a context, just after its GPU work.
void wg_watch_state(WgWatch *watch, WgGpuState state);

enum { WG_REASON_SIZE = 160 };

// True if the measurement cannot be trusted. `reason` receives the cause, or "".
bool wg_watch_disturbed(const WgWatch *watch, char reason[WG_REASON_SIZE]);

#ifdef __cplusplus
}
#endif
