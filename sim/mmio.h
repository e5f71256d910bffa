/* Memory-mapped channels and discovery tables. Each socket has a window above all memory. */
#pragma once

#include "sim/box.h"

#define SIM_MMIO_START SIM_BIT(46)
#define SIM_WINDOW_BYTES SIM_BIT(24)

static inline uint64_t sim_window(unsigned socket)
{
    return SIM_MMIO_START + socket * SIM_WINDOW_BYTES;
}

static inline uint64_t sim_controller_offset(unsigned controller)
{
    return 0x100000 + controller * 0x80000;
}

static inline uint64_t sim_table_address(unsigned socket, unsigned table)
{
    return sim_window(socket) + 0x800000 + table * 0x10000;
}

/* -1 outside every window. */
int sf_sim_mmio_socket(const struct sim *sim, uint64_t address);
bool sf_sim_mmio_access(struct sim *sim, uint64_t address, unsigned bytes,
                        struct sim_access *access);
