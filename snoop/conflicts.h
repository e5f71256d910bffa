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
void sf_conflicts_clear(struct sf_conflicts *conflicts);

/* Physically contiguous memory joins or leaves the working set. */
void sf_conflicts_add(struct sf_conflicts *conflicts, uint64_t physical, uint64_t bytes);
void sf_conflicts_remove(struct sf_conflicts *conflicts, uint64_t physical, uint64_t bytes);

/* An array of `bytes`, which starts `offset` into the first of a row of pages. */
struct sf_array {
    const uint64_t *pages; /* physical */
    uint64_t page_bytes, offset, bytes;
};

size_t sf_array_page_count(const struct sf_array *array);
/* The part of the array that lies in one of its pages. */
struct sf_range sf_array_part(const struct sf_array *array, size_t page);
void sf_conflicts_add_array(struct sf_conflicts *conflicts, const struct sf_array *array);

/* How many lines of this memory lie in overfull sets. */
uint64_t sf_conflicts_caught(const struct sf_conflicts *conflicts, uint64_t physical,
                             uint64_t bytes);

struct sf_slice_load {
    uint64_t lines, overfull_sets;
    uint64_t caught; /* lines in those sets: under LRU, each is evicted once a pass */
};

struct sf_slice_load sf_conflicts_load(const struct sf_conflicts *conflicts, unsigned slice);
