/* The probes' clock: the TSC where it is invariant, and otherwise the monotonic clock. */
#pragma once

#include "base/alarm.h"

/* Signed, so that a little skew between two CPUs is a little error and not 2^64. */
typedef int64_t sf_ticks;

struct sf_instant {
    uint64_t ns;
    sf_ticks tsc;
};

struct sf_clock {
    bool tsc;
    struct sf_instant origin;
};

static inline sf_ticks sf_tsc(void)
{
#ifdef __x86_64__
    return (sf_ticks)__builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

static inline sf_ticks sf_clock_now(const struct sf_clock *clock)
{
    return __builtin_expect(clock->tsc, true) ? sf_tsc() : (sf_ticks)sf_monotonic_ns();
}

static inline sf_ticks sf_clock_at(const struct sf_clock *clock, struct sf_instant instant)
{
    return clock->tsc ? instant.tsc : (sf_ticks)instant.ns;
}

/* Both clocks, read as nearly together as they can be. */
struct sf_instant sf_instant_now(void);

bool sf_tsc_is_invariant(void);

/* Measured since the origin, so it sharpens as the program runs. */
double sf_clock_seconds_per_tick(const struct sf_clock *clock);
