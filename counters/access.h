/* Chooses the access path, and for each unit its route or the reason why it has none. */
#pragma once

#include "counters/platform.h"

/* SF_OK if this is a machine whose uncore we know and could see, given the rights. */
enum sf_status sf_access_check_uncore(const struct sf_platform *platform, struct sf_error *err);
/* Two of its parts. */
enum sf_status sf_access_check_processor(const struct sf_processor *cpu, struct sf_error *err);
enum sf_status sf_access_check_dies(const struct sf_topology *topology, struct sf_error *err);

/* Before discovery, which reads through the chosen driver. Fails if a forced path cannot serve.
 * When it settles on perf, `obstacle` says what kept us from the registers. */
enum sf_status sf_access_choose(struct sf_platform *platform, struct sf_error *obstacle,
                                struct sf_error *err);

/* After discovery. */
void sf_access_route_units(struct sf_platform *platform, const struct sf_error *obstacle);
