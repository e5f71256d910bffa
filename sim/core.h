/* A CPU's own counters, and the NMI watchdog that holds one of them. */
#pragma once

#include "sim/box.h"

enum {
    SIM_MSR_EVENT_SELECT = 0x186,
    SIM_MSR_FIXED_CONTROL = 0x38d,
    SIM_MSR_GLOBAL_CONTROL = 0x38f
};
enum { SIM_WATCHDOG_COUNTER = SIM_MOST_GENERAL + 1 };

void sf_sim_core_init(struct sim *sim, int cpu);

/* False if it is none of their MSRs, or rejects the value. */
bool sf_sim_core_access(struct sim *sim, int cpu, uint64_t number, struct sim_access *access);
bool sf_sim_is_core_counter_msr(const struct sim *sim, uint64_t number);

/* What a counter is set to count, in a general counter's format; 0 if it is off. */
uint64_t sf_sim_core_control(const struct sim *sim, int cpu, unsigned counter);

static inline void sim_core_write(struct sim *sim, int cpu, uint64_t number, uint64_t value)
{
    sf_sim_core_access(sim, cpu, number, &(struct sim_access){ SIM_WRITE, value });
}
