/* One run of the kernel over a set of pages, with whatever counters the machine has. */
#pragma once

#include "counters/counters.h"
#include "snoop/figures.h"
#include "snoop/workload.h"

/* Every counter, read once. */
struct sf_snapshot {
    uint64_t ns, tsc;
    uint64_t *values;  /* raw, one for each column */
    uint64_t *read_ns; /* one for each reader */
};

/* A trial has one leg, unless it is so long that a counter could wrap twice. Then its passes are
 * shared out among several, and their times and counts add up. */
struct sf_leg {
    uint64_t passes;
    struct sf_snapshot before, after;
    struct sf_thread_time *times;
    bool overran; /* it outlasted a wrap after all, so its values mean nothing */
};

/* Belongs to the experiment, and holds until its next run. NaN is "not measured". */
struct sf_trial {
    double seconds, gb_per_s; /* all threads together */
    double eviction_rate;     /* snoop-filter evictions for each line loaded */
    double l2_miss_rate;      /* likewise */
    bool disturbed;           /* by other load on the socket, or by someone touching the counters */
    unsigned flags;           /* the same in detail: enum sf_flag */
    const char *instructions;
    const struct sf_thread_time *times; /* of the last leg */
    const double *thread_seconds;       /* over all legs */
    const double *counts;               /* for each column */
    const double *reader_seconds;       /* the time in which each reader's columns counted them */
    const struct sf_leg *legs;
    size_t leg_count;
};

struct sf_experiment;

/* Counts those of `events` that it can; an empty set or NULL leaves only the time. The workload
 * must be complete, and is copied. */
enum sf_status sf_experiment_open(struct sf_platform *platform, const struct sf_workload *workload,
                                  const struct sf_event_set *events, struct sf_experiment **out,
                                  struct sf_error *err);
/* Fails if a register could not be put back. Takes NULL. */
enum sf_status sf_experiment_close(struct sf_experiment *experiment, struct sf_error *err);

struct sf_platform *sf_experiment_platform(const struct sf_experiment *experiment);
const struct sf_workload *sf_experiment_workload(const struct sf_experiment *experiment);
/* NULL if nothing is counted. */
const struct sf_counters *sf_experiment_counters(const struct sf_experiment *experiment);

/* Which memory to run on. Passes, bytes and threads are the workload's unless they are set. */
struct sf_placement {
    const struct sf_pages *pages;
    uint64_t offset;
    uint64_t passes, bytes_per_thread;
    size_t threads; /* only the first so many run */
    bool listen;    /* if our own traffic could hide other load, idle for a moment to hear it */
    bool pages_may_move; /* their addresses are not on record, so do not check them */
};

/* SF_DISTURBED if a thread or a page moved; `out` is then a trial with that flag and no figures. */
enum sf_status sf_experiment_run(struct sf_experiment *experiment,
                                 const struct sf_placement *placement, struct sf_trial *out,
                                 struct sf_error *err);

/* The sum over the columns that have the role and were read; NaN if there is none. */
double sf_trial_count(const struct sf_trial *trial, const struct sf_counters *counters,
                      enum sf_role role);
