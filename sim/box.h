/* The counters of one CHA or memory channel, wherever its registers are mapped. */
#pragma once

#include "sim/state.h"

enum { SIM_CLOCK_COUNTER = SIM_BOX_COUNTERS };

struct sim_box_register {
    struct sim_box *box;
    enum { SIM_BOX_CONTROL, SIM_EVENT_CONTROL, SIM_FILTER, SIM_COUNT } role;
    unsigned index;
};

/* Every register access goes through one of these, so that each address is decoded in one place. */
struct sim_access {
    enum { SIM_READ, SIM_WRITE, SIM_POKE } kind;
    uint64_t value;
};

void sf_sim_box_init(struct sim *sim, struct sim_box *box, struct sim_source source);
void sf_sim_box_access(struct sim *sim, struct sim_box_register reg, struct sim_access *access);
/* The total since opening of what a counter is set to count, running or not. */
uint64_t sf_sim_box_total(struct sim *sim, const struct sim_box *box, unsigned counter);
bool sf_sim_box_enabled(const struct sim *sim, const struct sim_box *box, unsigned counter);
void sf_sim_freeze_socket(struct sim *sim, unsigned socket, bool frozen);

/* Arbitrary, and often about to wrap or to carry into its upper half. */
uint64_t sf_sim_first_count(struct sim *sim);

static inline void sim_box_write(struct sim *sim, struct sim_box_register reg, uint64_t value)
{
    sf_sim_box_access(sim, reg, &(struct sim_access){ SIM_WRITE, value });
}
