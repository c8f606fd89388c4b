// The part of wg_timer.h that makes no CUDA call, so that a program without CUDA can link it.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <time.h>

#include "wg_timer.h"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangePushA(name) (void)(name)
#define nvtxRangePop()
#endif

// Only warpgrade's stand-in for the CUDA runtime defines this.
extern int wg_stand_in(void) __attribute__((weak));

WgSetting wg_setting(void)
{
    return wg_stand_in ? (WgSetting)wg_stand_in() : WG_ON_CUDA;
}

double wg_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

void wg_range_begin(const char *name)
{
    nvtxRangePushA(name);
}

void wg_range_end(void)
{
    nvtxRangePop();
}
