// One reading of one stretch of work. For a figure to quote, use wg_bench(), which repeats.
//
// A launch returns at once, long before its kernel ends, so a host clock around it times only the
// launch. A WgTimer puts its two marks in the GPU's own queue instead.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    struct CUevent_st *start, *stop; // cudaEvent_t
} WgTimer;

// `name` labels an NVTX range, which profilers show. Stop timers in the reverse order of starting.
WgTimer wg_timer_start(const char *name);

// Waits for the work, and gives the microseconds that the GPU took. After a CUDA error it gives
// NaN, and leaves the error for cudaGetLastError(). While the grader does its own timing, timers do
// nothing and give 0, so one that is left in costs no points.
double wg_timer_stop(WgTimer *timer);

// The monotonic clock, in microseconds, for host code. clock() is no substitute: it counts
// processor time, so it misses a wait and counts each thread.
double wg_now(void);

// An NVTX range by itself.
void wg_range_begin(const char *name);
void wg_range_end(void);

typedef enum {
    WG_ON_CUDA,         // the real runtime
    WG_ON_STAND_IN,     // `warpgrade check` or `run`: times are the CPU device's, not a GPU's
    WG_TIMED_BY_GRADER, // a graded run on a GPU
} WgSetting;

WgSetting wg_setting(void);

#ifdef __cplusplus
}
#endif
