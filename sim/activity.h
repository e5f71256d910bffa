/* What has happened so far: the traffic that we drove, and the background that time brings. */
#pragma once

#include "sim/state.h"

enum sim_signal {
    /* Of a CPU. */
    CYCLES,
    REFERENCE_CYCLES,
    INSTRUCTIONS,
    BRANCHES,
    MISPREDICTIONS,
    LOADS,
    STORES,
    L1_FILLS,
    L2_MISSES,
    L2_FILLS,
    L3_MISSES,
    /* Of a slice. */
    UNCORE_TICKS,
    READ_MISSES,
    READ_HITS,
    WRITE_LOOKUPS,
    REQUESTS,
    OCCUPANCY,
    CLEAN_EVICTIONS,
    MODIFIED_EVICTIONS,
    CLEAN_VICTIMS,
    MODIFIED_VICTIMS,
    /* Of a channel. */
    DRAM_TICKS,
    CAS_READS,
    CAS_WRITES,
};

enum { SIM_USER = 1, SIM_KERNEL = 2 };

/* Since opening; it never falls. Only a CPU has `modes`. */
uint64_t sf_sim_total(struct sim *sim, struct sim_source source, enum sim_signal signal,
                      unsigned modes);

/* In 2^-shift joules. */
uint64_t sf_sim_energy(struct sim *sim, unsigned socket, bool dram, unsigned shift);

/* The CPU is kept from its background for the next `ns`, and then credited with its work. */
void sf_sim_begin_work(struct sim *sim, int cpu, uint64_t ns);
void sf_sim_end_work(struct sim *sim, int cpu, const struct sim_work *work);

void sf_sim_change_noise(struct sim *sim, enum sf_sim_noise noise);
