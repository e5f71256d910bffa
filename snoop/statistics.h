/* The spread of a figure over an ensemble. Every function passes over NaN, "not measured". */
#pragma once

#include <stddef.h>

/* A trial is slow if it takes this much longer than the usual time of a quick one. */
#define SF_SLOW_FACTOR 1.05

/* Quantiles are interpolated linearly, as in numpy. All NaN if `count` is 0. */
struct sf_spread {
    size_t count;
    double min, p5, p10, median, p95, max;
};

/* Reorders `values`. */
struct sf_spread sf_spread_of(double *values, size_t count);

/* The usual time of a quick trial. The median will not do, as half of them may be slow; nor will
 * the minimum, which is one trial's luck. */
static inline double sf_quick_seconds(struct sf_spread seconds)
{
    return seconds.p10;
}

/* Pearson's r. NaN for fewer than three pairs, or if either side never varies. */
double sf_correlation(const double *x, const double *y, size_t count);

/* Counts into equal bins from `low` to `high`, both included. Values outside are left out. */
void sf_histogram(const double *values, size_t count, double low, double high, size_t *bins,
                  size_t bin_count);
