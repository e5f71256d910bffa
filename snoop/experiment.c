#include "snoop/experiment.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/interrupt.h"
#include "snoop/bystanders.h"

/* Slower than a line from another socket's memory: it sizes a leg before any has been timed. */
#define SLOWEST_NS_PER_LINE 250.0
/* Of a leg's time: losing a CPU for longer goes a good way towards making a trial slow. */
#define MOST_PREEMPTED 0.02
#define NO_READER SIZE_MAX

struct sf_experiment {
    struct sf_platform *platform;
    struct sf_workload workload;
    struct sf_counters *counters;
    size_t column_count, reader_count;
    size_t *thread_readers;

    /* The run in progress, or the last one. */
    struct sf_kernel_run run;
    struct sf_leg *legs;
    size_t leg_count, legs_made;
    double *counts, *reader_seconds, *thread_seconds;
    atomic_bool read_failed;
    struct sf_error read_error;
};

/* One more than asked, so that an empty array is not mistaken for a failure. */
static void *zeroed(size_t count, size_t size)
{
    return calloc(count + 1, size);
}

static enum sf_status open_counters(struct sf_experiment *e, const struct sf_event_set *events,
                                    struct sf_error *err)
{
    struct sf_event_set countable = { .events = zeroed(events->count, sizeof *events->events) };
    if (!countable.events)
        return sf_fail_memory(err);
    for (size_t i = 0; i < events->count; i++)
        if (sf_platform_need(e->platform, events->events[i].unit, NULL) == SF_OK)
            countable.events[countable.count++] = events->events[i];

    const struct sf_counters_request request = {
        .sets = &countable,
        .set_count = 1,
        .cpus = e->workload.cpus,
        .cpu_count = e->workload.threads,
        .sockets = &e->workload.socket,
        .socket_count = 1,
    };
    enum sf_status status =
        countable.count > 0 ? sf_counters_open(e->platform, &request, &e->counters, err) : SF_OK;
    free(countable.events);
    if (e->counters) {
        e->column_count = e->counters->column_count;
        e->reader_count = e->counters->reader_count;
    }
    return status;
}

static size_t reader_of_cpu(const struct sf_experiment *e, int cpu)
{
    for (size_t r = 0; r < e->reader_count; r++)
        if (!e->counters->readers[r].socket_wide && e->counters->readers[r].cpu == cpu)
            return r;
    return NO_READER;
}

static enum sf_status set_up(struct sf_experiment *e, const struct sf_workload *workload,
                             const struct sf_event_set *events, struct sf_error *err)
{
    size_t threads = workload->threads;
    e->workload = *workload;
    e->workload.cpus = zeroed(threads, sizeof *workload->cpus);
    if (!e->workload.cpus)
        return sf_fail_memory(err);
    memcpy(e->workload.cpus, workload->cpus, threads * sizeof *workload->cpus);
    if (events)
        SF_TRY(open_counters(e, events, err));

    e->thread_readers = zeroed(threads, sizeof *e->thread_readers);
    e->thread_seconds = zeroed(threads, sizeof *e->thread_seconds);
    e->reader_seconds = zeroed(e->reader_count, sizeof *e->reader_seconds);
    e->counts = zeroed(e->column_count, sizeof *e->counts);
    if (!e->thread_readers || !e->thread_seconds || !e->reader_seconds || !e->counts)
        return sf_fail_memory(err);
    for (size_t t = 0; t < threads; t++)
        e->thread_readers[t] = reader_of_cpu(e, workload->cpus[t]);
    return SF_OK;
}

enum sf_status sf_experiment_open(struct sf_platform *platform, const struct sf_workload *workload,
                                  const struct sf_event_set *events, struct sf_experiment **out,
                                  struct sf_error *err)
{
    struct sf_experiment *e = calloc(1, sizeof *e);
    if (!e)
        return sf_fail_memory(err);
    e->platform = platform;
    enum sf_status status = set_up(e, workload, events, err);
    if (status == SF_OK)
        *out = e;
    else
        sf_experiment_close(e, NULL);
    return status;
}

