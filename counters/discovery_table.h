/* The table in which firmware lists the uncore's boxes, from Sapphire Rapids on. */
#pragma once

#include "base/error.h"
#include "base/register.h"

enum { SF_TABLE_CHA = 0, SF_TABLE_IMC = 6 };

struct sf_table_unit {
    unsigned type, id;
    enum sf_space space;
    uint64_t box_control; /* its address */
    unsigned counters, width, control_offset, counter_offset;
};

struct sf_discovery_table {
    enum sf_space global_space;
    uint64_t global_control;     /* its address; 0 for none */
    struct sf_table_unit *units; /* the caller frees them */
    size_t unit_count;
};

/* Gives the 64-bit word at a byte offset into the table. */
typedef enum sf_status sf_table_word(void *context, uint64_t offset, uint64_t *word,
                                     struct sf_error *err);

/* Skips empty slots. After a failure there is nothing to free. */
enum sf_status sf_discovery_table_read(sf_table_word *read_word, void *context,
                                       struct sf_discovery_table *out, struct sf_error *err);
