/* Slice look-up for our own tools. The look-ups themselves are in sfkit.h. */
#pragma once

#include <jansson.h>

#include "counters/platform.h"

/* What the store holds for exactly this machine; SF_UNAVAILABLE if nothing. Creates no file.
 * A NULL dir is the default store. */
enum sf_status sf_slices_open_for(const struct sf_platform *platform, const char *dir,
                                  struct sf_slices **out, struct sf_error *err);

/* The same for the machine that wrote a dump, given the dump's header. Needs no hardware. */
enum sf_status sf_slices_open_for_dump(const json_t *header, const char *dir,
                                       struct sf_slices **out, struct sf_error *err);

/* A new value for a dump's "maps": the store's folder and the checksums of what it holds. */
json_t *sf_slices_checksums(const struct sf_slices *slices);
