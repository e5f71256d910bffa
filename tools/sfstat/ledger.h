/* Turns raw readings into counts: for the interval, the run and the whole. */
#pragma once

#include "tools/sfstat/sampler.h"

/* Why a count cannot be taken at its word. */
enum flag {
    FLAG_DISTURBED = 1,    /* the kernel lent the counter out, or we were too late for a wrap */
    FLAG_REPROGRAMMED = 2, /* someone else changed a control register */
    FLAG_IMPLAUSIBLE = 4,  /* more than the hardware can count in that time */
    FLAG_UNCONFIRMED = 8,  /* the count is sound, but the event's code is in doubt */
    FLAGS_SUSPECT = FLAG_DISTURBED | FLAG_REPROGRAMMED | FLAG_IMPLAUSIBLE,
};

/* Takes the lowest flag out of `flags` and gives its name; NULL when none is left. */
const char *flag_take(unsigned *flags);

/* What one column counted. */
struct amount {
    uint64_t count;
    uint64_t ns, tsc; /* for which it was counting; 0 if it never was */
    uint64_t end_ns;  /* its last read */
    unsigned flags;
};

enum span { SPAN_TICK, SPAN_RUN, SPAN_TOTAL, SPAN_COUNT };

struct ledger {
    size_t column_count;
    struct amount *spans[SPAN_COUNT]; /* each has one for each column */
    struct baseline *baselines;
    struct sf_error problem; /* the first that the counts themselves showed; SF_OK for none */
};

enum sf_status ledger_open(struct ledger *ledger, size_t column_count, struct sf_error *err);
void ledger_close(struct ledger *ledger);

/* Adds what was counted since the reading before to every span, and gives the flags of that. */
unsigned ledger_enter(struct ledger *ledger, const struct sf_counters *counters,
                      const struct reading *reading);
void ledger_clear(struct ledger *ledger, enum span span);
