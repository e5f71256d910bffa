/* How much of a node's memory its hash is proven for. */
#pragma once

#include "mapping/hash.h"
#include "mapping/identity.h"

struct sf_coverage {
    uint64_t pages, proven;  /* whole 2 MiB pages of the node */
    uint64_t first_unproven; /* UINT64_MAX if there is none */
    uint64_t unknown_bits;   /* address bits whose effect no checked page has shown */
};

struct sf_coverage sf_coverage_of(const struct sf_hash *hash, const struct sf_identity *identity);

/* The node's first whole page at or above `address`; UINT64_MAX if there is none. */
uint64_t sf_next_page(const struct sf_identity *identity, uint64_t address);
/* The highest address bit that the node's memory uses; 0 if its ranges are unknown. */
unsigned sf_highest_bit(const struct sf_identity *identity);
