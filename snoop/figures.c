#include "snoop/figures.h"

#include <math.h>
#include <stdbool.h>

#include "sfkit.h"

const char *const sf_flag_names[] = { "disturbed", "reprogrammed", "implausible", "moved" };

struct sf_figures sf_figures_from(const struct sf_totals *totals)
{
    bool timed = totals->seconds > 0 && !(totals->flags & SF_FLAG_MOVED);
    double seconds = timed ? totals->seconds : NAN;
    double lines = totals->flags & SF_FLAGS_VOIDING_COUNTS ? NAN : totals->bytes / SF_LINE_BYTES;
    return (struct sf_figures){
        .seconds = seconds,
        .gb_per_s = totals->bytes / seconds / 1e9,
        .eviction_rate = totals->evictions / lines,
        .l2_miss_rate = totals->l2_misses / lines,
        .flags = totals->flags,
    };
}
