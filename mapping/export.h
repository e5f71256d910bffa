/* Turns solved hashes into a table pair of the published format. */
#pragma once

#include "base/table_pair.h"
#include "mapping/hash.h"

/* One table for addresses up to `highest_bit` that agrees with all the hashes wherever they are
 * proven. What it says elsewhere is arbitrary. SF_INCONCLUSIVE if there is no such table. */
enum sf_status sf_export_table(const struct sf_hash *hashes, size_t count, unsigned highest_bit,
                               struct sf_table_pair *out, struct sf_error *err);

/* Writes both files as the caller, given the path of the BaseSequence file. */
enum sf_status sf_export_write(const struct sf_table_pair *pair, const char *path,
                               struct sf_error *err);
