/* Counters for regions. Always through perf_event: the kernel then puts every register back,
 * however the user's program ends. */
#pragma once

#include "counters/counters.h"
#include "probe/profiler.h"

/* What was asked for and can be had. It lasts as long as the process. */
struct sf_counting {
    struct sf_machine *machine;
    struct sf_platform *platform;
    struct sf_event events[SF_MAX_PROBE_EVENTS]; /* those of threads, then those of sockets */
    size_t event_count, thread_event_count;
    struct sf_counters *sockets; /* shared by all threads; NULL if there is none */
    pthread_mutex_t sockets_lock;
    uint64_t socket_faults;
    struct sf_strings problems; /* why something that was asked for is not counted */
};

struct sf_thread_counting;

/* What cannot be counted is left out, with a problem. `machine` is a SPEC or NULL. Returns NULL
 * only if out of memory. */
struct sf_counting *sf_counting_open(const char *events, const char *machine);
enum sf_scope sf_counting_scope(const struct sf_counting *counting, size_t event);

/* For the calling thread. NULL if out of memory. */
struct sf_thread_counting *sf_thread_counting_open(struct sf_counting *counting);
void sf_thread_counting_close(struct sf_thread_counting *thread); /* takes NULL */

/* `depth` is that of the call's frame. */
void sf_thread_counting_begin(struct sf_thread_counting *thread, size_t depth);
void sf_thread_counting_end(struct sf_thread_counting *thread, size_t depth,
                            struct sf_probe_counts *into);
