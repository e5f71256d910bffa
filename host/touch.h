/* The load-and-flush loops: the machine operations of the same names, which ignore `self`. */
#pragma once

#include "machine/memory.h"

void sf_host_touch(void *self, const struct sf_pages *pages, enum sf_touch_mode mode,
                   const struct sf_touch *lines, size_t count);
uint64_t sf_host_time_reload(void *self, const struct sf_pages *pages, struct sf_reload reload);
