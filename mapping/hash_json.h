/* A hash as the store keeps it: each family's reference page, its map and its evidence. */
#pragma once

#include <jansson.h>

#include "mapping/hash.h"

json_t *sf_hash_to_json(const struct sf_hash *hash);
/* SF_MISMATCH, leaving *out empty, unless it is a consistent hash onto that many slices. */
enum sf_status sf_hash_from_json(const json_t *json, int slices, struct sf_hash *out,
                                 struct sf_error *err);
