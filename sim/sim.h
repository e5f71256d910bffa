/* The simulated Xeon (docs/simulator.md), and the hooks through which tests see behind it. */
#pragma once

#include "machine/machine.h"

/* `spec` is what follows "sim:". Even after a failure the machine must be closed. */
enum sf_status sf_sim_open(const char *spec, struct sf_machine *machine, struct sf_error *err);

/* ---- Hooks. Each takes a simulated machine, needs no right and is not counted. ---- */

enum sf_sim_noise { SF_SIM_NONE, SF_SIM_QUIET, SF_SIM_BUSY, SF_SIM_HOSTILE };

/* False if there is no such register. A poke can also set the energy counters. */
bool sf_sim_peek(struct sf_machine *machine, struct sf_register reg, uint64_t *value);
bool sf_sim_poke(struct sf_machine *machine, struct sf_register reg, uint64_t value);

/* A digest of every control, filter, freeze and prefetcher setting, but of no count. */
uint64_t sf_sim_controls(struct sf_machine *machine);
/* And one of every count, as it stood when last read, written or stopped. */
uint64_t sf_sim_counts(struct sf_machine *machine);

/* Data reads that miss. Only under noise=none are they all that the slice counts. */
void sf_sim_add_lookups(struct sf_machine *machine, int socket, unsigned slice, uint64_t count);

/* As a CPU of the socket that holds the address finds it. */
unsigned sf_sim_slice_of(struct sf_machine *machine, uint64_t physical);

struct sf_sim_tally {
    uint64_t writes;      /* of registers, refused ones included */
    uint64_t core_writes; /* those of them aimed at a CPU's own counters */
    /* A CPU's register or group read by a thread not pinned to it, or a socket's from outside. */
    uint64_t wrong_cpu_reads;
};

struct sf_sim_tally sf_sim_tally(struct sf_machine *machine);

void sf_sim_advance(struct sf_machine *machine, uint64_t ns);
void sf_sim_set_noise(struct sf_machine *machine, enum sf_sim_noise noise);
