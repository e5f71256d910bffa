#include "mapping/table.h"

#include <stdlib.h>
#include <string.h>

enum { GROUP_SIZE = 1 << SF_GROUP_BITS, USUAL_GROUPS = 3 }; /* three cover 512 GiB */

static uint32_t index_by_formula(const struct sf_table_pair *pair, uint64_t line)
{
    uint32_t index = (uint32_t)(line % (UINT64_C(1) << pair->index_bits));
    for (unsigned k = 0; k < pair->index_bits; k++)
        index ^= (uint32_t)__builtin_parityll(line * SF_LINE_BYTES & pair->masks[k]) << k;
    return index;
}

enum sf_status sf_lookup_table_read(const char *path, struct sf_lookup_table **out,
                                    struct sf_error *err)
{
    struct sf_lookup_table *table = calloc(1, sizeof *table);
    enum sf_status status =
        table ? sf_table_pair_read(path, &table->pair, err) : sf_fail_memory(err);
    if (status != SF_OK) {
        free(table);
        return status;
    }
    table->simulated = strstr(basename(path), "simulated");
    table->last = UINT64_MAX >> (63 - table->pair.highest_bit);
    for (unsigned group = 0; group < SF_GROUPS; group++)
        for (uint64_t bits = 0; bits < GROUP_SIZE; bits++)
            table->indices[group][bits] =
                index_by_formula(&table->pair, bits << group * SF_GROUP_BITS);
    *out = table;
    return SF_OK;
}

void sf_lookup_table_free(struct sf_lookup_table *table)
{
    if (table)
        sf_table_pair_free(&table->pair);
    free(table);
}

uint32_t sf_lookup_table_index(const struct sf_lookup_table *table, uint64_t physical)
{
    uint32_t index = 0;
    for (uint64_t line = physical / SF_LINE_BYTES, group = 0; line; line /= GROUP_SIZE)
        index ^= table->indices[group++][line % GROUP_SIZE];
    return index;
}

static uint8_t any_slice(const struct sf_lookup_table *table, uint64_t physical)
{
    return physical > table->last ? SF_SLICE_UNKNOWN
                                  : table->pair.base[sf_lookup_table_index(table, physical)];
}

void sf_lookup_table_slices(const struct sf_lookup_table *table, const uint64_t *physical,
                            size_t count, uint8_t *out)
{
    const uint64_t usual =
        table->last & (((uint64_t)SF_LINE_BYTES << USUAL_GROUPS * SF_GROUP_BITS) - 1);
    const uint8_t *base = table->pair.base;
    for (size_t i = 0; i < count; i++) {
        const uint64_t line = physical[i] / SF_LINE_BYTES;
        if (__builtin_expect(physical[i] <= usual, 1))
            out[i] = base[table->indices[0][line % GROUP_SIZE] ^
                          table->indices[1][line / GROUP_SIZE % GROUP_SIZE] ^
                          table->indices[2][line / GROUP_SIZE / GROUP_SIZE]];
        else
            out[i] = any_slice(table, physical[i]);
    }
}

void sf_lookup_table_page(const struct sf_lookup_table *table, uint64_t page,
                          uint8_t map[SF_HUGE_LINES])
{
    for (size_t i = 0; i < SF_HUGE_LINES; i++)
        map[i] = any_slice(table, page + i * SF_LINE_BYTES);
}
