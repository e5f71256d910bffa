#include "snoop/figures.h"

#include <math.h>

#include "sfkit.h"

const char *const sf_flag_names[] = { "disturbed", "reprogrammed", "implausible", "moved" };

struct sf_figures sf_figures_from(const struct sf_totals *totals)
{
    bool timed = totals->seconds > 0 && !(totals->flags & SF_FLAG_MOVED);
    double seconds = timed ? totals->seconds : NAN;
    double lines = totals->flags & SF_FLAGS_VOIDING_COUNTS ? NAN : totals->bytes / SF_LINE_BYTES;
    /* A wrong event code also counts 0, so a 0 stands only if the L2s hardly missed either. */
    bool doubtful = totals->unconfirmed && totals->evictions == 0 &&
                    !(totals->l2_misses / lines <= SF_EVICTING_RATE);
    double evictions = doubtful ? NAN : totals->evictions;
    return (struct sf_figures){
        .seconds = seconds,
        .gb_per_s = totals->bytes / seconds / 1e9,
        .evictions = evictions,
        .eviction_rate = evictions / lines,
        .l2_miss_rate = totals->l2_misses / lines,
        .flags = totals->flags,
    };
}
