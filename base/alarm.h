/* Clocks, and sleeps that another thread or a signal handler can cut short. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define SF_NS_PER_S UINT64_C(1000000000)

struct sf_alarm {
    _Atomic uint32_t rung;
};

uint64_t sf_monotonic_ns(void);
uint64_t sf_thread_cpu_ns(void);

/* Wakes every sleeper, now and from now on. Safe in a signal handler. */
void sf_alarm_ring(struct sf_alarm *alarm);
bool sf_alarm_rung(const struct sf_alarm *alarm);
/* Sleeps until the monotonic clock reads `deadline_ns` or the alarm rings. */
void sf_alarm_sleep_until(const struct sf_alarm *alarm, uint64_t deadline_ns);
