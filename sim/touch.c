#include "sim/touch.h"

#include <assert.h>
#include <math.h>

#include "sim/activity.h"
#include "sim/clock.h"
#include "sim/cpus.h"
#include "sim/msr.h"
#include "sim/pages.h"

enum { PAIR_OFF = 0x2, STREAMS_OFF = 0x5 }; /* in MSR 0x1a4; the L2's streamer and the L1's */
enum { SMALL_PAGE_LINES = 64, LINES_AHEAD = 2, SETTLING_ROUNDS = 2, INSTRUCTIONS_A_TOUCH = 6 };

static const double uncounted_share = 0.01;

struct walk {
    struct sim *sim;
    const struct sf_pages *pages;
    unsigned socket, page_shift;
    bool pairs, streams, flushes;
    bool overflows; /* more lines are loaded than the caches hold */
    struct sim_work work;

    /* The page that was entered last. Lines are numbered within it. */
    size_t index;
    const struct sim_slot *slot;
    struct sim_route route;
};

/* Returns the number of the line in its page. */
static uint64_t enter(struct walk *walk, uint64_t offset)
{
    const size_t index = offset >> walk->page_shift;
    assert(index < walk->pages->count); /* hardware would fault */
    if (!walk->slot || index != walk->index) {
        walk->index = index;
        walk->slot = &sim_slots(walk->pages)[index];
        walk->route = sf_sim_route(walk->sim, walk->socket, walk->slot->physical);
    }
    return (offset & (walk->pages->page_bytes - 1)) / SF_LINE_BYTES;
}

/* Returns whether it was flushed before. */
static bool set_flushed(const struct walk *walk, uint64_t line, bool flushed)
{
    uint64_t *word = &walk->slot->flushed[line / 64];
    const bool before = *word >> line % 64 & 1;
    if (before != flushed)
        *word ^= SIM_BIT(line % 64);
    return before;
}

/* How many of these accesses count. The gaps between losses are drawn, not each access. */
static uint64_t counted(struct sim *sim, uint64_t accesses)
{
    if (sim->spec.noise == SF_SIM_NONE)
        return accesses;
    uint64_t lost = 0, left = accesses;
    for (; sim->until_loss < left; lost++) {
        left -= sim->until_loss + 1;
        sim->until_loss =
            (uint64_t)(log(1 - sf_random_fraction(&sim->random)) / log1p(-uncounted_share));
    }
    sim->until_loss -= left;
    return accesses - lost;
}

static void fetch(struct walk *walk, uint64_t line, uint64_t times)
{
    struct sim *sim = walk->sim;
    const unsigned index =
        sim_route_slice(&walk->route, walk->slot->physical + line * SF_LINE_BYTES);
    struct sim_slice *slice = &sim->sockets[walk->socket].slices[index];
    const uint64_t hundredths = counted(sim, times) * sim->spec.gain_percent + sim->gain_fraction;
    sim->gain_fraction = hundredths % 100;
    slice->misses += hundredths / 100;
    if (walk->overflows)
        slice->victims[0] += times;
    sim->sockets[walk->route.home].reads += times;
    walk->work.l2_fills += times;
}

static void demand(struct walk *walk, uint64_t line, uint64_t times)
{
    fetch(walk, line, times);
    walk->work.l2_misses += times;
}

static void prefetch(struct walk *walk, uint64_t line, uint64_t times)
{
    if (set_flushed(walk, line, false))
        fetch(walk, line, times);
}

static bool extends_stream(struct walk *walk, uint64_t line)
{
    const uint64_t here = walk->slot->physical / SF_LINE_BYTES + line;
    uint64_t *last = &walk->sim->streams[here / SMALL_PAGE_LINES % SF_COUNT(walk->sim->streams)];
    const bool ascending = *last / SMALL_PAGE_LINES == here / SMALL_PAGE_LINES && *last < here;
    *last = here;
    return ascending;
}

