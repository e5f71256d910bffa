/* A counting session, over registers or perf_event. It owns every register that it changes. */
#pragma once

#include "counters/events.h"

struct sf_counters_request {
    const struct sf_event_set *sets; /* they take turns; the first counts from the start */
    size_t set_count;
    const int *cpus; /* whose core, fixed and perf events are counted */
    size_t cpu_count;
    const int *sockets; /* whose CHA, IMC and RAPL events are counted */
    size_t socket_count;
    /* Instead of `cpus`: follow a thread or a process through perf_event, with one reader. */
    const struct sf_perf_target *task;
};

/* One counter of one box or CPU in one set. Ordered by set, unit, socket, box, then counter. */
struct sf_column {
    const struct sf_event *event; /* the session's own copy */
    size_t set, reader;
    int socket;  /* -1 for a task */
    int box;     /* CHA or channel (with gaps); for core, fixed and perf the CPU; -1 for a task */
    int counter; /* within its box; -1 where the kernel chooses, and for APERF */
    uint64_t control; /* as programmed */
    unsigned width;   /* in bits */
    double scale;     /* joules for each count of energy; 0 for plain counts */
};

/* Columns that are read together: those of one CPU, or the boxes of one socket. */
struct sf_reader {
    int cpu; /* read it from here; -1 for a task */
    int socket;
    bool socket_wide;
};

struct sf_counters {
    struct sf_platform *platform;
    struct sf_column *columns;
    size_t column_count;
    struct sf_reader *readers;  /* the CPUs in the order asked for, then the sockets */
    size_t reader_count;        /* a CPU or a socket with nothing to count has none */
    uint64_t poll_ns;           /* read at least this often and no wrap can be missed */
    struct sf_session *session; /* private to counters/ */
};

/* SF_OK unless its unit is out of reach here, or the access path would count something else. */
enum sf_status sf_event_countable(const struct sf_platform *platform, const struct sf_event *event,
                                  struct sf_error *err);

/* Assigns counters and filters, locks, journals, programs and reads back. An impossible set, or a
 * counter that someone else holds, is refused before any write. */
enum sf_status sf_counters_open(struct sf_platform *platform,
                                const struct sf_counters_request *request, struct sf_counters **out,
                                struct sf_error *err);

/* Puts every register back, and fails if one would not go. Takes NULL. */
enum sf_status sf_counters_close(struct sf_counters *counters, struct sf_error *err);

/* Different readers may be used from different threads at once. */

/* Stores the raw value of each of the reader's columns in its current set at values[column]. */
enum sf_status sf_counters_read(struct sf_counters *counters, size_t reader, uint64_t *values,
                                struct sf_error *err);

/* SF_DISTURBED if the reader's counts since the last check cannot be trusted: a control or filter
 * was changed, a box was frozen, or the kernel lent the counters out. */
enum sf_status sf_counters_check(struct sf_counters *counters, size_t reader, struct sf_error *err);

enum sf_status sf_counters_switch(struct sf_counters *counters, size_t reader, size_t set,
                                  struct sf_error *err);

/* Until the session closes. SF_UNAVAILABLE or SF_DENIED, with nothing changed, where the access
 * path does not allow it. The CPU must lie in one of the session's sockets. */
enum sf_status sf_counters_stop_prefetchers(struct sf_counters *counters, int cpu,
                                            struct sf_error *err);

static inline uint64_t sf_delta(uint64_t before, uint64_t after, unsigned width)
{
    return (after - before) & UINT64_MAX >> (64 - width);
}

/* False if no hardware could count that much in that time, as after a reset by someone else. */
bool sf_column_plausible(const struct sf_column *column, uint64_t delta, uint64_t ns);
