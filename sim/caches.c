/* A set that is offered no more lines than it has ways never evicts one. So the lines are first
 * counted by set, and only those that touch an overfull set are walked through the model. */
#include "sim/caches.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "sim/cpus.h"
#include "sim/pages.h"

#define NONE UINT32_MAX

enum { MOST_PASSES = 6, MOST_LINES = 1 << 26 };
/* A part longer than this many L2s misses on every line, and its start stands for the rest. */
enum { WINDOW_L2S = 3 };
/* The model of a large part outgrows this computer's caches; these keep its walks quick. */
enum { LINES_AT_ONCE = 64, PREFETCH_AHEAD = 24 };

struct cache {
    unsigned ways;
    size_t sets;
    uint32_t *offered; /* for each set: first how many lines, then where its row starts, or NONE */
    uint32_t *rows;    /* for each overfull set: how many lines it has, then those, oldest first */
};

struct line {
    uint32_t l2, filter; /* first its sets, then their rows */
    uint16_t thread, slice;
    enum { ABSENT, PRESENT, EVICTED } state : 8;
};

struct model {
    const struct sim *sim;
    const struct sf_kernel_run *run;
    uint64_t window; /* lines of each thread */
    size_t slice_count;
    struct cache l2, filter;
    struct line *lines; /* in the order of access: the threads advance in step */
    size_t line_count;
    struct sim_traffic pass;
};

static void drop(const struct cache *cache, uint32_t start, uint32_t line)
{
    if (start == NONE)
        return;
    uint32_t *row = &cache->rows[start], way = 1;
    while (row[way] != line)
        way++;
    memmove(&row[way], &row[way + 1], (row[0]-- - way) * sizeof *row);
}

/* Returns the line that had to go, or NONE. */
static uint32_t insert(const struct cache *cache, uint32_t start, uint32_t line)
{
    if (start == NONE)
        return NONE;
    uint32_t *row = &cache->rows[start];
    const uint32_t victim = row[0] == cache->ways ? row[1] : NONE;
    if (victim != NONE)
        drop(cache, start, victim);
    row[++row[0]] = line;
    return victim;
}

/* A filter does not see hits in the L2, so they do not keep its entries young. */
static void access_line(struct model *model, uint32_t index)
{
    struct line *line = &model->lines[index];
    if (line->state == PRESENT) {
        drop(&model->l2, line->l2, index);
        insert(&model->l2, line->l2, index);
        return;
    }
    model->pass.slices[line->slice].misses++;
    model->pass.threads[line->thread].misses++;
    model->pass.threads[line->thread].refetches += line->state == EVICTED;
    line->state = PRESENT;

    uint32_t victim = insert(&model->l2, line->l2, index);
    if (victim != NONE) {
        model->lines[victim].state = ABSENT;
        drop(&model->filter, model->lines[victim].filter, victim);
    }
    victim = insert(&model->filter, line->filter, index);
    if (victim != NONE) {
        model->lines[victim].state = EVICTED;
        drop(&model->l2, model->lines[victim].l2, victim);
        model->pass.slices[line->slice].evictions++;
    }
}

/* Returns a digest of the pass's traffic. */
static uint64_t run_pass(struct model *model)
{
    memset(model->pass.slices, 0, model->slice_count * sizeof *model->pass.slices);
    memset(model->pass.threads, 0, model->run->threads * sizeof *model->pass.threads);
    for (uint32_t i = 0; i < model->line_count; i++) {
        const size_t ahead = i + PREFETCH_AHEAD;
        if (ahead < model->line_count && model->lines[ahead].filter != NONE)
            __builtin_prefetch(&model->filter.rows[model->lines[ahead].filter]);
        access_line(model, i);
    }

    uint64_t digest = 0;
    for (size_t i = 0; i < model->slice_count; i++)
        digest =
            (digest * 31 + model->pass.slices[i].misses) * 31 + model->pass.slices[i].evictions;
    return digest;
}

static void add_passes(const struct model *model, uint64_t passes, struct sim_traffic *total)
{
    const uint64_t lines = passes * (model->run->bytes_per_thread / SF_LINE_BYTES);
    for (size_t i = 0; i < model->slice_count; i++) {
        const struct sim_slice_traffic *slice = &model->pass.slices[i];
        total->slices[i].misses += sim_scale(slice->misses, lines, model->window);
        total->slices[i].evictions += sim_scale(slice->evictions, lines, model->window);
    }
    for (size_t i = 0; i < model->run->threads; i++) {
        const struct sim_thread_traffic *thread = &model->pass.threads[i];
        total->threads[i].misses += sim_scale(thread->misses, lines, model->window);
        total->threads[i].refetches += sim_scale(thread->refetches, lines, model->window);
    }
}

/* After the cold pass, runs them until two are alike, and takes the last for all that remain. */
static void run_passes(struct model *model, struct sim_traffic *total)
{
    uint64_t previous = run_pass(model);
    for (uint64_t done = 1;; done++) {
        const uint64_t digest = run_pass(model);
        if (digest == previous || done == MOST_PASSES || done == model->run->passes) {
            add_passes(model, model->run->passes - done + 1, total);
            return;
        }
        add_passes(model, 1, total);
        previous = digest;
    }
}

static uint64_t filter_set(const struct sim_spec *spec, uint64_t line)
{
    if (spec->filter_index == SIM_INDEX_HIGH)
        line >>= 1;
    else if (spec->filter_index == SIM_INDEX_XOR)
        line ^= line >> __builtin_ctzll(spec->filter.sets | SIM_BIT(32));
    return line & (spec->filter.sets - 1);
}

