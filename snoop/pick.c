#include "snoop/pick.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "snoop/pick_window.h"

/* How a window is judged. Its cost is the least of some short runs, since noise only adds. */
struct yardstick {
    unsigned runs;
    uint64_t bytes;  /* that each thread reads in a run */
    double margin;   /* by which a proposal must win */
    size_t patience; /* swaps that may fail in a row, for each slot */
    bool keeps_ties; /* a step sideways can lead out of a dead end, if it is not just noise */
};

static const struct yardstick by_counts = { 1, 128 << 20, 0.02, 24, true };
static const struct yardstick by_time = { 4, 24 << 20, 0.01, 6, false };

#define CLEAN_RATE 0.0002 /* of evictions: well under what slows a kernel */
#define CLEAN_TIME 1.02   /* against memory that cannot conflict */

enum { ATTEMPTS = 3, LATENCY_PATIENCE = 4, MAX_PATIENCE = 400, MAX_REPORTED_WINDOWS = 8 };
/* Conflicts of small pages may cost no more than a slow moment, which would then excuse them. */
enum { SMALL_PAGE_BASELINES = 24 };
enum { SECONDS_FOR_EACH_GIB = 10 }; /* other load slows every run, and makes searches fail */

struct picker {
    struct sf_experiment *experiment;
    const struct sf_slices *slices;
    const struct yardstick *yardstick;
    struct sf_window window;
    double cost, goal; /* of the window as it stands, and what is good enough */
    uint64_t deadline_ns;
    size_t settled; /* windows that were picked to the end */
};

/* An event whose code is unconfirmed may count nothing, and would then pass any pages. */
static bool counts(const struct sf_experiment *experiment, enum sf_role role)
{
    const struct sf_counters *counters = sf_experiment_counters(experiment);
    for (size_t i = 0; counters && i < counters->column_count; i++)
        if (counters->columns[i].event->role == role && !counters->columns[i].event->unconfirmed)
            return true;
    return false;
}

static bool has_small_pages(const struct picker *p)
{
    return p->window.pool->size == SF_PAGE_4K;
}

/* Small pages conflict in the L2 too, which the snoop filter does not see. */
static const struct yardstick *choose_yardstick(const struct picker *p)
{
    bool counted = counts(p->experiment, SF_ROLE_SF_EVICTIONS) &&
                   (!has_small_pages(p) || counts(p->experiment, SF_ROLE_L2_MISSES));
    return counted ? &by_counts : &by_time;
}

static enum sf_status run(const struct picker *p, struct sf_placement placement,
                          struct sf_trial *trial, struct sf_error *err)
{
    placement.pages = p->window.pool;
    placement.pages_may_move = true; /* we measure them wherever they are */
    placement.offset = p->window.first * p->window.pool->page_bytes;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        SF_TRY(sf_experiment_run(p->experiment, &placement, trial, err));
        if (p->yardstick == &by_time || !isnan(trial->eviction_rate))
            return SF_OK;
    }
    return sf_fail(err, SF_DISTURBED,
                   "cannot pick pages: another program keeps changing the counters");
}

/* The slowest thread sets the pace, but the mean shows a cure while another is still slower. */
static double cost_of(const struct picker *p, const struct sf_trial *trial, double bytes_read)
{
    if (p->yardstick == &by_counts)
        return trial->eviction_rate + (has_small_pages(p) ? trial->l2_miss_rate : 0);
    size_t threads = p->window.workload->threads;
    double mean = 0, slowest = 0;
    for (size_t thread = 0; thread < threads; thread++) {
        mean += trial->thread_seconds[thread] / (double)threads;
        slowest = fmax(slowest, trial->thread_seconds[thread]);
    }
    return (mean + slowest) / bytes_read;
}

/* Stops early once the goal is met, or two runs agree too well to have been disturbed. */
static enum sf_status measure(const struct picker *p, uint64_t bytes_per_thread, double *cost,
                              struct sf_error *err)
{
    struct sf_placement placement = { .bytes_per_thread = bytes_per_thread,
                                      .passes = p->yardstick->bytes / bytes_per_thread + 1 };
    *cost = INFINITY;
    for (unsigned i = 0; i < p->yardstick->runs && p->goal < *cost; i++) {
        struct sf_trial trial;
        SF_TRY(run(p, placement, &trial, err));
        double latest = cost_of(p, &trial, (double)(bytes_per_thread * placement.passes));
        bool agrees = fabs(latest - *cost) < latest * p->yardstick->margin / 4;
        *cost = fmin(*cost, latest);
        if (agrees)
            break;
    }
    return SF_OK;
}