enum sf_status sf_experiment_close(struct sf_experiment *experiment, struct sf_error *err)
{
    if (!experiment)
        return SF_OK;
    enum sf_status status = sf_counters_close(experiment->counters, err);
    for (size_t i = 0; i < experiment->legs_made; i++) {
        free(experiment->legs[i].before.values);
        free(experiment->legs[i].times);
    }
    free(experiment->legs);
    free(experiment->counts);
    free(experiment->reader_seconds);
    free(experiment->thread_seconds);
    free(experiment->thread_readers);
    sf_workload_free(&experiment->workload);
    free(experiment);
    return status;
}

struct sf_platform *sf_experiment_platform(const struct sf_experiment *experiment)
{
    return experiment->platform;
}

const struct sf_workload *sf_experiment_workload(const struct sf_experiment *experiment)
{
    return &experiment->workload;
}

const struct sf_counters *sf_experiment_counters(const struct sf_experiment *experiment)
{
    return experiment->counters;
}

/* ---- One leg. ---- */

static struct sf_leg *current_leg(const struct sf_experiment *e)
{
    return &e->legs[e->leg_count - 1];
}

static enum sf_status make_leg(struct sf_experiment *e, struct sf_error *err)
{
    if (!sf_array_make_room(&e->legs, e->legs_made, sizeof *e->legs))
        return sf_fail_memory(err);
    size_t words = e->column_count + e->reader_count;
    uint64_t *block = zeroed(2 * words, sizeof *block);
    struct sf_thread_time *times = zeroed(e->workload.threads, sizeof *times);
    if (!block || !times) {
        free(block);
        free(times);
        return sf_fail_memory(err);
    }
    e->legs[e->legs_made++] = (struct sf_leg){
        .before = { .values = block, .read_ns = block + e->column_count },
        .after = { .values = block + words, .read_ns = block + words + e->column_count },
        .times = times,
    };
    return SF_OK;
}

static struct sf_snapshot *snapshot(const struct sf_experiment *e, bool finished)
{
    return finished ? &current_leg(e)->after : &current_leg(e)->before;
}

static void take_reading(struct sf_experiment *e, size_t reader, struct sf_snapshot *into)
{
    struct sf_error err;
    into->read_ns[reader] = sf_machine_now_ns(e->platform->machine);
    if (sf_counters_read(e->counters, reader, into->values, &err) != SF_OK &&
        !atomic_exchange(&e->read_failed, true))
        e->read_error = err;
}

static void around_all(void *context, bool finished)
{
    struct sf_experiment *e = context;
    struct sf_snapshot *into = snapshot(e, finished);
    into->ns = sf_machine_now_ns(e->platform->machine);
    into->tsc = sf_machine_now_tsc(e->platform->machine);
    for (size_t r = 0; r < e->reader_count; r++)
        if (e->counters->readers[r].socket_wide)
            take_reading(e, r, into);
}

static void around_thread(void *context, size_t thread, bool finished)
{
    struct sf_experiment *e = context;
    if (e->thread_readers[thread] != NO_READER)
        take_reading(e, e->thread_readers[thread], snapshot(e, finished));
}

static enum sf_status run_leg(struct sf_experiment *e, uint64_t passes, struct sf_error *err)
{
    SF_TRY(sf_interrupt_check(err));
    if (e->leg_count == e->legs_made)
        SF_TRY(make_leg(e, err));
    struct sf_leg *leg = &e->legs[e->leg_count++];
    leg->passes = e->run.passes = passes;
    e->run.times = leg->times;
    atomic_store(&e->read_failed, false);

    enum sf_status status = sf_machine_run_kernel(e->platform->machine, &e->run, err);
    if (atomic_load(&e->read_failed))
        return sf_fail(err, sf_failure(e->read_error.status), "%s", e->read_error.message);
    leg->overran = e->counters && leg->after.ns - leg->before.ns > e->counters->poll_ns;
    return status;
}

static uint64_t leg_ns(const struct sf_leg *leg, size_t threads)
{
    uint64_t start = UINT64_MAX, stop = 0;
    for (size_t t = 0; t < threads; t++) {
        start = MIN(leg->times[t].start_ns, start);
        stop = MAX(leg->times[t].stop_ns, stop);
    }
    return stop - start;
}

