/* What is known of one NUMA node's address hash.
 *
 * Pages fall into families. Within one, each page's map is the reference page's with the line index
 * XORed by a shift, and the shift is linear over GF(2) in the page's address. Every published hash
 * is one family. A family vouches only for the affine span of the pages that were checked. */
#pragma once

#include "machine/memory.h"
#include "mapping/span.h"

enum { SF_PAGE_BITS = 21, SF_INDEX_BITS = 15, SF_ADDRESS_BITS = 52, SF_MAX_FAMILIES = 64 };

struct sf_shifted {
    uint64_t address;
    uint16_t shift;
};

struct sf_family {
    uint64_t reference;         /* physical address of the page that was measured in full */
    uint8_t map[SF_HUGE_LINES]; /* its map */

    /* The checked pages that each added a direction. With the above, all that must be stored. */
    struct sf_shifted evidence[SF_ADDRESS_BITS - SF_PAGE_BITS];
    size_t rank;

    /* Echelon bases, indexed by leading bit and 0 where there is none: address differences from the
     * reference with their shifts, and the shifts that leave `map` unchanged. */
    struct sf_shifted directions[SF_ADDRESS_BITS];
    uint16_t symmetries[SF_INDEX_BITS];

    /* Never stored, so a stored family has to earn them again in each run. */
    struct sf_span tried; /* the pages whose shifts the machine has borne out */
    size_t predictions;   /* that held, the first of them in a check of the whole page */
};

/* Starts as { 0 }. */
struct sf_hash {
    struct sf_family *families[SF_MAX_FAMILIES];
    size_t family_count;
    /* A page inside a span disagreed with it. Nothing is predicted, and every page is checked. */
    bool refuted;
};

/* SF_UNAVAILABLE if there are SF_MAX_FAMILIES already. */
enum sf_status sf_hash_add_family(struct sf_hash *hash, uint64_t reference, const uint8_t *map,
                                  struct sf_error *err);
void sf_hash_free(struct sf_hash *hash);

/* The family whose span holds the page, and its shift; NULL if there is none, or if refuted. */
struct sf_family *sf_hash_predict(const struct sf_hash *hash, uint64_t page, uint16_t *shift);
/* The same as a map; false if there is none. */
bool sf_hash_map(const struct sf_hash *hash, uint64_t page, uint8_t map[SF_HUGE_LINES]);

/* Records a checked page. False if the span already holds it with another shift. */
bool sf_family_learn(struct sf_family *family, uint64_t page, uint16_t shift);
bool sf_family_predict(const struct sf_family *family, uint64_t page, uint16_t *shift);

/* The smallest shift that gives the same map as this one. */
uint16_t sf_family_reduce(const struct sf_family *family, uint16_t shift);
/* The bits that a reduced shift can have. Each combination of them gives a different map. */
uint16_t sf_family_shift_bits(const struct sf_family *family);
/* map[i] = family->map[i ^ shift] */
void sf_family_expand(const struct sf_family *family, uint16_t shift, uint8_t *map);
/* The inverse: false if no shift gives exactly this map. */
bool sf_family_match(const struct sf_family *family, const uint8_t *map, uint16_t *shift);

/* The ways from a family's reference to its other pages, each with its shift as the value. */
void sf_span_add_family(struct sf_span *span, const struct sf_family *family);
