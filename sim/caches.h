/* Each core's L2 and each slice's snoop filter, as sets with least-recently-used replacement.
 * A line in an L2 has an entry in a filter, and losing either takes the other with it. */
#pragma once

#include "sim/state.h"

struct sim_slice_traffic {
    uint64_t lines; /* that belong to it: the first, cold pass misses each once */
    uint64_t misses, evictions;
};

struct sim_thread_traffic {
    uint64_t misses;
    uint64_t refetches; /* those of them that follow an eviction from a filter */
    unsigned home;      /* the socket that holds its memory */
};

/* Of all the timed passes together. */
struct sim_traffic {
    struct sim_slice_traffic *slices; /* of every socket, one after the other */
    struct sim_thread_traffic *threads;
};

/* The caller frees both arrays, also after a failure. */
enum sf_status sf_sim_run_caches(const struct sim *sim, const struct sf_kernel_run *run,
                                 struct sim_traffic *out, struct sf_error *err);
