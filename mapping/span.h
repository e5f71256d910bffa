/* A span over GF(2) of addresses, with a value that is linear in them. Starts as { 0 }. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct sf_term {
    uint64_t address;
    uint32_t value;
};

struct sf_span {
    struct sf_term basis[64]; /* by leading bit; 0 where there is none */
};

/* What the span leaves unexplained of an address, and the value of the part that it explains. */
static inline struct sf_term sf_span_reduce(const struct sf_span *span, uint64_t address)
{
    struct sf_term rest = { address, 0 };
    for (int bit = 63; bit >= 0; bit--) {
        if (rest.address >> bit & 1) {
            rest.address ^= span->basis[bit].address;
            rest.value ^= span->basis[bit].value;
        }
    }
    return rest;
}

/* Returns the leading bit of the new direction, as a mask; 0 if the span held it already. */
static inline uint64_t sf_span_add(struct sf_span *span, uint64_t address, uint32_t value)
{
    struct sf_term rest = sf_span_reduce(span, address);
    if (!rest.address)
        return 0;
    int bit = 63 - __builtin_clzll(rest.address);
    span->basis[bit] = (struct sf_term){ rest.address, rest.value ^ value };
    return UINT64_C(1) << bit;
}

/* For an affine span of pages, in which bit 0 stands for the constant. True if it is new. */
static inline bool sf_span_add_page(struct sf_span *span, uint64_t page)
{
    return sf_span_add(span, page | 1, 0) != 0;
}

static inline bool sf_span_has_page(const struct sf_span *span, uint64_t page)
{
    return sf_span_reduce(span, page | 1).address == 0;
}
