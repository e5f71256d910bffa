/* What all threads share: the probes by name, each with its history. It never reads a clock. */
#pragma once

#include <pthread.h>

#include "probe/history.h"

enum {
    SF_MAX_PROBES = 16384,
    SF_MAX_PROBE_EVENTS = 32,
    SF_OUTSIDE = 0,  /* stands for the time outside every probe */
    SF_OVERFLOW = 1, /* takes the names that find no room */
};

enum sf_scope { SF_SCOPE_THREAD, SF_SCOPE_SOCKET, SF_SCOPE_COUNT };

/* Since the start. Threads add to these without a lock. */
struct sf_probe_counts {
    _Atomic uint64_t unmatched_ends; /* with no begin */
    _Atomic uint64_t missing_ends;   /* an outer probe or the thread ended first */
    _Atomic uint64_t too_deep;
    _Atomic uint64_t events[SF_MAX_PROBE_EVENTS];
    _Atomic uint64_t counted[SF_SCOPE_COUNT]; /* calls that are in `events` */
    _Atomic uint64_t spoiled[SF_SCOPE_COUNT]; /* calls whose counts could not be trusted */
    _Atomic sf_ticks counting;                /* spent opening and reading counters */
};

struct sf_probe {
    pthread_mutex_t lock; /* over `history`, and over handing a thread's sums to it */
    struct sf_history history;
    struct sf_probe_counts counts;
    char name[];
};

struct sf_profiler {
    struct sf_timeline line;
    pthread_mutex_t lock; /* over new names and `recorders`; taken before any probe's */
    struct sf_recorder *recorders;
    uint64_t threads; /* that ever had a recorder */
    _Atomic uint32_t probe_count;
    struct sf_probe *probes[SF_MAX_PROBES];
    _Atomic uint32_t by_name[2 * SF_MAX_PROBES]; /* open addressing; 0 is empty */
};

/* NULL if out of memory. */
struct sf_profiler *sf_profiler_new(struct sf_timeline line);
/* Once its recorders are closed. Takes NULL. */
void sf_profiler_free(struct sf_profiler *profiler);

/* 0 if there is no such probe. Takes no lock. */
uint32_t sf_profiler_find(const struct sf_profiler *profiler, const char *name);
/* Adds it if it is new. Never 0. */
uint32_t sf_profiler_intern(struct sf_profiler *profiler, const char *name);

/* For the only thread of a forked child: keeps the names, and forgets the figures, the recorders
 * and whoever held a probe's lock. */
void sf_profiler_restart(struct sf_profiler *profiler, sf_ticks now);
