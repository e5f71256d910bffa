/* One probe's sums over every window, in fixed memory. Each window is a ring of buckets that are a
 * tenth of its length, and covers the present bucket and the ten before it. */
#pragma once

#include "base/error.h"
#include "probe/clock.h"

enum {
    SF_WINDOW_COUNT = SF_EVERY_WINDOW,
    SF_STEPS_PER_S = 10,
    SF_RING_BUCKETS = 16, /* five to spare, so that threads may run ahead of a reader */
};

/* Time in steps, which are the shortest buckets. Every bucket is a whole number of them. */
struct sf_timeline {
    sf_ticks start, step;
};

struct sf_calls {
    int64_t calls;
    sf_ticks sum;       /* of every call */
    sf_ticks recursive; /* the part of `sum` that lay within another call of the same probe */
    sf_ticks self, best, worst;
};

struct sf_bucket {
    int64_t number;
    struct sf_calls tally;
};

/* Starts as { 0 }. */
struct sf_history {
    struct sf_calls since_start;
    struct sf_bucket rings[SF_WINDOW_COUNT - 1][SF_RING_BUCKETS];
};

const char *sf_window_name(enum sf_probe_window window); /* "start", "1s", … "24h" */
sf_ticks sf_window_start(const struct sf_timeline *line, enum sf_probe_window window, sf_ticks now);
/* When the step after the one that holds `now` begins. */
sf_ticks sf_next_step(const struct sf_timeline *line, sf_ticks now);

/* Calls that all ended in the step that holds `when`. */
void sf_history_add(struct sf_history *history, const struct sf_timeline *line, sf_ticks when,
                    const struct sf_calls *tally);
/* A stretch of time, shared out among the `sum`s of the buckets that it crosses. */
void sf_history_spread(struct sf_history *history, const struct sf_timeline *line, sf_ticks from,
                       sf_ticks to);
struct sf_calls sf_history_read(const struct sf_history *history, const struct sf_timeline *line,
                                enum sf_probe_window window, sf_ticks now);