/* ---- One trial. ---- */

static uint64_t passes_of_next_leg(const struct sf_experiment *e, uint64_t left)
{
    if (!e->counters)
        return left;
    double pass_ns = SLOWEST_NS_PER_LINE * (double)e->run.bytes_per_thread / SF_LINE_BYTES;
    if (e->leg_count > 0) /* with room for the next one to run four times slower */
        pass_ns = 4.0 * (double)leg_ns(current_leg(e), e->run.threads) / (double)e->run.passes;
    double fitting = fmax(1, (double)e->counters->poll_ns / pass_ns);
    return fitting < (double)left ? (uint64_t)fitting : left;
}

static enum sf_status run_legs(struct sf_experiment *e, uint64_t passes, bool pages_may_move,
                               struct sf_error *err)
{
    for (e->leg_count = 0; passes > 0; passes -= e->run.passes)
        SF_TRY(run_leg(e, passes_of_next_leg(e, passes), err));
    if (pages_may_move)
        return SF_OK;

    const struct sf_pages *pages = e->run.pages;
    size_t first = e->run.offset / pages->page_bytes;
    size_t last =
        (e->run.offset + e->run.threads * e->run.bytes_per_thread - 1) / pages->page_bytes;
    return sf_machine_check_pages(e->platform->machine, pages, first, last - first + 1, err);
}

static bool was_read(const struct sf_experiment *e, size_t reader)
{
    for (size_t idle = e->run.threads; idle < e->workload.threads; idle++)
        if (e->thread_readers[idle] == reader)
            return false;
    return true;
}

static enum sf_status check_counters(struct sf_experiment *e, unsigned *flags, struct sf_error *err)
{
    for (size_t r = 0; r < e->reader_count; r++) {
        enum sf_status status = was_read(e, r) ? sf_counters_check(e->counters, r, err) : SF_OK;
        if (status == SF_DISTURBED)
            *flags |= SF_FLAG_REPROGRAMMED;
        else if (status != SF_OK)
            return status;
    }
    return SF_OK;
}

static void add_leg(struct sf_experiment *e, const struct sf_leg *leg, unsigned *flags)
{
    double tolerated_ns = MOST_PREEMPTED * (double)leg_ns(leg, e->run.threads);
    for (size_t t = 0; t < e->run.threads; t++) {
        e->thread_seconds[t] += (double)(leg->times[t].stop_ns - leg->times[t].start_ns) / 1e9;
        if ((double)leg->times[t].preempted_ns > tolerated_ns)
            *flags |= SF_FLAG_DISTURBED;
    }
    for (size_t r = 0; r < e->reader_count; r++) {
        double seconds = (double)(leg->after.read_ns[r] - leg->before.read_ns[r]) / 1e9;
        e->reader_seconds[r] += was_read(e, r) && !leg->overran ? seconds : NAN;
    }
    for (size_t c = 0; c < e->column_count; c++) {
        const struct sf_column *column = &e->counters->columns[c];
        uint64_t delta = sf_delta(leg->before.values[c], leg->after.values[c], column->width);
        uint64_t ns = leg->after.read_ns[column->reader] - leg->before.read_ns[column->reader];
        bool counted = !isnan(e->reader_seconds[column->reader]);
        e->counts[c] += counted ? (double)delta : NAN;
        if (counted && !sf_column_plausible(column, delta, ns))
            *flags |= SF_FLAG_IMPLAUSIBLE;
    }
}

static void add_up(struct sf_experiment *e, struct sf_totals *totals)
{
    memset(e->counts, 0, e->column_count * sizeof *e->counts);
    memset(e->reader_seconds, 0, e->reader_count * sizeof *e->reader_seconds);
    memset(e->thread_seconds, 0, e->run.threads * sizeof *e->thread_seconds);
    uint64_t ns = 0;
    for (size_t i = 0; i < e->leg_count && !(totals->flags & SF_FLAG_MOVED); i++) {
        add_leg(e, &e->legs[i], &totals->flags);
        ns += leg_ns(&e->legs[i], e->run.threads);
    }
    totals->seconds = (double)ns / 1e9;
    for (size_t c = 0; c < e->column_count && totals->flags & SF_FLAGS_VOIDING_COUNTS; c++)
        e->counts[c] = NAN;
    for (size_t t = 0; t < e->run.threads && totals->flags & SF_FLAG_MOVED; t++)
        e->thread_seconds[t] = NAN;
}

