/* Simulated time, and what other programs do to the counters as it passes. */
#pragma once

#include "sim/state.h"

/* Sets up what the spec says that others hold, or left frozen. */
void sf_sim_meddle(struct sim *sim);

/* Never goes back. */
void sf_sim_advance_to(struct sim *sim, uint64_t ns);

/* The time, and the lookups on the kernel's way in, that reading `count` values costs. */
void sf_sim_charge_reads(struct sim *sim, unsigned socket, size_t count);
void sf_sim_charge_write(struct sim *sim);