/* By time, the goal is the pace of parts so small that no choice of pages could slow them. */
static enum sf_status set_goal(struct picker *p, struct sf_error *err)
{
    if (p->yardstick == &by_counts) {
        p->goal = CLEAN_RATE;
        return SF_OK;
    }
    uint64_t lines = p->window.workload->bytes_per_thread / SF_LINE_BYTES;
    double best = INFINITY;
    for (int i = 0; i < (has_small_pages(p) ? SMALL_PAGE_BASELINES : 1); i++) {
        double unhindered;
        SF_TRY(measure(p, (lines / 4 + 1) * SF_LINE_BYTES, &unhindered, err));
        best = fmin(best, unhindered);
    }
    p->goal = best * CLEAN_TIME;
    return SF_OK;
}

static bool is_clean(const struct picker *p)
{
    return p->cost <= p->goal;
}

static bool has_time(const struct picker *p)
{
    return sf_machine_now_ns(p->window.platform->machine) < p->deadline_ns;
}

/* The open proposal stands only if it is measured to be better, or counted to be no worse. */
static enum sf_status decide(struct picker *p, struct sf_error *err)
{
    if (p->window.swap_count == 0)
        return SF_OK;
    double cost;
    SF_TRY(measure(p, p->window.workload->bytes_per_thread, &cost, err));
    if (cost <= p->goal || cost <= p->cost * (1 - p->yardstick->margin))
        p->cost = cost;
    else if (!p->yardstick->keeps_ties || cost > p->cost * (1 + p->yardstick->margin))
        return sf_window_take_back(&p->window, err);
    sf_window_keep(&p->window);
    return SF_OK;
}

static enum sf_status sift_small_pages(struct picker *p, struct sf_error *err)
{
    for (int failures = 0; failures < LATENCY_PATIENCE && !is_clean(p) && has_time(p);) {
        double before = p->cost;
        SF_TRY(sf_propose_by_latency(&p->window, err));
        SF_TRY(decide(p, err));
        failures = p->cost < before ? 0 : failures + 1;
    }
    return SF_OK;
}

/* Assumes nothing about the hardware: tries a spare page in each slot in turn. Huge pages are few,
 * and one of them changes enough to be measured. */
static enum sf_status search_huge_pages(struct picker *p, struct sf_error *err)
{
    struct sf_window *window = &p->window;
    size_t tries = MIN(p->yardstick->patience, window->spare_count);
    size_t patience = tries * window->count < MAX_PATIENCE ? tries * window->count : MAX_PATIENCE;
    for (size_t turn = 0, failures = 0; failures < patience && !is_clean(p) && has_time(p);
         turn++) {
        double before = p->cost;
        size_t slot = window->first + turn % window->count;
        if (turn % window->count == 0 && window->count > 1)
            sf_window_draw(window); /* or the same slots could meet the same spares for ever */
        SF_TRY(sf_window_swap(window, slot, sf_window_draw(window), err));
        SF_TRY(decide(p, err));
        failures = p->cost < before ? 0 : failures + 1;
    }
    return SF_OK;
}

static enum sf_status pick_window(struct picker *p, struct sf_error *err)
{
    SF_TRY(measure(p, p->window.workload->bytes_per_thread, &p->cost, err));
    if (is_clean(p))
        return SF_OK;
    SF_TRY(sf_propose_by_address(&p->window, p->slices, err));
    SF_TRY(decide(p, err));
    SF_TRY(has_small_pages(p) ? sift_small_pages(p, err) : search_huge_pages(p, err));

    /* A pace that searches keep missing is out of reach, as on a busy machine. */
    if (!is_clean(p) && p->yardstick == &by_time)
        p->goal = (p->goal + p->cost * CLEAN_TIME) / 2;
    return SF_OK;
}

