/* Pages, and the traffic that a machine can drive through them. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum {
    SF_SMALL_BYTES = 4096,
    SF_HUGE_BYTES = 2 << 20,
    SF_HUGE_LINES = SF_HUGE_BYTES / SF_LINE_BYTES
};

struct sf_page_request {
    enum sf_page_size size;
    size_t count;
    size_t at_least;    /* if non-zero, settle for fewer than `count`, down to this many */
    int node;           /* -1 for any */
    bool need_physical; /* fail, rather than leave `physical` NULL, where addresses are hidden */
    bool inheritable;   /* backed by a descriptor, so that a COMMAND can map the same pages */
};

/* A virtually contiguous row of slots, each holding one page that is already faulted in. */
struct sf_pages {
    enum sf_page_size size;
    size_t page_bytes, count;
    int node;
    uint64_t *physical;     /* of each slot; NULL where the kernel hides them */
    void *data;             /* NULL if the pages are not in this process's memory */
    int fd;                 /* -1 unless inheritable */
    uint64_t *file_offsets; /* of each slot within fd */
};

static inline uint64_t sf_pages_physical(const struct sf_pages *pages, uint64_t offset)
{
    return pages->physical[offset / pages->page_bytes] + offset % pages->page_bytes;
}

size_t sf_page_bytes(enum sf_page_size size);
const char *sf_page_size_name(enum sf_page_size size); /* "4K", "2M", "1G", "thp" */
enum sf_status sf_parse_page_size(const char *text, enum sf_page_size *out, struct sf_error *err);

/* One cache line, and how often to access it. */
struct sf_touch {
    uint64_t offset; /* in bytes from the first slot */
    uint32_t times;
};

/* The list is walked in order, round after round, with a fence between rounds. A line takes part
 * in the first `times` rounds. Lines are distinct, and listed by descending `times`. */
enum sf_touch_mode {
    SF_TOUCH_INTERLEAVED, /* load, then flush without waiting */
    SF_TOUCH_SERIAL,      /* load, fence, flush, fence: the classic loop */
    SF_TOUCH_FLUSH,       /* flush only */
    SF_TOUCH_LOAD,        /* load only */
};

/* A question about 4 KiB slots: does `page` stay cached while `count` slots from `first`, all but
 * `except`, are read over and over? */
struct sf_reload {
    size_t page, first, count, except;
};

enum sf_kernel { SF_KERNEL_SUM, SF_KERNEL_REDUCTION, SF_KERNEL_WRITE };

struct sf_thread_time {
    uint64_t start_ns, stop_ns;
    uint64_t preempted_ns; /* of that, while something else had its CPU; 0 if it also slept */
};

/* Thread i, pinned to cpus[i], works on the i-th run of `bytes_per_thread` after `offset`. The
 * machine fills the memory, warms up, runs the passes and checks the result. Hooks may be NULL. */
struct sf_kernel_run {
    enum sf_kernel kernel;
    const struct sf_pages *pages;
    uint64_t offset, bytes_per_thread; /* multiples of SF_LINE_BYTES */
    uint64_t passes;
    const int *cpus;
    size_t threads;

    void *context;
    /* On thread 0 while the others wait: after the warm-up, and again when all have finished. */
    void (*around_all)(void *context, bool finished);
    /* On each thread, just before and just after its own passes. */
    void (*around_thread)(void *context, size_t thread, bool finished);

    struct sf_thread_time *times; /* out: one for each thread */
    const char *instructions;     /* out: "AVX-512", "AVX2", "SSE2", … */
};
