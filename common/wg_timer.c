#include "wg_timer.h"

#include <cuda_runtime_api.h>
#include <math.h>

WgTimer wg_timer_start(const char *name)
{
    WgTimer timer = {NULL, NULL};
    if (wg_setting() == WG_TIMED_BY_GRADER)
        return timer;
    wg_range_begin(name);
    // A program's first CUDA call creates its context, which is slow. That ends before the mark.
    if (cudaEventCreate(&timer.start) == cudaSuccess && cudaEventCreate(&timer.stop) == cudaSuccess)
        cudaEventRecord(timer.start, 0);
    return timer;
}

double wg_timer_stop(WgTimer *timer)
{
    if (wg_setting() == WG_TIMED_BY_GRADER)
        return 0;
    float milliseconds = 0;
    int measured = timer->stop && cudaEventRecord(timer->stop, 0) == cudaSuccess &&
                   cudaEventSynchronize(timer->stop) == cudaSuccess &&
                   cudaEventElapsedTime(&milliseconds, timer->start, timer->stop) == cudaSuccess;
    if (timer->start)
        cudaEventDestroy(timer->start);
    if (timer->stop)
        cudaEventDestroy(timer->stop);
    *timer = (WgTimer){NULL, NULL};
    wg_range_end();
    return measured ? milliseconds * 1e3 : NAN;
}
