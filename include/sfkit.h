/* libsfkit: L3 slices of addresses, conflict-free buffers and named probes. See sfkit(3). */
#ifndef SFKIT_H
#define SFKIT_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define SFKIT_VERSION "1.0.0"
#define SF_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors. The library never prints a diagnostic and never exits. ---- */

enum sf_status {
    SF_OK,
    SF_INVALID,      /* a bad argument or a bad input file */
    SF_UNAVAILABLE,  /* this machine lacks what is needed */
    SF_DENIED,       /* these privileges are not enough */
    SF_BUSY,         /* another program holds the counters */
    SF_IO,           /* a file or a register could not be read or written */
    SF_NO_MEMORY,    /* an allocation failed */
    SF_DISTURBED,    /* a counter was reprogrammed, or a thread or a page moved */
    SF_INCONCLUSIVE, /* the measurement could not tell */
    SF_MISMATCH,     /* stored data disagrees with its checksum or with the machine */
    SF_INTERRUPTED,  /* a signal asked for the work to stop */
};

/* Filled in on failure with the cause and, where one is known, the remedy. May be NULL. */
struct sf_error {
    enum sf_status status;
    char message[1024];
};

/* ---- Slices. Look-ups need no privilege and may run on several threads at once. ---- */

#define SF_LINE_BYTES 64
#define SF_SLICE_UNKNOWN 255 /* the data does not determine this address's slice */

struct sf_slices;

/* Opens what sfmap stored. A NULL dir is the default store. `machine` is a SPEC such as "host";
 * NULL takes the only machine in dir, or this one if there are several. */
SF_API enum sf_status sf_slices_open(const char *dir, const char *machine, struct sf_slices **out,
                                     struct sf_error *err);
/* Opens a published table pair by the path of its BaseSequence file. */
SF_API enum sf_status sf_slices_open_table(const char *path, struct sf_slices **out,
                                           struct sf_error *err);
SF_API void sf_slices_close(struct sf_slices *slices);

SF_API unsigned sf_slices_count(const struct sf_slices *slices);
/* Non-zero if the data came from a simulated machine. */
SF_API int sf_slices_simulated(const struct sf_slices *slices);

SF_API uint8_t sf_slice_of(const struct sf_slices *slices, uint64_t physical);
SF_API void sf_slices_of(const struct sf_slices *slices, const uint64_t *physical, size_t count,
                         uint8_t *out);

/* These two take the caller's own memory, which must be resident. Reading its physical addresses
 * needs CAP_SYS_ADMIN. They refuse data from any machine but this one. */
SF_API enum sf_status sf_slice_of_pointer(const struct sf_slices *slices, const void *pointer,
                                          uint8_t *slice, struct sf_error *err);
/* Stores up to `capacity` of the buffer's lines that lie in `slice`; *found counts them all. */
SF_API enum sf_status sf_lines_in_slice(const struct sf_slices *slices, void *buffer, size_t bytes,
                                        unsigned slice, void **lines, size_t capacity,
                                        size_t *found, struct sf_error *err);

/* ---- Buffers made of pages that do not conflict in the L2 or the snoop filter. ---- */

enum sf_page_size { SF_PAGE_2M, SF_PAGE_4K, SF_PAGE_1G, SF_PAGE_THP };

/* Zero is the default for every member. */
struct sf_buffer_options {
    enum sf_page_size page_size;
    unsigned threads;     /* that will each work on one of as many equal parts; default 1 */
    const int *cpus;      /* where those threads will run; default: one a core of one socket */
    unsigned pool_factor; /* pages tried for each page kept; default 4 */
    const char *dir;      /* the map store, if not the default one */
};

/* Both figures come from fresh runs, not from those that made the choice. */
struct sf_buffer_report {
    double gb_per_s_before, gb_per_s_after;
    double eviction_rate_before, eviction_rate_after; /* NaN where there are no counters */
    double seconds;                                   /* spent picking */
    size_t unpicked_bytes;                            /* at the end, if time ran out */
};

struct sf_buffer;

