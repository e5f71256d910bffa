/* Comparisons for qsort() and bsearch(). */
#pragma once

#include <stdint.h>

/* -1, 0 or 1, where a subtraction could overflow. */
#define SF_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Also for structures that start with an int. */
static inline int sf_compare_ints(const void *a, const void *b)
{
    return SF_ORDER(*(const int *)a, *(const int *)b);
}

static inline int sf_compare_addresses(const void *a, const void *b)
{
    return SF_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static inline int sf_compare_doubles(const void *a, const void *b)
{
    return SF_ORDER(*(const double *)a, *(const double *)b);
}
