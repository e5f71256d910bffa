#include "mapping/pool.h"

#include <sys/param.h>

static size_t pieces_in(const struct sf_pages *row)
{
    return row->count * (row->page_bytes / SF_HUGE_BYTES);
}

static enum sf_status add_row(struct sf_pool *pool, enum sf_page_size size, size_t count,
                              size_t at_least, struct sf_error *err)
{
    const size_t pieces = sf_page_bytes(size) / SF_HUGE_BYTES;
    const struct sf_page_request request = {
        .size = size,
        .count = howmany(count, pieces),
        .at_least = at_least < count ? howmany(at_least, pieces) : 0,
        .node = pool->node,
        .need_physical = true,
    };
    SF_TRY(sf_machine_get_pages(pool->machine, &request, &pool->rows[pool->row_count], err));
    pool->count += pieces_in(pool->rows[pool->row_count++]);
    return SF_OK;
}

enum sf_status sf_pool_grow(struct sf_pool *pool, size_t count, size_t at_least,
                            struct sf_error *err)
{
    if (pool->row_count == SF_POOL_ROWS)
        return sf_fail(err, SF_UNAVAILABLE, "node %d has no more pages to give", pool->node);

    /* If both fail, the first message is the one that says how to reserve pages. */
    enum sf_status status = add_row(pool, pool->size, count, at_least, err);
    if (status != SF_OK && pool->or_transparent &&
        add_row(pool, SF_PAGE_THP, count, at_least, NULL) == SF_OK)
        return SF_OK;
    return status;
}

void sf_pool_release(struct sf_pool *pool)
{
    while (pool->row_count)
        sf_machine_release_pages(pool->machine, pool->rows[--pool->row_count], 0);
    pool->count = 0;
}

struct sf_page sf_pool_page(const struct sf_pool *pool, size_t index)
{
    struct sf_pages *const *row = pool->rows;
    for (; index >= pieces_in(*row); row++)
        index -= pieces_in(*row);
    return (struct sf_page){ *row, (uint64_t)index * SF_HUGE_BYTES };
}
