#include <stdlib.h>

#include "tests/sim/bare.h"

enum { L2_SETS = 1024, L2_WAYS = 16, PART_BYTES = 996096, MOST_THREADS = 28 };

struct trial {
    struct sf_machine *m;
    unsigned slices;
    struct sf_kernel_run run;
    int cpus[MOST_THREADS];
    struct sf_thread_time times[MOST_THREADS];
    uint64_t evictions[MOST_THREADS], misses[MOST_THREADS], cycles[MOST_THREADS];
};

static void around_all(void *context, bool finished)
{
    struct trial *trial = context;
    if (!finished)
        watch_slices(trial->m, trial->slices, 0x40073d);
    for (unsigned i = 0; i < trial->slices; i++)
        trial->evictions[i] = slice_count(trial->m, i);
}

static void around_thread(void *context, size_t thread, bool finished)
{
    struct trial *trial = context;
    const int cpu = trial->cpus[thread];
    if (!finished) {
        put(trial->m, sf_msr(cpu, 0x186), 0x433f24);
        put(trial->m, sf_msr(cpu, 0x187), 0x43003c);
        put(trial->m, sf_msr(cpu, 0xc1), 0);
        put(trial->m, sf_msr(cpu, 0xc2), 0);
    }
    trial->misses[thread] = get(trial->m, sf_msr(cpu, 0xc1));
    trial->cycles[thread] = get(trial->m, sf_msr(cpu, 0xc2));
}

/* Returns evictions for each line loaded. */
static double run(struct trial *trial, const struct sf_pages *pages, size_t threads, uint64_t bytes,
                  uint64_t passes)
{
    for (size_t i = 0; i < threads; i++)
        trial->cpus[i] = (int)i;
    trial->run = (struct sf_kernel_run){
        .pages = pages,
        .bytes_per_thread = bytes,
        .passes = passes,
        .cpus = trial->cpus,
        .threads = threads,
        .context = trial,
        .around_all = around_all,
        .around_thread = around_thread,
        .times = trial->times,
    };
    assert_ok(sf_machine_run_kernel(trial->m, &trial->run, &test_err));
    return 64.0 * (double)all_slices(trial->m, trial->slices) / (double)(threads * bytes * passes);
}

/* ---- The same caches done the slow and obvious way: every access, with time stamps. ---- */

enum { THREADS = 3, SLICES = 6, FILTER_SETS = 512, FILTER_WAYS = 14, PASSES = 5 };

struct way {
    uint64_t line, used; /* 0 is empty */
    unsigned owner;
};

struct reference {
    struct way l2[THREADS][L2_SETS][L2_WAYS], filter[SLICES][FILTER_SETS][FILTER_WAYS];
    uint64_t clock, evictions[SLICES], misses[THREADS];
};

static struct way *holder_or_oldest(struct way *set, unsigned ways, uint64_t line)
{
    struct way *oldest = set;
    for (struct way *way = set; way < set + ways; way++) {
        if (way->line == line)
            return way;
        if (way->used < oldest->used)
            oldest = way;
    }
    return oldest;
}

static struct way *in_filter(struct reference *r, struct sf_machine *m, uint64_t line)
{
    return holder_or_oldest(r->filter[sf_sim_slice_of(m, 64 * line)][line % FILTER_SETS],
                            FILTER_WAYS, line);
}

static void load(struct reference *r, struct sf_machine *m, unsigned thread, uint64_t line,
                 bool timed)
{
    const struct way fresh = { line, ++r->clock, thread };
    struct way *cached = holder_or_oldest(r->l2[thread][line % L2_SETS], L2_WAYS, line);
    const uint64_t displaced = cached->line;
    *cached = fresh;
    if (displaced == line)
        return;
    r->misses[thread] += timed;
    if (displaced)
        *in_filter(r, m, displaced) = (struct way){ 0 };
    struct way *entry = in_filter(r, m, line);
    if (entry->line) {
        *holder_or_oldest(r->l2[entry->owner][entry->line % L2_SETS], L2_WAYS, entry->line) =
            (struct way){ 0 };
        r->evictions[sf_sim_slice_of(m, 64 * line)] += timed;
    }
    *entry = fresh;
}

static void the_model_agrees_with_a_plain_lru_simulation(void **state)
{
    (void)state;
    for (int small = 0; small < 2; small++) {
        const uint64_t bytes = 900 << 10;
        struct trial trial = { .slices = SLICES };
        trial.m = test_machine("sim:skx%d,noise=none,sf_sets=%d,sf_ways=%d", SLICES, FILTER_SETS,
                               FILTER_WAYS);
        struct sf_pages *pages =
            pages_of(trial.m, small ? SF_PAGE_4K : SF_PAGE_2M, small ? 675 : 2);
        assert_true(run(&trial, pages, THREADS, bytes, PASSES) > 0.01);

        struct reference *r = calloc(1, sizeof *r);
        for (int pass = 0; pass <= PASSES; pass++)
            for (uint64_t offset = 0; offset < bytes; offset += 64)
                for (unsigned t = 0; t < THREADS; t++)
                    load(r, trial.m, t, sf_pages_physical(pages, t * bytes + offset) / 64,
                         pass > 0);
        assert_memory_equal(trial.evictions, r->evictions, sizeof r->evictions);
        assert_memory_equal(trial.misses, r->misses, sizeof r->misses);
        free(r);
        finish(trial.m, pages);
    }
}

