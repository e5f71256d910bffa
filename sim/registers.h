/* Register access as the operating system grants it: rights, refusals and costs. */
#pragma once

#include "sim/box.h"

/* Straight to the hardware. False if there is no such register, or it rejects the write. */
bool sf_sim_access(struct sim *sim, const struct sf_register *reg, struct sim_access *access);

/* The machine's operations of the same names. */
enum sf_status sf_sim_check(void *self, enum sf_prerequisite need, struct sf_error *err);
void sf_sim_use_msr_driver(void *self, enum sf_msr_driver driver);
enum sf_status sf_sim_list_pci(void *self, const struct sf_pci_function **functions, size_t *count,
                               struct sf_error *err);
enum sf_status sf_sim_read_registers(void *self, const struct sf_register *registers, size_t count,
                                     uint64_t *values, struct sf_error *err);
enum sf_status sf_sim_write_registers(void *self, const struct sf_register *registers, size_t count,
                                      const uint64_t *values, struct sf_error *err);
