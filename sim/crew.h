/* A crew without threads: its members' visits are made in turn, as each falls due. */
#pragma once

#include "sim/state.h"

/* The machine's operations of the same names. */
enum sf_status sf_sim_run_crew(void *self, const struct sf_crew *crew, struct sf_error *err);
enum sf_status sf_sim_pin(void *self, int cpu, struct sf_error *err);
uint64_t sf_sim_now_ns(void *self);
uint64_t sf_sim_now_tsc(void *self);
