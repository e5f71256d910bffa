/* A memory channel's registers, in configuration space or memory-mapped. */
#pragma once

#include "sim/box.h"

/* Firmware may hide a channel, which then carries its traffic unseen. */
bool sf_sim_channel_visible(const struct sim *sim, unsigned channel);

bool sf_sim_channel_access(struct sim *sim, unsigned socket, unsigned channel, uint64_t offset,
                           unsigned bytes, struct sim_access *access);
