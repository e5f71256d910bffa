/* Memory traffic whose amount is known, with a session's counts of it. */
#pragma once

#include "counters/counters.h"

enum sf_traffic {
    SF_TRAFFIC_LINE,  /* one line, loaded and flushed over and over */
    SF_TRAFFIC_PAGE,  /* likewise every line of 2 MiB */
    SF_TRAFFIC_READ,  /* one thread sums a buffer several times the size of the caches */
    SF_TRAFFIC_WRITE, /* or overwrites it */
    SF_TRAFFIC_CROWD, /* every core fills its L2 from small pages, which overfills the filter */
    SF_TRAFFIC_COUNT,
};

struct sf_traffic_counts {
    uint64_t *deltas; /* one for each column; the caller frees them, also after a failure */
    uint64_t lines, ns;
};

const char *sf_traffic_name(enum sf_traffic traffic);

/* From `cpu`, where the session's readers are, and in the memory of its node. */
enum sf_status sf_traffic_count(struct sf_counters *counters, enum sf_traffic traffic, int cpu,
                                struct sf_traffic_counts *out, struct sf_error *err);