static unsigned evicting_trials(unsigned slices, enum sf_page_size size, unsigned trials)
{
    unsigned evicting = 0;
    for (unsigned seed = 1; seed <= trials; seed++) {
        struct trial trial = { .m = test_machine("sim:skx%u,seed=%u", slices, seed), slices };
        struct sf_pages *pages = pages_of(trial.m, size, size == SF_PAGE_1G ? 1 : 14);
        evicting += run(&trial, pages, slices, PART_BYTES, 1000) > 0.001;
        finish(trial.m, pages);
    }
    return evicting;
}

/* As McCalpin published: slice counts that are not a power of two suffer, and 1 GiB pages cure. */
static void scattered_pages_conflict_on_24_and_28_slices_but_not_16(void **state)
{
    (void)state;
    assert_in_range(evicting_trials(24, SF_PAGE_2M, 24), 6, 20);
    assert_in_range(evicting_trials(28, SF_PAGE_2M, 24), 6, 20);
    assert_int_equal(evicting_trials(16, SF_PAGE_2M, 12), 0);
    assert_int_equal(evicting_trials(24, SF_PAGE_1G, 6), 0);
}

static void misses_cost_time_and_cycles_match_it(void **state)
{
    (void)state;
    struct trial trial = { .m = test_machine("sim:skx24,noise=none"), 24 };
    struct sf_pages *pages = pages_of(trial.m, SF_PAGE_2M, 64);
    assert_true(run(&trial, pages, 2, PART_BYTES, 100) == 0);
    const uint64_t quick_ns = trial.times[1].stop_ns - trial.times[1].start_ns;
    assert_int_equal(trial.misses[1], 0);
    assert_float_equal((double)trial.cycles[1] / (double)quick_ns, 2.4, 0.001);

    run(&trial, pages, 2, 64 * PART_BYTES, 2);
    assert_int_equal(trial.misses[1], 2 * PART_BYTES);
    assert_true(trial.times[1].stop_ns - trial.times[1].start_ns > 10 * quick_ns);
    assert_int_equal(sf_sim_tally(trial.m).wrong_cpu_reads, 0);

    trial.run.offset = 8 << 20;
    assert_fails(sf_machine_run_kernel(trial.m, &trial.run, &test_err), SF_INVALID, "do not fit");
    finish(trial.m, pages);
}

static void a_cpu_that_goes_offline_spoils_the_run(void **state)
{
    (void)state;
    struct sf_machine *m = test_machine("sim:skx24,fault=offline:1:5");
    struct sf_pages *pages = pages_of(m, SF_PAGE_2M, 1);
    struct sf_thread_time times[2];
    struct sf_kernel_run kernel = { SF_KERNEL_SUM, pages,           0, PART_BYTES,
                                    1000,          (int[]){ 0, 1 }, 2, .times = times };
    assert_fails(sf_machine_run_kernel(m, &kernel, &test_err), SF_DISTURBED, "CPU 1");
    assert_fails(sf_machine_run_kernel(m, &kernel, &test_err), SF_UNAVAILABLE, "CPU 1 is offline");
    finish(m, pages);
}

static void each_process_gets_other_pages_and_causes_their_evictions(void **state)
{
    (void)state;
    struct sf_machine *m = test_machine("sim:skx24");
    unsigned evicting = 0;
    for (pid_t pid = 100; pid < 112; pid++) {
        uint64_t *first, *again;
        size_t count;
        watch_slices(m, 24, 0x40073d);
        assert_ok(sf_machine_process_pages(m, pid, &first, &count, &test_err));
        const uint64_t evictions = all_slices(m, 24);
        assert_ok(sf_machine_process_pages(m, pid, &again, &count, &test_err));
        assert_int_equal(count, 12);
        assert_memory_equal(first, again, count * sizeof *first);
        assert_int_equal(all_slices(m, 24), evictions);
        evicting += evictions > 0;
        free(first);
        free(again);
    }
    assert_in_range(evicting, 1, 11);
    sf_machine_close(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_model_agrees_with_a_plain_lru_simulation),
        cmocka_unit_test(scattered_pages_conflict_on_24_and_28_slices_but_not_16),
        cmocka_unit_test(misses_cost_time_and_cycles_match_it),
        cmocka_unit_test(a_cpu_that_goes_offline_spoils_the_run),
        cmocka_unit_test(each_process_gets_other_pages_and_causes_their_evictions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
