/* perf_event groups, with the kernel's habits. */
#pragma once

#include "sim/state.h"

/* Binds the calling thread, whose own groups follow it. -1 unbinds it. */
void sf_sim_move_thread(struct sim *sim, int cpu);

/* The machine's operations of the same names. */
enum sf_status sf_sim_open_perf(void *self, const struct sf_perf_target *target,
                                const struct sf_perf_event *events, size_t count,
                                struct sf_perf_group **out, struct sf_error *err);
enum sf_status sf_sim_enable_perf(void *self, struct sf_perf_group *group, bool on,
                                  struct sf_error *err);
enum sf_status sf_sim_read_perf(void *self, struct sf_perf_group *group, uint64_t *values,
                                struct sf_perf_times *times, struct sf_error *err);
void sf_sim_close_perf(void *self, struct sf_perf_group *group);
