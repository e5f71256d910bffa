/* Reads a session on a schedule, each reader from a thread that is bound to its CPU. */
#pragma once

#include "counters/counters.h"
#include "tools/sfstat/schedule.h"

enum reading_kind { READING_OPENS, READING_POLL, READING_TICK };

/* One set, as every reader found it. */
struct reading {
    enum reading_kind kind;
    size_t set;
    bool last;          /* nothing follows it */
    uint64_t *values;   /* raw, for each column; only those of `set` were read */
    uint64_t *ns, *tsc; /* for each reader */
    size_t earliest;    /* the reader that was read first */
    bool *disturbed;    /* for each reader: since the reading before */
};

struct sampler {
    struct sf_counters *counters;
    struct schedule schedule; /* its poll_ns is filled in from the session */
    struct sf_alarm *stop;    /* ends the run with a last, shorter tick; a failure rings it too */
    bool open_ended;          /* only `stop` will end it */

    /* One call at a time, from any thread. A failure ends the run. */
    enum sf_status (*take)(void *context, const struct reading *reading, struct sf_error *err);
    void *context;

    uint64_t skipped;            /* out: deadlines that were given up */
    struct sf_error disturbance; /* out: the first; its status is SF_OK if there was none */
};

enum sf_status sampler_run(struct sampler *sampler, struct sf_error *err);
