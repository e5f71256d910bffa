#include "snoop/verdict.h"

#include <math.h>
#include <stdlib.h>

#include "snoop/statistics.h"

/* Times the quick runs' evictions. */
#define STANDING_OUT 1.25
/* The most that one eviction can cost: a core waits, alone, for the line to come from memory. */
#define WORST_SECONDS_AN_EVICTION 200e-9
/* Even at that price they must account for this much of the time that was lost. */
#define SHARE_OF_LOSS 0.5

const char *sf_cause_name(enum sf_cause cause)
{
    static const char *const names[] = { "none", "unknown", "snoop_filter", "other", "mixed" };
    return names[cause];
}

static bool is_slow(const struct sf_verdict *verdict, const struct sf_run *run)
{
    return !run->failed && run->figures.seconds > SF_SLOW_FACTOR * verdict->quick_seconds;
}

enum sf_cause sf_verdict_cause(const struct sf_verdict *verdict, const struct sf_run *run)
{
    if (!is_slow(verdict, run))
        return SF_CAUSE_NONE;
    const struct sf_figures *figures = &run->figures;
    double usual = verdict->quick_evictions, quick = verdict->quick_seconds;
    if (isnan(figures->evictions) || isnan(usual))
        return SF_CAUSE_UNKNOWN;
    /* The quick runs paid for their own evictions, which limits the price as well. */
    double price = fmin(WORST_SECONDS_AN_EVICTION, quick / usual);
    if ((figures->evictions - usual) * price < SHARE_OF_LOSS * (figures->seconds - quick))
        return SF_CAUSE_OTHER;

    /* The evictions are the whole socket's. A trial is flagged if there was other load, but a
     * command is not, and a longer run gathers more of that load's evictions. */
    if (isnan(run->passes))
        usual *= figures->seconds / quick;
    bool own = figures->evictions > STANDING_OUT * usual && !(figures->flags & SF_FLAG_DISTURBED);
    return own ? SF_CAUSE_FILTER : SF_CAUSE_UNKNOWN;
}

static void find_yardsticks(const struct sf_recording *recording, double *seconds,
                            double *evictions, struct sf_verdict *verdict)
{
    size_t count = recording->run_count;
    for (size_t i = 0; i < count; i++) {
        seconds[i] = recording->runs[i].failed ? NAN : recording->runs[i].figures.seconds;
        evictions[i] = recording->runs[i].figures.evictions;
    }
    verdict->correlation = sf_correlation(evictions, seconds, count);
    struct sf_spread times = sf_spread_of(seconds, count);
    verdict->compared = times.count;
    verdict->quick_seconds = sf_quick_seconds(times);

    for (size_t i = 0; i < count; i++)
        if (recording->runs[i].failed || is_slow(verdict, &recording->runs[i]))
            evictions[i] = NAN;
    verdict->quick_evictions = sf_spread_of(evictions, count).median;
}

enum sf_status sf_verdict_reach(const struct sf_recording *recording, struct sf_verdict *out,
                                struct sf_error *err)
{
    double *scratch = calloc(2 * recording->run_count, sizeof *scratch);
    if (!scratch)
        return sf_fail_memory(err);
    *out = (struct sf_verdict){ 0 };
    find_yardsticks(recording, scratch, scratch + recording->run_count, out);
    free(scratch);

    for (size_t i = 0; i < recording->run_count; i++) {
        enum sf_cause cause = sf_verdict_cause(out, &recording->runs[i]);
        out->slow += cause != SF_CAUSE_NONE;
        out->by_filter += cause == SF_CAUSE_FILTER;
        out->by_other += cause == SF_CAUSE_OTHER;
        out->rated += !isnan(recording->runs[i].figures.eviction_rate);
        out->evicting += recording->runs[i].figures.eviction_rate > SF_EVICTING_RATE;
    }
    if (out->by_filter)
        out->cause = out->by_other ? SF_CAUSE_MIXED : SF_CAUSE_FILTER;
    else if (out->by_other)
        out->cause = SF_CAUSE_OTHER;
    else
        out->cause = out->slow || out->compared < 2 ? SF_CAUSE_UNKNOWN : SF_CAUSE_NONE;
    return SF_OK;
}
