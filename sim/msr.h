/* Which MSR is what. */
#pragma once

#include "sim/box.h"

/* False if there is no such register, or it rejects the write. */
bool sf_sim_msr_access(struct sim *sim, int cpu, uint64_t number, struct sim_access *access);

uint32_t sf_sim_cha_msr(const struct sim_design *design, unsigned box);

/* MSR 0x1a4, which the threads of a core share. */
static inline uint64_t *sim_prefetchers(struct sim *sim, int cpu)
{
    return &sim->cpus[sim->topology->cpus[cpu].core].prefetchers;
}
