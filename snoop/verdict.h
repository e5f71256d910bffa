/* Did the snoop filter make the slow runs slow? Only measurements answer: the model has no vote. */
#pragma once

#include "snoop/recording.h"

enum sf_cause {
    SF_CAUSE_NONE, /* the run was not slow, or it failed */
    SF_CAUSE_UNKNOWN,
    SF_CAUSE_FILTER,
    SF_CAUSE_OTHER,
    SF_CAUSE_MIXED, /* of a recording: some slow runs are the filter's doing, and some are not */
};

const char *sf_cause_name(enum sf_cause cause); /* "snoop_filter", "other", …; "none" */

struct sf_verdict {
    enum sf_cause cause;
    size_t compared;            /* the runs that did not fail */
    size_t slow;                /* of those */
    size_t by_filter, by_other; /* of the slow ones; of the rest we cannot tell */
    size_t rated;               /* the runs, slow or not, whose evictions a line are known */
    size_t evicting;            /* of those, with over SF_EVICTING_RATE evictions a line */
    double quick_seconds;       /* NaN if every run failed */
    double quick_evictions;     /* the median of the runs that were not slow */
    double correlation;         /* of evictions and time */
};

enum sf_status sf_verdict_reach(const struct sf_recording *recording, struct sf_verdict *out,
                                struct sf_error *err);
enum sf_cause sf_verdict_cause(const struct sf_verdict *verdict, const struct sf_run *run);
