/* Every probe's figures at one moment, and the ways to write them. */
#pragma once

#include <jansson.h>

#include "probe/counting.h"

struct sf_probe_row {
    const struct sf_probe *probe;
    uint64_t open;
    struct sf_calls tallies[SF_WINDOW_COUNT];
};

struct sf_probe_snapshot {
    /* Set by the caller. */
    struct sf_profiler *profiler;
    const struct sf_counting *counting; /* NULL if no event was asked for */
    sf_ticks now;
    struct sf_instant began, taken; /* for a dump's timestamps */
    double seconds_per_tick;
    double pair_seconds; /* what a begin and an end cost */
    const char *clock;

    uint64_t threads;
    struct sf_probe_row outside;
    struct sf_probe_row *rows; /* those that have anything to show */
    size_t row_count;
};

enum sf_status sf_snapshot_take(struct sf_probe_snapshot *snapshot, struct sf_error *err);
void sf_snapshot_free(struct sf_probe_snapshot *snapshot);
/* One row alone, which needs no sf_snapshot_take(). */
struct sf_probe_row sf_snapshot_row(const struct sf_probe_snapshot *snapshot, uint32_t id);
json_t *sf_row_name(const struct sf_probe_row *row);

/* Longest total time first. */
void sf_snapshot_sort(struct sf_probe_snapshot *snapshot, enum sf_probe_window window);
struct sf_probe_figures sf_snapshot_figures(const struct sf_probe_snapshot *snapshot,
                                            const struct sf_probe_row *row,
                                            enum sf_probe_window window);
/* In seconds, over all threads. Reading counters is only known, and added, since the start. */
double sf_snapshot_overhead(const struct sf_probe_snapshot *snapshot, enum sf_probe_window window);
/* False if no call of the probe gave a count of that event that can be trusted. */
bool sf_snapshot_event(const struct sf_probe_snapshot *snapshot, const struct sf_probe_row *row,
                       size_t event, uint64_t *count);
size_t sf_snapshot_event_count(const struct sf_probe_snapshot *snapshot);
bool sf_snapshot_simulated(const struct sf_probe_snapshot *snapshot);
/* An array of sentences: misused probes, and what could not be counted. */
json_t *sf_snapshot_problems(const struct sf_probe_snapshot *snapshot);

/* These take SF_EVERY_WINDOW too. */
enum sf_status sf_snapshot_print(struct sf_probe_snapshot *snapshot, enum sf_probe_window window,
                                 FILE *out, struct sf_error *err);
json_t *sf_snapshot_json(struct sf_probe_snapshot *snapshot, enum sf_probe_window window);
enum sf_status sf_snapshot_dump(struct sf_probe_snapshot *snapshot, const char *path,
                                struct sf_error *err);
