/* A page is slow to read again after the rest of its part if, and only if, they overfill its L2
 * sets. So each slow page gives way to a spare one that is quick in its place. */
#include <sys/param.h>

#include "base/interrupt.h"
#include "snoop/pick_window.h"

enum {
    READINGS = 3,
    BASELINE_PAGES = 15,
    MAX_SPARES_TRIED = 48, /* the last free places lie in a few of the 16 to 32 colours */
    PERCENT_OF_A_HIT = 115,
};

struct part {
    struct sf_window *window;
    size_t first, count;
    uint64_t quick; /* the most ticks that a page takes from the L2 */
};

/* Interrupts only lengthen a reading, and a lucky replacement only shortens it. */
static uint64_t median_ticks(const struct sf_window *window, struct sf_reload reload)
{
    uint64_t sum = 0, least = UINT64_MAX, most = 0;
    for (int i = 0; i < READINGS; i++) {
        uint64_t ticks = sf_machine_time_reload(window->platform->machine, window->pool, reload);
        sum += ticks;
        least = MIN(ticks, least);
        most = MAX(ticks, most);
    }
    return sum - least - most;
}

/* A quarter of the L2 pushes a page out of the L1, but hardly ever out of the L2. */
static uint64_t ticks_of_a_hit(const struct part *part, size_t l2_pages)
{
    size_t crowd = l2_pages / 4 < part->count ? l2_pages / 4 : part->count;
    uint64_t sorted[BASELINE_PAGES];
    for (size_t i = 0; i < BASELINE_PAGES; i++) {
        size_t page = part->first + i % part->count, at = i;
        uint64_t ticks =
            median_ticks(part->window, (struct sf_reload){ page, part->first, crowd, page });
        for (; at > 0 && sorted[at - 1] > ticks; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = ticks;
    }
    return sorted[BASELINE_PAGES / 2];
}

static bool is_quick_in(const struct part *part, size_t page, size_t slot)
{
    struct sf_reload reload = { page, part->first, part->count, slot };
    return median_ticks(part->window, reload) <= part->quick;
}

/* Among many spares, a slow one would get through a single test by luck. */
static bool is_surely_quick_in(const struct part *part, size_t page, size_t slot)
{
    for (int test = 0; test < 2; test++)
        if (!is_quick_in(part, page, slot))
            return false;
    return true;
}

/* Gives up after two slots in a row for which nothing is quick: the L2 is full, or shared. */
static enum sf_status sift(const struct part *part, struct sf_error *err)
{
    unsigned failures = 0;
    for (size_t slot = part->first; slot < part->first + part->count && failures < 2; slot++) {
        SF_TRY(sf_interrupt_check(err));
        if (is_quick_in(part, slot, slot))
            continue;
        failures++;
        for (size_t tried = 0; tried < MAX_SPARES_TRIED && failures; tried++) {
            size_t spare = sf_window_draw(part->window);
            if (is_surely_quick_in(part, spare, slot)) {
                SF_TRY(sf_window_swap(part->window, slot, spare, err));
                failures = 0;
            }
        }
    }
    return SF_OK;
}

static enum sf_status sift_thread(struct sf_window *window, size_t thread, struct sf_error *err)
{
    struct sf_machine *machine = window->platform->machine;
    size_t page_bytes = window->pool->page_bytes;
    uint64_t bytes = window->workload->bytes_per_thread;
    size_t first = thread * bytes / page_bytes, last = ((thread + 1) * bytes - 1) / page_bytes;
    struct part part = { window, window->first + first, last - first + 1, 0 };

    SF_TRY(sf_machine_pin(machine, window->workload->cpus[thread], err));
    uint64_t hit = ticks_of_a_hit(&part, machine->is.topology.l2_bytes / page_bytes);
    part.quick = hit * PERCENT_OF_A_HIT / 100;
    enum sf_status status = hit ? sift(&part, err) : SF_OK;
    sf_machine_pin(machine, -1, NULL);
    return status;
}

enum sf_status sf_propose_by_latency(struct sf_window *window, struct sf_error *err)
{
    for (size_t thread = 0; thread < window->workload->threads; thread++)
        SF_TRY(sift_thread(window, thread, err));
    return SF_OK;
}
