/* Loads and flushes of single lines, and the prefetches that they set off. */
#pragma once

#include "sim/state.h"

/* The machine's operation of the same name. */
void sf_sim_touch(void *self, const struct sf_pages *pages, enum sf_touch_mode mode,
                  const struct sf_touch *lines, size_t count);
