#include "wg_stats.h"

#include <math.h>
#include <stdlib.h>

// Scales a median absolute deviation so that, for normal noise, it equals the standard deviation.
static const double DEVIATION_SCALE = 1.4826;

static int by_value(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static double sort_for_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, by_value);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

// Each sample lies below the true median with probability one half, whatever the noise looks like.
// So the binomial distribution says how many can be dropped from each end at a risk of 2.5%.
static size_t droppable(size_t count)
{
    double exactly = ldexp(1, -(int)count), at_most = exactly;
    for (size_t below = 0;; below++) {
        exactly *= (double)(count - below) / (double)(below + 1);
        at_most += exactly;
        if (at_most > 0.025)
            return below;
    }
}

WgSummary wg_summarize(const double *samples, size_t count)
{
    WgSummary summary = {.count = count < WG_MAX_SAMPLES ? count : WG_MAX_SAMPLES};
    count = summary.count;
    if (count == 0)
        return summary;

    double values[WG_MAX_SAMPLES];
    for (size_t i = 0; i < count; i++) {
        values[i] = samples[i];
        summary.mean += samples[i] / (double)count;
    }
    summary.median = sort_for_median(values, count);
    summary.min = values[0];
    summary.max = values[count - 1];
    summary.low = values[droppable(count)];
    summary.high = values[count - 1 - droppable(count)];

    for (size_t i = 0; i < count; i++)
        values[i] = fabs(samples[i] - summary.median);
    if (summary.median > 0)
        summary.spread = DEVIATION_SCALE * sort_for_median(values, count) / summary.median;
    for (size_t i = 0; i < count; i++)
        summary.outliers += wg_is_outlier(&summary, samples[i]);
    return summary;
}

bool wg_is_outlier(const WgSummary *summary, double sample)
{
    return fabs(sample - summary->median) > summary->median * fmax(5 * summary->spread, 0.05);
}

double wg_uncertainty(const WgSummary *summary)
{
    return summary->median > 0 ? (summary->high - summary->low) / 2 / summary->median : 0;
}