/* The threads of a core share the L2 of the first of them. */
static size_t l2_of(const struct model *model, size_t thread)
{
    const struct sf_cpu *cpus = model->sim->topology->cpus;
    size_t first = 0;
    while (cpus[model->run->cpus[first]].core != cpus[model->run->cpus[thread]].core)
        first++;
    return first;
}

static void place_lines(struct model *model, size_t thread, uint64_t first,
                        struct sim_traffic *total)
{
    const struct sim *sim = model->sim;
    const struct sf_kernel_run *run = model->run;
    const unsigned socket = sim_socket_of(sim, run->cpus[thread]);
    const uint64_t l2_sets = sim->design->l2.sets, first_l2_set = l2_of(model, thread) * l2_sets;
    const uint64_t page_bytes = run->pages->page_bytes;

    uint64_t offset = run->offset + thread * run->bytes_per_thread + first * SF_LINE_BYTES;
    uint64_t physical = 0;
    struct sim_route route = { 0 };
    for (uint64_t i = first; i < model->window && i < first + LINES_AT_ONCE;
         i++, offset += SF_LINE_BYTES, physical += SF_LINE_BYTES) {
        if (i == first || (offset & (page_bytes - 1)) == 0) {
            physical = sim_slots(run->pages)[offset / page_bytes].physical + offset % page_bytes;
            route = sf_sim_route(sim, socket, physical);
        }
        const uint64_t number = physical / SF_LINE_BYTES;
        const unsigned slice = socket * sim->spec.slices + sim_route_slice(&route, physical);
        const struct line line = {
            .l2 = first_l2_set + (number & (l2_sets - 1)),
            .filter = model->filter.ways
                          ? slice * sim->spec.filter.sets + filter_set(&sim->spec, number)
                          : 0,
            .thread = thread,
            .slice = slice,
        };
        model->lines[i * run->threads + thread] = line;
        model->l2.offered[line.l2]++;
        model->filter.offered[line.filter] += model->filter.ways != 0;
        total->slices[slice].lines++;
    }
    total->threads[thread].home = route.home;
}

static bool give_rows(struct cache *cache)
{
    size_t words = 0;
    for (size_t set = 0; set < cache->sets; set++) {
        const bool overfull = cache->offered[set] > cache->ways;
        cache->offered[set] = overfull ? words : NONE;
        words += overfull ? 1 + cache->ways : 0;
    }
    cache->rows = calloc(words + 1, sizeof *cache->rows);
    return cache->rows != NULL;
}

static void keep_contended_lines(struct model *model)
{
    size_t kept = 0;
    for (size_t i = 0; i < model->line_count; i++) {
        struct line line = model->lines[i];
        line.l2 = model->l2.offered[line.l2];
        line.filter = model->filter.offered[line.filter];
        if (line.l2 != NONE || line.filter != NONE)
            model->lines[kept++] = line;
    }
    model->line_count = kept;
}

static bool new_traffic(const struct model *model, struct sim_traffic *traffic)
{
    traffic->slices = calloc(model->slice_count, sizeof *traffic->slices);
    traffic->threads = calloc(model->run->threads, sizeof *traffic->threads);
    return traffic->slices && traffic->threads;
}

static bool run_model(struct model *model, struct sim_traffic *total)
{
    model->l2.offered = calloc(model->l2.sets, sizeof *model->l2.offered);
    model->filter.offered = calloc(model->filter.sets, sizeof *model->filter.offered);
    model->lines = calloc(model->line_count, sizeof *model->lines);
    if (!model->l2.offered || !model->filter.offered || !model->lines ||
        !new_traffic(model, &model->pass) || !new_traffic(model, total))
        return false;

    for (uint64_t first = 0; first < model->window; first += LINES_AT_ONCE)
        for (size_t thread = 0; thread < model->run->threads; thread++)
            place_lines(model, thread, first, total);
    for (size_t i = 0; i < model->slice_count; i++)
        total->slices[i].lines = sim_scale(
            total->slices[i].lines, model->run->bytes_per_thread / SF_LINE_BYTES, model->window);
    if (!give_rows(&model->l2) || !give_rows(&model->filter))
        return false;
    keep_contended_lines(model);
    run_passes(model, total);
    return true;
}

enum sf_status sf_sim_run_caches(const struct sim *sim, const struct sf_kernel_run *run,
                                 struct sim_traffic *out, struct sf_error *err)
{
    const uint64_t most = WINDOW_L2S * sim->topology->l2_bytes;
    struct model model = {
        .sim = sim,
        .run = run,
        .window = MIN(run->bytes_per_thread, most) / SF_LINE_BYTES,
        .slice_count = sim->spec.sockets * sim->spec.slices,
        .l2 = { .ways = sim->design->l2.ways, .sets = run->threads * sim->design->l2.sets },
        .filter = { .ways = sim->spec.filter.ways },
    };
    model.filter.sets = model.filter.ways ? model.slice_count * sim->spec.filter.sets : 1;
    model.line_count = model.window * run->threads;
    *out = (struct sim_traffic){ 0 };
    if (model.line_count > MOST_LINES)
        return sf_fail(err, SF_INVALID,
                       "the simulator models at most 4 GiB of cache; use fewer threads");

    const bool done = run_model(&model, out);
    free(model.l2.offered);
    free(model.l2.rows);
    free(model.filter.offered);
    free(model.filter.rows);
    free(model.lines);
    free(model.pass.slices);
    free(model.pass.threads);
    return done ? SF_OK : sf_fail_memory(err);
}