/* The memory is zeroed and virtually contiguous. `options` and `report` may be NULL. */
SF_API enum sf_status sf_buffer_pick(size_t bytes, const struct sf_buffer_options *options,
                                     struct sf_buffer **out, struct sf_buffer_report *report,
                                     struct sf_error *err);
SF_API void *sf_buffer_data(const struct sf_buffer *buffer);
SF_API void sf_buffer_free(struct sf_buffer *buffer);

/* ---- Probes: named regions of your own program. ----
 *
 *     SF_PROBE_BEGIN("solve"); ... SF_PROBE_END("solve");
 *     { SF_PROBE("solve"); ... }     ends with the enclosing block
 *
 * They nest, recurse and work from any thread, but not from a signal handler. A name is any string;
 * a literal is quickest. With SFKIT_NO_PROBES defined, the three macros compile to nothing. */

/* Each ends now, and reaches back up to a tenth further than its name says. */
enum sf_probe_window {
    SF_SINCE_START,
    SF_LAST_1S,
    SF_LAST_5S,
    SF_LAST_30S,
    SF_LAST_1MIN,
    SF_LAST_5MIN,
    SF_LAST_30MIN,
    SF_LAST_1H,
    SF_LAST_5H,
    SF_LAST_24H,
    SF_EVERY_WINDOW /* for sf_probe_report() only */
};

enum sf_probe_format { SF_PROBE_TABLE, SF_PROBE_JSON };

/* Of the calls that ended in a window, on all threads. Times are in seconds. */
struct sf_probe_figures {
    uint64_t calls;
    double total, self;       /* self leaves out the probes within */
    double best, mean, worst; /* NaN without a call */
    double calls_per_s;
    double share;   /* total / elapsed: several threads can take it above 1 */
    double elapsed; /* what the window really covers */
};

/* These three may be called at any time, from any thread. */
SF_API enum sf_status sf_probe_read(const char *name, enum sf_probe_window window,
                                    struct sf_probe_figures *out, struct sf_error *err);
SF_API enum sf_status sf_probe_report(FILE *out, enum sf_probe_format format,
                                      enum sf_probe_window window, struct sf_error *err);
/* For sfkit.read() in Python. %h is the host and %j the job. Refuses a file that has data in it. */
SF_API enum sf_status sf_probe_dump(const char *path, struct sf_error *err);

/* What the macros call. `site` starts as 0 and remembers the look-up of a name that never changes;
 * it is NULL for any other name. sf_probe_begin() returns what sf_probe_leave() takes. */
#if defined(__GNUC__) && !defined(__clang__)
#define SF_HOT_API SF_API __attribute__((noplt, nothrow))
#else
#define SF_HOT_API SF_API __attribute__((nothrow))
#endif
SF_HOT_API uint32_t sf_probe_begin(uint32_t *site, const char *name);
SF_HOT_API void sf_probe_end(uint32_t *site, const char *name);
SF_HOT_API void sf_probe_leave(const uint32_t *begun);

#ifdef SFKIT_NO_PROBES
#define SF_PROBE_BEGIN(name) ((void)sizeof(*(name)))
#define SF_PROBE_END(name) ((void)sizeof(*(name)))
#define SF_PROBE(name) ((void)sizeof(*(name)))
#else
#define SF_PROBE_BEGIN(name) ((void)SF_PROBE_CALL_(sf_probe_begin, name))
#define SF_PROBE_END(name) SF_PROBE_CALL_(sf_probe_end, name)
#define SF_PROBE(name)                                                                             \
    const uint32_t SF_PROBE_JOIN_(sf_probe_scope_, __COUNTER__)                                    \
        __attribute__((cleanup(sf_probe_leave), unused)) = SF_PROBE_CALL_(sf_probe_begin, name)
#endif

/* The only pointer that GCC and Clang call constant is a literal, even after inlining. */
#define SF_PROBE_CALL_(function, name)                                                             \
    __extension__({                                                                                \
        static uint32_t sf_probe_site_;                                                            \
        function(__builtin_constant_p(name) ? &sf_probe_site_ : NULL, name);                       \
    })
#define SF_PROBE_JOIN_(a, b) SF_PROBE_PASTE_(a, b)
#define SF_PROBE_PASTE_(a, b) a##b

#ifdef __cplusplus
}
#endif

#endif
