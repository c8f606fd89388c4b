#include "wg_watch.h"

#include <stdio.h>

// The share of the GPU's time that may go elsewhere. An idle desktop still redraws now and then, so
// more is allowed when the driver knows of no other compute process.
static const double LOSS_BESIDE_OTHERS = 0.01, LOSS_ALONE = 0.05;

// Small cards touch their power cap in all normal work, so that counts only when it bites deep.
static const double CLOCK_WHEN_HOT = 0.95, CLOCK_WHEN_CAPPED = 0.7;

void wg_watch_probe(WgWatch *watch, WgProbe probe)
{
    watch->probes++;
    watch->interrupted += probe.lost_nanoseconds > 0;
    watch->probed.nanoseconds += probe.nanoseconds;
    watch->probed.lost_nanoseconds += probe.lost_nanoseconds;
}

static const char *throttle_cause(const WgGpuState *state)
{
    if (state->slowed_by & WG_SLOWED_BY_HARDWARE)
        return "a hardware slowdown";
    if ((state->slowed_by & WG_SLOWED_BY_HEAT) &&
        state->clock_mhz < CLOCK_WHEN_HOT * state->max_clock_mhz)
        return "heat";
    if ((state->slowed_by & WG_SLOWED_BY_POWER_CAP) &&
        state->clock_mhz < CLOCK_WHEN_CAPPED * state->max_clock_mhz)
        return "its power cap";
    return NULL;
}

void wg_watch_state(WgWatch *watch, WgGpuState state)
{
    if (state.processes > watch->others + 1)
        watch->others = state.processes - 1;
    if (throttle_cause(&state)) {
        watch->throttled_states++;
        watch->throttled = state;
    }
}

bool wg_watch_disturbed(const WgWatch *watch, char reason[WG_REASON_SIZE])
{
    reason[0] = '\0';
    double lost = (double)watch->probed.lost_nanoseconds, all = (double)watch->probed.nanoseconds;
    // A process that only holds memory, as an idle notebook does, takes no time from anyone. Nor
    // does a single hiccup move a median.
    bool shared = watch->others ? lost > LOSS_BESIDE_OTHERS * all
                                : lost > LOSS_ALONE * all && watch->interrupted > 1;
    if (shared)
        snprintf(reason, WG_REASON_SIZE,
                 "another process is using the GPU, and took %.0f%% of its time", 100 * lost / all);
    else if (watch->throttled_states)
        snprintf(reason, WG_REASON_SIZE, "the GPU's clock is throttled by %s, to %u of %u MHz",
                 throttle_cause(&watch->throttled), watch->throttled.clock_mhz,
                 watch->throttled.max_clock_mhz);
    return reason[0] != '\0';
}
