/* A machine and a session in the words of a dump's header (docs/formats.md). */
#pragma once

#include <jansson.h>

#include "counters/counters.h"

/* A new object with simulated, machine, seed, host, boot, kernel, microcode, huge_pages, governor,
 * prefetchers, access, readers and columns. `counters` may be NULL. NULL if out of memory. */
json_t *sf_record_header(const struct sf_platform *platform, const struct sf_counters *counters);
