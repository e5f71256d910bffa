/* perf_event groups, as much of them as counting needs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct sf_perf_event {
    uint32_t type;      /* PERF_TYPE_*, or a PMU's `type` file */
    uint64_t config[3]; /* config, config1, config2 */
    bool exclude_user, exclude_kernel;
};

/* As in perf_event_open(2): pid -1 with a CPU, or a pid (0 is this thread) with CPU -1. */
struct sf_perf_target {
    pid_t pid;
    int cpu;
    bool children; /* count its threads and children too */
    bool on_exec;  /* start at its next exec */
};

/* Running falls behind enabled while the kernel lends the counters to someone else. */
struct sf_perf_times {
    uint64_t enabled_ns, running_ns;
};

struct sf_perf_group;
