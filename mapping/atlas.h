/* All that a store knows of one machine, arranged so that a look-up is two loads.
 *
 * The maps lie end to end, the first all unknown. A page's entry is the offset of its map plus its
 * shift, so the entry XORed with a line's index is the offset of that line's slice. */
#pragma once

#include "mapping/shelf.h"

struct sf_atlas;

/* Damaged files are left out, so their addresses are unknown. The shelf must outlive the atlas. */
enum sf_status sf_atlas_load(const struct sf_shelf *shelf, struct sf_atlas **out,
                             struct sf_error *err);
void sf_atlas_free(struct sf_atlas *atlas);

void sf_atlas_slices(const struct sf_atlas *atlas, const uint64_t *physical, size_t count,
                     uint8_t *out);

/* A new list with, for each folder, the checksums of its hash and of the maps beyond that hash. */
json_t *sf_atlas_checksums(const struct sf_atlas *atlas);
