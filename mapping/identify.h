/* Narrows down which family and shift a run of lines could be, from lines that tell them apart. */
#pragma once

#include "mapping/gauge.h"

/* `family` is NULL if every candidate was ruled out. The last one standing is still a guess. */
struct sf_kinship {
    const struct sf_family *family;
    uint16_t shift;
};

/* `count` is a power of two, and `first` a multiple of it. */
enum sf_status sf_identify(struct sf_gauge *gauge, const struct sf_hash *hash, unsigned first,
                           unsigned count, struct sf_kinship *out, struct sf_error *err);
