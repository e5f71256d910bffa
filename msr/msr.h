/* Model-specific registers, through the kernel's msr driver or through msr-safe. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/register.h"

struct sf_msrs;

/* For CPUs below `cpu_limit`. Devices are opened, under `root`, when first used. NULL if out of
 * memory. `root` must outlive it. */
struct sf_msrs *sf_msrs_new(const char *root, int cpu_limit, bool safe);
void sf_msrs_free(struct sf_msrs *msrs);

/* In order, stopping at the first failure. They never allocate, and take no lock. */
enum sf_status sf_msrs_read(struct sf_msrs *msrs, const struct sf_register *registers, size_t count,
                            uint64_t *values, struct sf_error *err);
enum sf_status sf_msrs_write(struct sf_msrs *msrs, const struct sf_register *registers,
                             size_t count, const uint64_t *values, struct sf_error *err);

/* Whether this CPU's device is there, and whether it opens. Neither touches a register. */
enum sf_status sf_msrs_check_driver(struct sf_msrs *msrs, int cpu, struct sf_error *err);
enum sf_status sf_msrs_check_open(struct sf_msrs *msrs, int cpu, struct sf_error *err);
