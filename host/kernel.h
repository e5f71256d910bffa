/* Kernels on pinned OpenMP threads: the machine operation of the same name, which ignores `self`.
 */
#pragma once

#include "machine/memory.h"

enum sf_status sf_host_run_kernel(void *self, struct sf_kernel_run *run, struct sf_error *err);
