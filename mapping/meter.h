/* Accesses lines of a page, and says what each slice of the socket counted meanwhile. */
#pragma once

#include "base/table_pair.h"
#include "counters/counters.h"
#include "mapping/mapper.h"

/* Prefetchers stay within a row: the 64 lines of 4 KiB. */
enum { SF_ROW_LINES = 64, SF_ROWS = SF_HUGE_LINES / SF_ROW_LINES, SF_MAX_BATCH = SF_ROWS };

/* Lines by their index in the page, each with how often to access it, in descending order. */
struct sf_batch {
    size_t count;
    uint16_t lines[SF_MAX_BATCH];
    uint32_t times[SF_MAX_BATCH];
    bool serial; /* the classic loop, with a baseline of its own */
};

struct sf_counts {
    double ns;
    double lookups[SF_MAX_SLICES];
};

struct sf_meter {
    struct sf_machine *machine;
    struct sf_counters *counters;
    unsigned slices;
    bool prefetching;
    struct sf_page page;

    /* Each reading is the next one's baseline, while it is fresh. */
    uint64_t *raw, *baseline;
    uint64_t baseline_ns, fresh_until_ns;
};

/* Pins the calling thread to a CPU of the node. `meter` starts as { 0 }; close it on failure too.
 */
enum sf_status sf_meter_open(struct sf_meter *meter, struct sf_platform *platform, int node,
                             struct sf_error *err);
enum sf_status sf_meter_close(struct sf_meter *meter, struct sf_error *err);

uint64_t sf_meter_address(const struct sf_meter *meter, unsigned line);

/* How many of these lines, from the first on, can share a batch. */
size_t sf_meter_batchable(const struct sf_meter *meter, const uint16_t *lines, size_t count);

/* A cached line makes no lookup, so lines go through this before their first batch. */
void sf_meter_evict(struct sf_meter *meter, const uint16_t *lines, size_t count);

enum sf_status sf_meter_count(struct sf_meter *meter, const struct sf_batch *batch,
                              struct sf_counts *out, struct sf_error *err);
