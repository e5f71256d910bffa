/* The CPUs that the process started with. Under OMP_PROC_BIND or OMP_PLACES, libgomp binds the
 * initial thread to one of them before main(), so asking the kernel later is too late. */
#pragma once

#include <stdbool.h>

/* Only the first call counts. The library makes one as it is loaded. */
void sf_affinity_remember(void);

bool sf_affinity_had(int cpu);

/* Gives them to the calling thread. Safe between fork and exec. */
void sf_affinity_restore(void);
