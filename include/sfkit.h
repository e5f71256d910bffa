/* libsfkit: L3 slices of addresses, conflict-free buffers and named probes. See sfkit(3). */
#ifndef SFKIT_H
#define SFKIT_H

#include <stddef.h>
#include <stdint.h>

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
};

struct sf_buffer;

/* The memory is zeroed and virtually contiguous. `options` and `report` may be NULL. */
SF_API enum sf_status sf_buffer_pick(size_t bytes, const struct sf_buffer_options *options,
                                     struct sf_buffer **out, struct sf_buffer_report *report,
                                     struct sf_error *err);
SF_API void *sf_buffer_data(const struct sf_buffer *buffer);
SF_API void sf_buffer_free(struct sf_buffer *buffer);

/* ---- Probes. ---- */

#define SF_PROBE_BEGIN(name) ((void)0)
#define SF_PROBE_END(name) ((void)0)
#define SF_PROBE(name) ((void)0)

#ifdef __cplusplus
}
#endif

#endif
