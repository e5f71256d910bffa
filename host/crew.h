/* A thread on each CPU, which costs one wake-up and one system call a visit. */
#pragma once

#include "machine/machine.h"

enum sf_status sf_host_run_crew(void *self, const struct sf_crew *crew, struct sf_error *err);
