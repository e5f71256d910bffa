/* The load-and-flush loops: the machine operation of the same name, which ignores `self`. */
#pragma once

#include "machine/memory.h"

void sf_host_touch(void *self, const struct sf_pages *pages, enum sf_touch_mode mode,
                   const struct sf_touch *lines, size_t count);
