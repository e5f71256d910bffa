#include "snoop/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/order.h"

static double percentile(const double *sorted, size_t count, size_t percent)
{
    if (count == 0)
        return NAN;
    size_t below = (count - 1) * percent / 100, hundredths = (count - 1) * percent % 100;
    double gap = hundredths ? sorted[below + 1] - sorted[below] : 0;
    return sorted[below] + gap * (double)hundredths / 100;
}

struct sf_spread sf_spread_of(double *values, size_t count)
{
    size_t known = 0;
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        if (!isnan(value)) {
            values[i] = values[known];
            values[known++] = value;
        }
    }
    if (known > 0)
        qsort(values, known, sizeof *values, sf_compare_doubles);
    return (struct sf_spread){
        .count = known,
        .min = percentile(values, known, 0),
        .p5 = percentile(values, known, 5),
        .p10 = percentile(values, known, 10),
        .median = percentile(values, known, 50),
        .p95 = percentile(values, known, 95),
        .max = percentile(values, known, 100),
    };
}

/* Welford's update, in which equal values give a variance of exactly 0. */
double sf_correlation(const double *x, const double *y, size_t count)
{
    double pairs = 0, mean_x = 0, mean_y = 0, xx = 0, yy = 0, xy = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(x[i]) || isnan(y[i]))
            continue;
        double dx = x[i] - mean_x, dy = y[i] - mean_y;
        pairs++;
        mean_x += dx / pairs;
        mean_y += dy / pairs;
        xx += dx * (x[i] - mean_x);
        yy += dy * (y[i] - mean_y);
        xy += dx * (y[i] - mean_y);
    }
    return pairs >= 3 && xx > 0 && yy > 0 ? xy / sqrt(xx) / sqrt(yy) : NAN;
}

void sf_histogram(const double *values, size_t count, double low, double high, size_t *bins,
                  size_t bin_count)
{
    memset(bins, 0, bin_count * sizeof *bins);
    for (size_t i = 0; i < count; i++) {
        if (!(values[i] >= low && values[i] <= high))
            continue;
        double share = high > low ? (values[i] - low) / (high - low) : 0;
        size_t bin = (size_t)(share * (double)bin_count);
        bins[bin < bin_count ? bin : bin_count - 1]++;
    }
}
