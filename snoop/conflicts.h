/* Our model of the snoop filter: count the lines that fall into each set of each slice. Intel does
 * not publish the real indexing, so this predicts and proposes but never decides. */
#pragma once

#include "counters/platform.h"

struct sf_filter_model {
    unsigned sets, ways; /* the set is the line number modulo `sets` */
};

/* False if the generation has no snoop filter. */
bool sf_filter_model_for(enum sf_generation generation, struct sf_filter_model *out);

struct sf_conflicts {
    struct sf_filter_model model;
    const struct sf_slices *slices;
    unsigned slice_count;
    uint32_t *lines;        /* [slice * sets + set] */
    uint64_t excess;        /* lines beyond the ways, over all sets */
    uint64_t unknown_lines; /* whose slice the store does not determine */
};

enum sf_status sf_conflicts_init(struct sf_conflicts *conflicts, struct sf_filter_model model,
                                 const struct sf_slices *slices, struct sf_error *err);
void sf_conflicts_free(struct sf_conflicts *conflicts);

/* Physically contiguous memory joins or leaves the working set. */
void sf_conflicts_add(struct sf_conflicts *conflicts, uint64_t physical, uint64_t bytes);
void sf_conflicts_remove(struct sf_conflicts *conflicts, uint64_t physical, uint64_t bytes);
