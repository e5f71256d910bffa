/* The figures that follow from counts: bandwidth, IPC, clock rate, power and evictions. */
#pragma once

#include "counters/events.h"

/* What was counted over one stretch of time, by role. Starts as { 0 }. */
struct sf_tally {
    bool counted[SF_ROLE_COUNT];
    double amount[SF_ROLE_COUNT];     /* events, or joules */
    double per_second[SF_ROLE_COUNT]; /* each counter over its own measured time, summed */
    double tsc_hz;                    /* for the clock rate; 0 if unknown */
};

/* Adds one counter. `scale` is joules a count, or 0. With `ns` 0 its role has no rate. */
void sf_tally_add(struct sf_tally *tally, enum sf_role role, uint64_t count, double scale,
                  uint64_t ns);

enum sf_figure {
    SF_FIGURE_IPC,
    SF_FIGURE_GHZ, /* while not halted */
    SF_FIGURE_READ_GB_PER_S,
    SF_FIGURE_WRITE_GB_PER_S,
    SF_FIGURE_MEMORY_GB_PER_S,
    SF_FIGURE_EVICTIONS_PER_S,
    SF_FIGURE_PACKAGE_WATTS,
    SF_FIGURE_DRAM_WATTS,
    SF_FIGURE_COUNT,
};

const char *sf_figure_name(enum sf_figure figure);  /* "ipc", "read_gb_per_s" */
enum sf_role sf_figure_role(enum sf_figure figure); /* the one that it is chiefly about */
/* Whether the tally has the roles that the figure needs. */
bool sf_figure_counted(const struct sf_tally *tally, enum sf_figure figure);

/* NaN if what it needs was not counted, or if it would divide by zero. */
double sf_figure(const struct sf_tally *tally, enum sf_figure figure);
