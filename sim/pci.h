/* The uncore's PCI functions and their configuration space. */
#pragma once

#include "sim/box.h"

struct sim_function {
    enum {
        SIM_BYSTANDER,
        SIM_UBOX,
        SIM_CAPABILITIES,
        SIM_MEMORY_BARS,
        SIM_CHANNEL,
        SIM_TABLE
    } role;
    unsigned socket, index;
};

enum sf_status sf_sim_pci_init(struct sim *sim, struct sf_error *err);

/* NULL if there is no such function. */
const struct sim_function *sf_sim_pci_find(const struct sim *sim, struct sf_pci_address address);
bool sf_sim_pci_access(struct sim *sim, const struct sim_function *function, uint64_t offset,
                       struct sim_access *access);
