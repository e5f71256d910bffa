/* Another process is not really here. One that sums 95% of each L2 stands in for it. */
#pragma once

#include "sim/state.h"

/* The machine's operation of the same name. The first call for a process runs its stand-in. */
enum sf_status sf_sim_process_pages(void *self, pid_t pid, uint64_t **physical, size_t *count,
                                    struct sf_error *err);
