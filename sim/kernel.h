/* A kernel's run: the caches' traffic turned into time and counts. */
#pragma once

#include "sim/state.h"

/* The machine's operations of the same names. */
enum sf_status sf_sim_run_kernel(void *self, struct sf_kernel_run *run, struct sf_error *err);
enum sf_status sf_sim_process_pages(void *self, pid_t pid, uint64_t **physical, size_t *count,
                                    struct sf_error *err);