/* One round, which stands for `times` alike. */
static void walk_round(struct walk *walk, const struct sf_touch *lines, size_t count,
                       uint64_t times)
{
    for (size_t i = 0; i < count; i++) {
        const uint64_t line = enter(walk, lines[i].offset);
        if (!set_flushed(walk, line, walk->flushes))
            continue;
        demand(walk, line, times);
        if (walk->pairs)
            prefetch(walk, line ^ 1, times);
        if (walk->streams && extends_stream(walk, line))
            for (uint64_t next = line + 1; next <= line + LINES_AHEAD && next % SMALL_PAGE_LINES;
                 next++)
                prefetch(walk, next, times);
    }
}

/* While the same lines take part, the rounds soon repeat. */
static void walk_rounds(struct walk *walk, const struct sf_touch *lines, size_t count)
{
    for (uint64_t done = 0; count > 0; count--) {
        const uint64_t end = lines[count - 1].times;
        for (int i = 0; i < SETTLING_ROUNDS && done < end; i++, done++)
            walk_round(walk, lines, count, 1);
        if (done < end)
            walk_round(walk, lines, count, end - done);
        done = end;
    }
}

/* Without prefetches no line affects another, so all of its rounds are taken at once. */
static void walk_lines(struct walk *walk, const struct sf_touch *lines, size_t count)
{
    for (size_t i = 0; i < count && lines[i].times; i++) {
        const uint64_t line = enter(walk, lines[i].offset);
        const bool first_misses = set_flushed(walk, line, walk->flushes) || walk->overflows;
        const bool others_miss = walk->flushes || walk->overflows;
        demand(walk, line, first_misses + (others_miss ? lines[i].times - UINT64_C(1) : 0));
    }
}

static void flush_lines(struct walk *walk, const struct sf_touch *lines, size_t count)
{
    for (size_t i = 0; i < count && lines[i].times; i++)
        set_flushed(walk, enter(walk, lines[i].offset), true);
}

void sf_sim_touch(void *self, const struct sf_pages *pages, enum sf_touch_mode mode,
                  const struct sf_touch *lines, size_t count)
{
    SIM_ENTER(self);
    if (count == 0)
        return;
    uint64_t accesses = 0;
    for (size_t i = 0; i < count; i++) {
        assert(i == 0 || lines[i].times <= lines[i - 1].times);
        accesses += lines[i].times;
    }

    const int cpu = sf_sim_current_cpu(sim);
    const uint64_t off = *sim_prefetchers(sim, cpu);
    struct walk walk = {
        .sim = sim,
        .pages = pages,
        .socket = sim_socket_of(sim, cpu),
        .page_shift = __builtin_ctzll(pages->page_bytes),
        .pairs = !(off & PAIR_OFF),
        .streams = (off & STREAMS_OFF) != STREAMS_OFF,
        .flushes = mode != SF_TOUCH_LOAD,
        .overflows = mode == SF_TOUCH_LOAD &&
                     count * SF_LINE_BYTES > sim->topology->l2_bytes + sim->topology->l3_bytes,
        .work = { .ns = accesses * SIM_ACCESS_NS,
                  .instructions = accesses * INSTRUCTIONS_A_TOUCH,
                  .loads = mode == SF_TOUCH_FLUSH ? 0 : accesses },
    };
    assert(lines[0].offset >> walk.page_shift < pages->count);
    sf_sim_use_page(sim, pages, lines[0].offset >> walk.page_shift);

    if (mode == SF_TOUCH_FLUSH)
        flush_lines(&walk, lines, count);
    else if ((walk.pairs || walk.streams) && !walk.overflows)
        walk_rounds(&walk, lines, count);
    else
        walk_lines(&walk, lines, count);

    walk.work.l1_fills = walk.work.l2_fills;
    walk.work.l3_misses = walk.work.l2_misses;
    sf_sim_begin_work(sim, cpu, walk.work.ns);
    sf_sim_advance_to(sim, sim->now_ns + walk.work.ns);
    sf_sim_end_work(sim, cpu, &walk.work);
}
