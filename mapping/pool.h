/* The pages of one node that we hold, seen as 2 MiB pieces whatever their size. */
#pragma once

#include "mapping/mapper.h"

enum { SF_POOL_MAX_PAGES = 1 << 22, SF_POOL_ROWS = 24 }; /* enough rows to double up to that */

struct sf_pool {
    struct sf_machine *machine;
    int node;
    enum sf_page_size size; /* any but 4K */
    bool or_transparent;    /* if there are too few pages of that size, take transparent ones */

    struct sf_pages *rows[SF_POOL_ROWS];
    size_t row_count, count;
};

/* Adds `count` pieces, or as many as can be had if that is `at_least` or more. */
enum sf_status sf_pool_grow(struct sf_pool *pool, size_t count, size_t at_least,
                            struct sf_error *err);
void sf_pool_release(struct sf_pool *pool);

struct sf_page sf_pool_page(const struct sf_pool *pool, size_t index);

static inline uint64_t sf_pool_address(const struct sf_pool *pool, size_t index)
{
    const struct sf_page page = sf_pool_page(pool, index);
    return sf_pages_physical(page.pages, page.offset);
}
