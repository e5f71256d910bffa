/* One run of the kernel over a set of pages, with whatever counters the machine has. */
#pragma once

#include "counters/counters.h"

struct sf_workload {
    enum sf_kernel kernel;
    int *cpus; /* one for each thread, all on one socket; owned */
    size_t threads;
    uint64_t bytes_per_thread, passes;
    int socket, node; /* -1: not yet chosen */
};

/* Checks what is set, and takes every member that is 0, NULL or -1 from the machine, the cpuset and
 * OMP_*: one thread a core of one socket, 95% of L2, 1,000 passes. `node` stays -1 if the threads
 * span several. */
enum sf_status sf_workload_complete(struct sf_workload *workload, const struct sf_machine *machine,
                                    struct sf_error *err);
void sf_workload_free(struct sf_workload *workload);

/* Belongs to the experiment, and holds until its next run. NaN is "not measured". */
struct sf_trial {
    double seconds, gb_per_s; /* all threads together */
    double eviction_rate;     /* snoop-filter evictions for each line loaded */
    double l2_miss_rate;      /* likewise */
    bool disturbed;           /* by other load on the socket, or by someone touching the counters */
    const struct sf_thread_time *times;
    const uint64_t *before, *after;       /* raw, one for each column */
    const uint64_t *before_ns, *after_ns; /* one for each reader */
};

struct sf_experiment;

/* Counts those of `events` that it can; an empty set leaves only the time. */
enum sf_status sf_experiment_open(struct sf_platform *platform, const struct sf_workload *workload,
                                  const struct sf_event_set *events, struct sf_experiment **out,
                                  struct sf_error *err);
/* Fails if a register could not be put back. Takes NULL. */
enum sf_status sf_experiment_close(struct sf_experiment *experiment, struct sf_error *err);

struct sf_platform *sf_experiment_platform(const struct sf_experiment *experiment);
const struct sf_workload *sf_experiment_workload(const struct sf_experiment *experiment);
/* NULL if nothing is counted. */
const struct sf_counters *sf_experiment_counters(const struct sf_experiment *experiment);

/* Which memory to run on. The last three are the workload's unless they are set. */
struct sf_placement {
    const struct sf_pages *pages;
    uint64_t offset;
    uint64_t passes, bytes_per_thread;
    size_t threads; /* only the first so many run */
};

/* SF_DISTURBED if a thread or a page moved. */
enum sf_status sf_experiment_run(struct sf_experiment *experiment,
                                 const struct sf_placement *placement, struct sf_trial *out,
                                 struct sf_error *err);
