/* Evaluates a published table pair quickly. The index into its base sequence is linear over GF(2)
 * in the address, so it is the XOR of one look-up for each group of address bits. */
#pragma once

#include "base/table_pair.h"
#include "machine/memory.h"

enum { SF_GROUP_BITS = 11, SF_GROUPS = 6 };

struct sf_lookup_table {
    struct sf_table_pair pair;
    uint64_t last;  /* the highest address that it covers */
    bool simulated; /* by its name, since the format has no other place to say so */
    uint32_t indices[SF_GROUPS][1 << SF_GROUP_BITS];
};

enum sf_status sf_lookup_table_read(const char *path, struct sf_lookup_table **out,
                                    struct sf_error *err);
void sf_lookup_table_free(struct sf_lookup_table *table);

/* Into the base sequence. */
uint32_t sf_lookup_table_index(const struct sf_lookup_table *table, uint64_t physical);
void sf_lookup_table_slices(const struct sf_lookup_table *table, const uint64_t *physical,
                            size_t count, uint8_t *out);
void sf_lookup_table_page(const struct sf_lookup_table *table, uint64_t page,
                          uint8_t map[SF_HUGE_LINES]);
