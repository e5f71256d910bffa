#include "base/alarm.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static uint64_t read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SF_NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t sf_monotonic_ns(void)
{
    return read_ns(CLOCK_MONOTONIC);
}

uint64_t sf_thread_cpu_ns(void)
{
    return read_ns(CLOCK_THREAD_CPUTIME_ID);
}

void sf_alarm_ring(struct sf_alarm *alarm)
{
    atomic_store(&alarm->rung, 1);
    syscall(SYS_futex, &alarm->rung, FUTEX_WAKE_PRIVATE, INT_MAX);
}

bool sf_alarm_rung(const struct sf_alarm *alarm)
{
    return atomic_load(&alarm->rung);
}

void sf_alarm_sleep_until(const struct sf_alarm *alarm, uint64_t deadline_ns)
{
    struct timespec deadline = { (time_t)(deadline_ns / SF_NS_PER_S),
                                 (long)(deadline_ns % SF_NS_PER_S) };
    /* The bitset form is the one that takes an absolute time. */
    while (!sf_alarm_rung(alarm))
        if (syscall(SYS_futex, &alarm->rung, FUTEX_WAIT_BITSET_PRIVATE, 0, &deadline, NULL,
                    FUTEX_BITSET_MATCH_ANY) != 0 &&
            errno == ETIMEDOUT)
            return;
}
