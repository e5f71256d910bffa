#include "sim/kernel.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/order.h"
#include "sim/activity.h"
#include "sim/caches.h"
#include "sim/clock.h"
#include "sim/cpus.h"
#include "sim/pages.h"
#include "sim/perf.h"

#define MOST_LINES 0x1p50 /* loaded in one run, which keeps every total within 64 bits */

enum { L1_BYTES = 32 << 10, WARM_UP_NS = 1000000 };
/* What a line costs a streaming loop, beyond its instructions. */
enum { L2_CYCLES = 1, L3_CYCLES = 10, MEMORY_CYCLES = 24 };

static const double jitter = 0.004;

struct thread {
    size_t index;
    struct sim_work work;
};

struct trial {
    struct sim *sim;
    struct sf_kernel_run *run;
    struct sim_traffic traffic;
    struct thread *threads; /* in the order of finishing */
    bool spills;            /* the array outgrows the L3 */
};

static enum sf_status check_run(const struct sim *sim, const struct sf_kernel_run *run,
                                struct sf_error *err)
{
    const uint64_t bytes = run->pages->count * run->pages->page_bytes;
    if (!run->threads || !run->passes || !run->bytes_per_thread ||
        (run->offset | run->bytes_per_thread) % SF_LINE_BYTES)
        return sf_fail(err, SF_INVALID, "a kernel needs threads, passes and whole cache lines");
    if (run->offset > bytes || run->bytes_per_thread > (bytes - run->offset) / run->threads)
        return sf_fail(err, SF_INVALID, "the threads' parts do not fit in the pages");
    if (run->threads > sim->topology->cpu_count)
        return sf_fail(err, SF_INVALID, "there are more threads than CPUs");
    if ((double)run->passes * (double)(run->threads * run->bytes_per_thread) >
        MOST_LINES * SF_LINE_BYTES)
        return sf_fail(err, SF_INVALID, "the simulator loads at most 2^50 lines in one run");
    for (size_t i = 0; i < run->threads; i++)
        SF_TRY(sf_sim_check_cpu(sim, run->cpus[i], err));
    return SF_OK;
}

/* The L3 is only a capacity. Half of what a filter throws out of the L2s does not reach it. */
static uint64_t from_memory(const struct trial *trial, uint64_t misses, uint64_t refetches)
{
    return trial->spills ? misses : MIN(refetches, misses) / 2;
}

static struct sim_work work_of(const struct trial *trial, const struct sim_thread_traffic *traffic)
{
    const struct sf_kernel_run *run = trial->run;
    const uint64_t lines = run->passes * (run->bytes_per_thread / SF_LINE_BYTES);
    const uint64_t vectors = lines * (SF_LINE_BYTES / trial->sim->design->vector_bytes);
    struct sim_work work = {
        .instructions = vectors * (run->kernel == SF_KERNEL_SUM ? 5 : 12) / 4,
        .loads = vectors,
        .stores = run->kernel == SF_KERNEL_WRITE ? vectors : 0,
        .l1_fills = run->bytes_per_thread > L1_BYTES ? lines : 0,
        .l2_misses = traffic->misses,
        .l2_fills = traffic->misses,
        .l3_misses = from_memory(trial, traffic->misses, traffic->refetches),
    };
    const uint64_t cycles = vectors * (run->kernel == SF_KERNEL_SUM ? 1 : 3) +
                            work.l1_fills * L2_CYCLES + work.l2_misses * L3_CYCLES +
                            work.l3_misses * (MEMORY_CYCLES - L3_CYCLES);
    work.ns = sim_scale(cycles, 1000, SIM_CORE_MHZ) + 1;
    if (trial->sim->spec.noise != SF_SIM_NONE)
        work.ns += (uint64_t)((double)work.ns * jitter * sf_random_fraction(&trial->sim->random));
    return work;
}

static int by_duration(const void *left, const void *right)
{
    const struct thread *a = left, *b = right;
    if (a->work.ns != b->work.ns)
        return a->work.ns < b->work.ns ? -1 : 1;
    return SF_ORDER(a->index, b->index);
}

static enum sf_status plan(struct trial *trial, struct sf_error *err)
{
    SIM_ENTER(trial->sim);
    const struct sf_kernel_run *run = trial->run;
    SF_TRY(sf_sim_run_caches(sim, run, &trial->traffic, err));
    trial->threads = calloc(run->threads, sizeof *trial->threads);
    if (!trial->threads)
        return sf_fail_memory(err);

    const uint64_t l2s = sim->design->filter.ways ? run->threads * sim->topology->l2_bytes : 0;
    trial->spills = run->threads * run->bytes_per_thread > sim->topology->l3_bytes + l2s;
    for (size_t i = 0; i < run->threads; i++)
        trial->threads[i] = (struct thread){ i, work_of(trial, &trial->traffic.threads[i]) };
    qsort(trial->threads, run->threads, sizeof *trial->threads, by_duration);
    return SF_OK;
}

static struct sim_slice *slice_at(struct sim *sim, size_t index)
{
    return &sim->sockets[index / sim->spec.slices].slices[index % sim->spec.slices];
}

static void mark_cached(const struct sf_kernel_run *run)
{
    const uint64_t page_lines = run->pages->page_bytes / SF_LINE_BYTES;
    const uint64_t end = (run->offset + run->threads * run->bytes_per_thread) / SF_LINE_BYTES;
    for (uint64_t line = run->offset / SF_LINE_BYTES, step; line < end; line += step) {
        uint64_t *word = &sim_slots(run->pages)[line / page_lines].flushed[line % page_lines / 64];
        step = line % 64 == 0 && end - line >= 64 ? 64 : 1;
        if (*word)
            *word &= step == 64 ? 0 : ~SIM_BIT(line % 64);
    }
}