double sf_trial_count(const struct sf_trial *trial, const struct sf_counters *counters,
                      enum sf_role role)
{
    double sum = NAN;
    for (size_t c = 0; counters && c < counters->column_count; c++)
        if (counters->columns[c].event->role == role && !isnan(trial->counts[c]))
            sum = (isnan(sum) ? 0 : sum) + trial->counts[c];
    return sum;
}

static enum sf_status conclude(struct sf_experiment *e, struct sf_totals totals, bool listen,
                               struct sf_trial *trial, struct sf_error *err)
{
    SF_TRY(check_counters(e, &totals.flags, err));
    add_up(e, &totals);
    *trial = (struct sf_trial){
        .instructions = e->run.instructions,
        .times = current_leg(e)->times,
        .thread_seconds = e->thread_seconds,
        .counts = e->counts,
        .reader_seconds = e->reader_seconds,
        .legs = e->legs,
        .leg_count = e->leg_count,
    };
    bool heard;
    SF_TRY(sf_bystanders_heard(e->counters, trial, listen, &heard, err));
    totals.flags |= heard ? SF_FLAG_DISTURBED : 0;
    totals.evictions = sf_trial_count(trial, e->counters, SF_ROLE_SF_EVICTIONS);
    for (size_t c = 0; c < e->column_count; c++) {
        const struct sf_event *event = e->counters->columns[c].event;
        totals.unconfirmed |= event->role == SF_ROLE_SF_EVICTIONS && event->unconfirmed;
    }
    totals.l2_misses = sf_trial_count(trial, e->counters, SF_ROLE_L2_MISSES);

    struct sf_figures figures = sf_figures_from(&totals);
    trial->seconds = figures.seconds;
    trial->gb_per_s = figures.gb_per_s;
    trial->eviction_rate = figures.eviction_rate;
    trial->l2_miss_rate = figures.l2_miss_rate;
    trial->flags = figures.flags;
    trial->disturbed = figures.flags != 0;
    return SF_OK;
}

static uint64_t or_else(uint64_t value, uint64_t fallback)
{
    return value ? value : fallback;
}

enum sf_status sf_experiment_run(struct sf_experiment *experiment,
                                 const struct sf_placement *placement, struct sf_trial *out,
                                 struct sf_error *err)
{
    const struct sf_workload *workload = &experiment->workload;
    uint64_t passes = or_else(placement->passes, workload->passes);
    experiment->run = (struct sf_kernel_run){
        .kernel = workload->kernel,
        .pages = placement->pages,
        .offset = placement->offset,
        .bytes_per_thread = or_else(placement->bytes_per_thread, workload->bytes_per_thread),
        .cpus = workload->cpus,
        .threads = or_else(placement->threads, workload->threads),
        .context = experiment,
        .around_all = around_all,
        .around_thread = around_thread,
    };
    uint64_t bytes = experiment->run.threads * experiment->run.bytes_per_thread;
    if (experiment->run.threads > workload->threads || bytes == 0 || passes == 0 ||
        placement->offset + bytes > placement->pages->count * placement->pages->page_bytes)
        return sf_fail(err, SF_INVALID, "the trial does not fit its CPUs or its pages");

    struct sf_error cause;
    enum sf_status status = run_legs(experiment, passes, placement->pages_may_move, &cause);
    if (status == SF_OK || status == SF_DISTURBED) {
        struct sf_totals totals = { .bytes = (double)bytes * (double)passes,
                                    .flags = status == SF_OK ? 0 : SF_FLAG_MOVED };
        SF_TRY(conclude(experiment, totals, placement->listen, out, err));
    }
    return status == SF_OK ? SF_OK : sf_fail(err, status, "%s", cause.message);
}
