/* Sends each register of a batch to the driver of its space. */
#pragma once

#include "machine/machine.h"

enum sf_status sf_host_read_registers(void *self, const struct sf_register *registers, size_t count,
                                      uint64_t *values, struct sf_error *err);
enum sf_status sf_host_write_registers(void *self, const struct sf_register *registers,
                                       size_t count, const uint64_t *values, struct sf_error *err);