static void warm_up(struct trial *trial)
{
    SIM_ENTER(trial->sim);
    for (size_t i = 0; i < sim->spec.sockets * sim->spec.slices; i++)
        slice_at(sim, i)->misses += trial->traffic.slices[i].lines;
    for (size_t i = 0; i < trial->run->threads; i++)
        sim->sockets[trial->traffic.threads[i].home].reads +=
            trial->run->bytes_per_thread / SF_LINE_BYTES;
    sf_sim_advance_to(sim, sim->now_ns + WARM_UP_NS);
}

static void count_uncore(struct trial *trial)
{
    SIM_ENTER(trial->sim);
    const bool writes = trial->run->kernel == SF_KERNEL_WRITE;
    for (size_t i = 0; i < sim->spec.sockets * sim->spec.slices; i++) {
        const struct sim_slice_traffic *traffic = &trial->traffic.slices[i];
        struct sim_slice *slice = slice_at(sim, i);
        const uint64_t misses = from_memory(trial, traffic->misses, traffic->evictions);
        slice->misses += misses;
        slice->hits += traffic->misses - misses;
        slice->writes += writes ? traffic->misses : 0;
        slice->evictions[writes] += traffic->evictions;
        slice->victims[writes] += trial->spills ? misses : 0;
    }
    for (const struct thread *t = trial->threads; t < trial->threads + trial->run->threads; t++) {
        struct sim_socket *home = &sim->sockets[trial->traffic.threads[t->index].home];
        home->reads += t->work.l3_misses;
        home->writes += writes ? t->work.l3_misses : 0;
    }
}

static void become(struct trial *trial, int cpu, bool clock_held)
{
    SIM_ENTER(trial->sim);
    sf_sim_move_thread(sim, cpu);
    sim->clock_held = clock_held;
}

static void call_around_all(struct trial *trial, bool finished)
{
    become(trial, trial->run->cpus[0], false);
    if (trial->run->around_all)
        trial->run->around_all(trial->run->context, finished);
}

/* On hardware these run side by side, so here they take no time from each other. */
static void call_around_thread(struct trial *trial, size_t thread, bool finished)
{
    if (!trial->run->around_thread)
        return;
    become(trial, trial->run->cpus[thread], true);
    trial->run->around_thread(trial->run->context, thread, finished);
}

static void start_thread(struct trial *trial, const struct thread *thread)
{
    SIM_ENTER(trial->sim);
    sf_sim_begin_work(sim, trial->run->cpus[thread->index], thread->work.ns);
    trial->run->times[thread->index] =
        (struct sf_thread_time){ .start_ns = sim->now_ns,
                                 .stop_ns = sim->now_ns + thread->work.ns };
}

static void stop_thread(struct trial *trial, const struct thread *thread)
{
    SIM_ENTER(trial->sim);
    sf_sim_advance_to(sim, trial->run->times[thread->index].stop_ns);
    sf_sim_end_work(sim, trial->run->cpus[thread->index], &thread->work);
}

static enum sf_status check_cpus_stayed(struct trial *trial, struct sf_error *err)
{
    SIM_ENTER(trial->sim);
    for (size_t i = 0; i < trial->run->threads; i++)
        if (!sf_sim_online(sim, trial->run->cpus[i]))
            return sf_fail(err, SF_DISTURBED, "thread %zu left CPU %d, which went offline", i,
                           trial->run->cpus[i]);
    return SF_OK;
}

static int pinned_cpu(struct trial *trial)
{
    SIM_ENTER(trial->sim);
    return sf_sim_pinned_cpu(sim);
}

/* The hooks are called without the lock. */
static void play(struct trial *trial)
{
    const size_t threads = trial->run->threads;
    const int cpu = pinned_cpu(trial);
    warm_up(trial);
    call_around_all(trial, false);
    for (size_t i = 0; i < threads; i++)
        call_around_thread(trial, i, false);
    for (size_t i = 0; i < threads; i++)
        start_thread(trial, &trial->threads[i]);
    count_uncore(trial);
    for (size_t i = 0; i < threads; i++) {
        stop_thread(trial, &trial->threads[i]);
        call_around_thread(trial, trial->threads[i].index, true);
    }
    call_around_all(trial, true);
    become(trial, cpu, false);
}

enum sf_status sf_sim_run_trial(struct sim *sim, struct sf_kernel_run *run, struct sf_error *err)
{
    struct trial trial = { .sim = sim, .run = run };
    enum sf_status status = plan(&trial, err);
    if (status == SF_OK) {
        play(&trial);
        status = check_cpus_stayed(&trial, err);
    }
    free(trial.traffic.slices);
    free(trial.traffic.threads);
    free(trial.threads);
    return status;
}

static enum sf_status admit(void *self, const struct sf_kernel_run *run, struct sf_error *err)
{
    SIM_ENTER(self);
    SF_TRY(check_run(sim, run, err));
    sf_sim_use_page(sim, run->pages, run->offset / run->pages->page_bytes);
    mark_cached(run);
    return SF_OK;
}

enum sf_status sf_sim_run_kernel(void *self, struct sf_kernel_run *run, struct sf_error *err)
{
    struct sim *sim = self;
    run->instructions = sim->design->vector_bytes == 64 ? "AVX-512" : "AVX2";
    SF_TRY(admit(sim, run, err));
    return sf_sim_run_trial(sim, run, err);
}
