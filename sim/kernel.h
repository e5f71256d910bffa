/* A kernel's run: the caches' traffic turned into time and counts. */
#pragma once

#include "sim/state.h"

/* The machine's operation of the same name. */
enum sf_status sf_sim_run_kernel(void *self, struct sf_kernel_run *run, struct sf_error *err);

/* The same for a run that is known to be sound, on pages that nobody holds. */
enum sf_status sf_sim_run_trial(struct sim *sim, struct sf_kernel_run *run, struct sf_error *err);