/* Fresh runs of the workload itself, over evenly spaced windows. */
static enum sf_status survey(struct picker *p, size_t windows, double *gb_per_s,
                             double *eviction_rate, struct sf_error *err)
{
    size_t sample = MIN(windows, MAX_REPORTED_WINDOWS);
    double seconds_per_gb = 0, evictions = 0;
    for (size_t i = 0; i < sample; i++) {
        struct sf_trial best = { 0 }, trial;
        p->window.first = i * windows / sample * p->window.count;
        for (unsigned turn = 0; turn < p->yardstick->runs; turn++) {
            SF_TRY(run(p, (struct sf_placement){ 0 }, &trial, err));
            if (turn == 0 || trial.gb_per_s > best.gb_per_s)
                best = trial;
        }
        seconds_per_gb += 1 / best.gb_per_s;
        evictions += best.eviction_rate;
    }
    *gb_per_s = (double)sample / seconds_per_gb;
    *eviction_rate = evictions / (double)sample;
    return SF_OK;
}

/* A part that is larger than the L2 misses it on any pages. */
static bool can_gain(const struct picker *p)
{
    uint64_t l2_bytes = p->window.platform->machine->is.topology.l2_bytes;
    return p->window.spare_count > 0 && p->window.workload->bytes_per_thread <= l2_bytes;
}

static uint64_t window_bytes(const struct picker *p)
{
    return p->window.count * p->window.pool->page_bytes;
}

static enum sf_status pick_all(struct picker *p, size_t windows, struct sf_error *err)
{
    uint64_t gib = (windows * window_bytes(p) - 1) / (1 << 30) + 1;
    p->deadline_ns =
        sf_machine_now_ns(p->window.platform->machine) + gib * SECONDS_FOR_EACH_GIB * SF_NS_PER_S;
    SF_TRY(set_goal(p, err));
    while (p->settled < windows && can_gain(p) && has_time(p)) {
        p->window.first = p->settled * p->window.count;
        SF_TRY(pick_window(p, err));
        p->settled += is_clean(p) || has_time(p);
    }
    return SF_OK;
}

static enum sf_status pick_and_report(struct picker *p, size_t windows,
                                      struct sf_buffer_report *report, struct sf_error *err)
{
    struct sf_machine *machine = p->window.platform->machine;
    uint64_t start_ns = sf_machine_now_ns(machine);
    SF_TRY(survey(p, windows, &report->gb_per_s_before, &report->eviction_rate_before, err));
    SF_TRY(pick_all(p, windows, err));
    SF_TRY(survey(p, windows, &report->gb_per_s_after, &report->eviction_rate_after, err));
    report->unpicked_bytes = (windows - p->settled) * window_bytes(p);
    report->seconds = (double)(sf_machine_now_ns(machine) - start_ns) / SF_NS_PER_S;
    return SF_OK;
}

size_t sf_pick_window_pages(const struct sf_workload *workload, size_t page_bytes)
{
    return (sf_workload_bytes(workload) + page_bytes - 1) / page_bytes;
}

enum sf_status sf_pick_windows(struct sf_experiment *experiment, struct sf_pages *pool,
                               size_t windows, const struct sf_slices *slices,
                               struct sf_buffer_report *report, struct sf_error *err)
{
    const struct sf_workload *workload = sf_experiment_workload(experiment);
    size_t count = sf_pick_window_pages(workload, pool->page_bytes);
    if (windows == 0 || windows > pool->count / count)
        return sf_fail(err, SF_INVALID, "cannot pick %zu pages from a pool of %zu", windows * count,
                       pool->count);
    struct picker p = {
        .experiment = experiment,
        .slices = slices,
        .window = { .platform = sf_experiment_platform(experiment),
                    .workload = workload,
                    .pool = pool,
                    .count = count,
                    .first_spare = windows * count,
                    .spare_count = pool->count - windows * count },
    };
    p.yardstick = choose_yardstick(&p);
    enum sf_status status =
        report ? pick_and_report(&p, windows, report, err) : pick_all(&p, windows, err);
    free(p.window.swaps);
    return status;
}

enum sf_status sf_pick(struct sf_experiment *experiment, struct sf_pages *pool,
                       const struct sf_slices *slices, struct sf_buffer_report *report,
                       struct sf_error *err)
{
    return sf_pick_windows(experiment, pool, 1, slices, report, err);
}
