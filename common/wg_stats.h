// What a series of times says. Timings have a floor and a long tail, so the median and the median
// deviation lead here: nearly half of a series can spike without moving them. Needs no GPU.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { WG_MAX_SAMPLES = 1000 };

typedef struct {
    size_t count, outliers;
    double median, min, max, mean;
    double spread;    // the typical distance from the median, as a share of it
    double low, high; // a 95% confidence interval for the median; the whole range under 6 samples
} WgSummary;

// Of the first WG_MAX_SAMPLES samples. An empty series gives zeros.
WgSummary wg_summarize(const double *samples, size_t count);

// More than five spreads, and more than 5%, from the median.
bool wg_is_outlier(const WgSummary *summary, double sample);

// Half the width of the confidence interval, as a share of the median.
double wg_uncertainty(const WgSummary *summary);

#ifdef __cplusplus
}
#endif
