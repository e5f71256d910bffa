/* Reading a perf event without a system call, by way of its mapped page. */
#pragma once

#include <linux/perf_event.h>

#include "machine/perf.h"

/* The instructions that it takes, so that a test can stand in for them. */
struct sf_rdpmc_hardware {
    uint64_t (*counter)(uint32_t index);
    uint64_t (*tsc)(void);
};

/* The caller must be where the event counts: on its thread, or on its CPU. False if the kernel
 * does not allow it or the event is not on a counter now. `times` may be NULL. */
static inline bool sf_rdpmc_read(const volatile struct perf_event_mmap_page *page,
                                 struct sf_rdpmc_hardware hardware, uint64_t *value,
                                 struct sf_perf_times *times)
{
    uint32_t sequence;
    do {
        sequence = page->lock;
        const uint32_t index = page->index;
        const unsigned width = page->pmc_width;
        if (!page->cap_user_rdpmc || index == 0 || width == 0 || (times && !page->cap_user_time))
            return false;

        /* The kernel starts a counter below zero, so its sign is part of the count. */
        const int64_t count =
            (int64_t)(hardware.counter(index - 1) << (64 - width)) >> (64 - width);
        *value = (uint64_t)page->offset + (uint64_t)count;
        if (times) {
            const uint64_t since =
                page->time_offset +
                (uint64_t)((__uint128_t)hardware.tsc() * page->time_mult >> page->time_shift);
            times->enabled_ns = page->time_enabled + since;
            times->running_ns = page->time_running + since;
        }
    } while (page->lock != sequence);
    return true;
}
