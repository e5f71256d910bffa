/* Fills the window slot by slot, each time with a page that the models still have room for. */
#include <stdlib.h>
#include <sys/param.h>

#include "snoop/conflicts.h"
#include "snoop/pick_window.h"

enum { MAX_LINES_TRIED = 1 << 22, MAX_SPARES_TRIED = 512 }; /* for each slot */

/* Pages of one colour share their L2 sets. No `span` slots in a row may exceed the quota of any. */
struct colours {
    size_t count, span, quota;
    size_t *held; /* of each colour, by the slots just before the one being filled */
};

struct proposer {
    struct sf_window *window;
    struct colours colours;
    struct sf_conflicts filter; /* `lines` is NULL if there is no model */
};

/* Huge pages cover all sets evenly, and so have one colour. */
static struct colours colours_for(const struct sf_window *window)
{
    const struct sf_topology *topology = &window->platform->machine->is.topology;
    size_t page_bytes = window->pool->page_bytes;
    size_t count = topology->l2_ways ? topology->l2_bytes / topology->l2_ways / page_bytes : 0;
    struct colours colours = { .count = count ? count : 1 };
    colours.span = howmany(window->workload->bytes_per_thread, page_bytes);
    colours.quota = howmany(colours.span, colours.count);
    colours.held = calloc(colours.count, sizeof *colours.held);
    return colours;
}

static size_t *held_like(const struct proposer *p, size_t slot)
{
    const struct sf_pages *pool = p->window->pool;
    return &p->colours.held[pool->physical[slot] / pool->page_bytes % p->colours.count];
}

/* The lines that would find no room if `bytes` of this slot's page joined. */
static uint64_t overflow(struct proposer *p, size_t slot, uint64_t bytes)
{
    uint64_t lines = *held_like(p, slot) < p->colours.quota ? 0 : bytes / SF_LINE_BYTES + 1;
    if (!p->filter.lines)
        return lines;
    uint64_t physical = p->window->pool->physical[slot], before = p->filter.excess;
    sf_conflicts_add(&p->filter, physical, bytes);
    lines += p->filter.excess - before;
    sf_conflicts_remove(&p->filter, physical, bytes);
    return lines;
}

static size_t best_for(struct proposer *p, size_t slot, uint64_t bytes)
{
    size_t best = slot;
    uint64_t least = overflow(p, slot, bytes);
    for (size_t tried = 0;
         least > 0 && tried < p->window->spare_count && tried < MAX_SPARES_TRIED &&
         tried * (bytes / SF_LINE_BYTES) < MAX_LINES_TRIED;
         tried++) {
        size_t spare = sf_window_draw(p->window);
        uint64_t lines = overflow(p, spare, bytes);
        if (lines < least) {
            least = lines;
            best = spare;
        }
    }
    return best;
}

static enum sf_status fill(struct proposer *p, struct sf_error *err)
{
    struct sf_window *window = p->window;
    size_t page_bytes = window->pool->page_bytes;
    for (size_t i = 0; i < window->count; i++) {
        size_t slot = window->first + i;
        uint64_t left = sf_workload_bytes(window->workload) - i * page_bytes;
        uint64_t bytes = MIN(left, page_bytes);
        if (i >= p->colours.span)
            --*held_like(p, slot - p->colours.span);

        size_t best = best_for(p, slot, bytes);
        if (best != slot)
            SF_TRY(sf_window_swap(window, slot, best, err));
        ++*held_like(p, slot);
        if (p->filter.lines)
            sf_conflicts_add(&p->filter, window->pool->physical[slot], bytes);
    }
    return SF_OK;
}

enum sf_status sf_propose_by_address(struct sf_window *window, const struct sf_slices *slices,
                                     struct sf_error *err)
{
    if (!window->pool->physical)
        return SF_OK;
    struct proposer p = { .window = window, .colours = colours_for(window) };
    struct sf_filter_model model;
    enum sf_status status = p.colours.held ? SF_OK : sf_fail_memory(err);
    if (status == SF_OK && slices && sf_filter_model_for(window->platform->generation, &model))
        status = sf_conflicts_init(&p.filter, model, slices, err);
    if (status == SF_OK)
        status = fill(&p, err);
    sf_conflicts_free(&p.filter);
    free(p.colours.held);
    return status;
}
