/* The processor's own counters of time and events. */
#pragma once

#include "base/alarm.h"

#if defined(__x86_64__)
#define SF_HOST_HAS_RDPMC true

static inline uint64_t sf_host_tsc(void)
{
    return __builtin_ia32_rdtsc();
}

static inline uint64_t sf_host_rdpmc(uint32_t index)
{
    uint32_t low, high;
    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(index) : "memory");
    return (uint64_t)high << 32 | low;
}
#else
#define SF_HOST_HAS_RDPMC false

static inline uint64_t sf_host_tsc(void)
{
    return sf_monotonic_ns();
}

static inline uint64_t sf_host_rdpmc(uint32_t index)
{
    (void)index;
    return 0;
}
#endif
