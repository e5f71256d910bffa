/* When to read, print and change sets. Deadlines are absolute, so delays never add up. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct schedule {
    uint64_t interval_ns; /* one set's turn */
    uint64_t period_ns;   /* from the start of one round of the sets to the next; 0 for no rests */
    uint64_t poll_ns;     /* the longest time between two reads */
    uint64_t turns;       /* 0 for no end */
    size_t sets;
};

/* What every reader does at one time. */
struct step {
    uint64_t due_ns;
    bool reads; /* the set that is counting */
    bool ticks; /* and ends its turn; otherwise the read is only there to catch wraps */
    bool opens; /* the next set's turn, after that */
    bool last;
    uint64_t turns;             /* that have ended, with this step */
    uint64_t tick_ns, round_ns; /* when this turn ends, and when its round began */
    uint64_t skipped;           /* deadlines given up so far */
};

struct step schedule_start(const struct schedule *schedule, uint64_t now_ns);

/* A deadline that has only just passed is kept, so that a run of N turns takes N intervals. Those
 * that `now_ns` has left far behind are skipped; with 0, none is. */
struct step schedule_next(const struct schedule *schedule, const struct step *after,
                          uint64_t now_ns);
