/* The two files of a published hash (docs/formats.md), read as data. Evaluating them is left to
 * mapping/ and sim/, which must not share that logic. */
#pragma once

#include <limits.h>

#include "base/error.h"

enum { SF_MAX_SLICES = 128, SF_TABLE_MAX_MASKS = 20, SF_LINE_BITS = 6 };

struct sf_table_pair {
    uint8_t *base;       /* 1 << index_bits slice numbers */
    unsigned index_bits; /* at most SF_TABLE_MAX_MASKS; masks from this one on are 0 */
    unsigned slices;     /* the largest slice number + 1 */
    unsigned lowest_bit, highest_bit;
    uint64_t masks[SF_TABLE_MAX_MASKS];
};

/* `path` names either file of the pair. Reads as the caller. */
enum sf_status sf_table_pair_read(const char *path, struct sf_table_pair *out,
                                  struct sf_error *err);
/* The same from the files' texts, which it changes. The names are for messages. */
enum sf_status sf_table_pair_parse(char *base, const char *base_name, char *masks,
                                   const char *masks_name, struct sf_table_pair *out,
                                   struct sf_error *err);
void sf_table_pair_free(struct sf_table_pair *pair);

/* The path of the pair's "BaseSequence" or "PermSelectMasks" file, given that of either. */
enum sf_status sf_table_pair_partner(const char *given, const char *kind,
                                     char path[static PATH_MAX], struct sf_error *err);
