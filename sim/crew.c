#include "sim/crew.h"

#include <stdlib.h>
#include <sys/param.h>

#include "sim/clock.h"
#include "sim/cpus.h"
#include "sim/perf.h"

uint64_t sf_sim_now_ns(void *self)
{
    SIM_ENTER(self);
    return sim->now_ns;
}

uint64_t sf_sim_now_tsc(void *self)
{
    return sim_ticks(sf_sim_now_ns(self), SIM_TSC_MHZ);
}

enum sf_status sf_sim_pin(void *self, int cpu, struct sf_error *err)
{
    SIM_ENTER(self);
    if (cpu != -1)
        SF_TRY(sf_sim_check_cpu(sim, cpu, err));
    sf_sim_move_thread(sim, cpu);
    return SF_OK;
}

/* Returns where the thread was. */
static int move_to(void *self, int cpu)
{
    SIM_ENTER(self);
    const int before = sf_sim_pinned_cpu(sim);
    sf_sim_move_thread(sim, cpu);
    return before;
}

static enum sf_status check_crew(void *self, const struct sf_crew *crew, struct sf_error *err)
{
    SIM_ENTER(self);
    for (size_t i = 0; i < crew->count; i++)
        SF_TRY(sf_sim_check_cpu(sim, crew->cpus[i], err));
    return SF_OK;
}

struct pace {
    const struct sf_alarm *alarm;
    uint64_t start_ns, real_start_ns;
};

/* How far the clock may move towards `due`: at once, or no faster than real time. */
static uint64_t wait_for(const struct sf_crew *crew, const struct pace *pace, uint64_t due)
{
    if (!crew->open_ended || due <= pace->start_ns)
        return sf_alarm_rung(pace->alarm) ? 0 : due;
    const uint64_t wanted = due - pace->start_ns;
    sf_alarm_sleep_until(pace->alarm, wanted < UINT64_MAX - pace->real_start_ns
                                          ? pace->real_start_ns + wanted
                                          : UINT64_MAX);
    const uint64_t passed = sf_monotonic_ns() - pace->real_start_ns;
    return pace->start_ns + MIN(passed, wanted);
}

static void advance_to(void *self, uint64_t ns)
{
    SIM_ENTER(self);
    sf_sim_advance_to(sim, ns);
}

/* Visits whoever is due by `now`, and returns when the next is, or 0 if all have finished. */
static uint64_t sweep(void *self, const struct sf_crew *crew, uint64_t *dues, uint64_t now)
{
    uint64_t next = 0;
    for (size_t i = 0; i < crew->count; i++) {
        if (dues[i] && dues[i] <= now) {
            move_to(self, crew->cpus[i]);
            dues[i] = crew->visit(crew->context, i);
        }
        if (dues[i] && (!next || dues[i] < next))
            next = dues[i];
    }
    return next;
}

enum sf_status sf_sim_run_crew(void *self, const struct sf_crew *crew, struct sf_error *err)
{
    static const struct sf_alarm silent;
    SF_TRY(check_crew(self, crew, err));
    uint64_t *dues = calloc(crew->count + 1, sizeof *dues);
    if (!dues)
        return sf_fail_memory(err);
    const struct pace pace = { crew->alarm ? crew->alarm : &silent, sf_sim_now_ns(self),
                               sf_monotonic_ns() };
    for (size_t i = 0; i < crew->count; i++)
        dues[i] = pace.start_ns;

    const int cpu = move_to(self, -1);
    for (uint64_t due = pace.start_ns; due;) {
        advance_to(self, wait_for(crew, &pace, due));
        due = sweep(self, crew, dues, sf_alarm_rung(pace.alarm) ? UINT64_MAX : due);
    }
    move_to(self, cpu);
    free(dues);
    return SF_OK;
}
