/* What each event code counts on each generation. Any other code counts nothing. */
#pragma once

#include "sim/state.h"

enum { SIM_USER_BIT = 16, SIM_KERNEL_BIT = 17, SIM_ENABLE_BIT = 22 };

/* The total since opening of what `control` selects on this counter, whatever its enable bit. */
uint64_t sf_sim_event_total(struct sim *sim, struct sim_source source, unsigned counter,
                            uint64_t control, const uint64_t filters[2]);

/* A bit for each general counter that can count it. */
unsigned sf_sim_event_counters(const struct sim *sim, enum sim_unit unit, uint64_t control);

/* The control that selects what fixed counter i counts: instructions, cycles, reference cycles. */
uint64_t sf_sim_fixed_event(unsigned i);
