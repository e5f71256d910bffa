/* Other tools' maps and tables. Nothing of them is kept unless the hash that was measured on the
 * machine gives the very same lines. */
#pragma once

#include "mapping/campaign.h"
#include "mapping/table.h"

struct sf_offered_map {
    uint64_t page;
    char *path;
    bool judged;
};

struct sf_import {
    struct sf_lookup_table *table; /* or else maps */
    struct sf_offered_map *maps;
    size_t count;

    size_t agreed, wrong; /* pages, over all the campaigns so far */
};

/* `path` is either file of a table pair, a PADDR_ map, or a folder with maps or with one pair.
 * SF_INVALID if any of it is malformed. The caller frees `out` either way. */
enum sf_status sf_import_read(const char *path, struct sf_import *out, struct sf_error *err);
void sf_import_free(struct sf_import *import);

/* Judges what lies in the campaign's hash, and stores the maps that are right. */
enum sf_status sf_import_judge(struct sf_import *import, struct sf_campaign *campaign,
                               struct sf_error *err);
