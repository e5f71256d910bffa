/* cpustat's -s: a user thread of the lowest priority on each CPU, to keep it out of the kernel's
 * idle loop while the kernel alone is counted. */
#pragma once

#include "machine/machine.h"

struct soak;

/* They start out asleep. Even after a failure, soak_close() follows. */
enum sf_status soak_open(struct sf_machine *machine, const int *cpus, size_t count,
                         struct soak **out, struct sf_error *err);
/* Neither of these minds NULL. */
void soak_spin(struct soak *soak, bool on);
void soak_close(struct soak *soak);
