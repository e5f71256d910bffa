
#include "tests/sim/bare.h"

enum { SLICES = 24 };

static struct sf_machine *watched(const char *keys, uint64_t prefetchers_off)
{
    struct sf_machine *m = test_machine("sim:skx24,%s", keys);
    assert_ok(sf_machine_pin(m, 0, &test_err));
    wrmsr(m, 0x1a4, prefetchers_off);
    watch_slices(m, SLICES, 0x400334);
    return m;
}

static void touch_line(struct sf_machine *m, const struct sf_pages *pages, enum sf_touch_mode mode,
                       uint64_t line, uint32_t times)
{
    sf_machine_touch(m, pages, mode, &(struct sf_touch){ 64 * line, times }, 1);
}

static void flush_lines(struct sf_machine *m, const struct sf_pages *pages, uint64_t count)
{
    for (uint64_t line = 0; line < count; line++)
        touch_line(m, pages, SF_TOUCH_FLUSH, line, 1);
}

static void only_a_load_that_misses_is_looked_up(void **state)
{
    (void)state;
    struct sf_machine *m = watched("noise=none", 0xf);
    struct sf_pages *pages = pages_of(m, SF_PAGE_2M, 1);
    const unsigned owner = sf_sim_slice_of(m, pages->physical[0] + 64 * 77);
    const uint64_t start = sf_machine_now_ns(m);
    touch_line(m, pages, SF_TOUCH_LOAD, 77, 50);
    assert_int_equal(all_slices(m, SLICES), 0);
    touch_line(m, pages, SF_TOUCH_SERIAL, 77, 1000);
    assert_int_equal(slice_count(m, owner), 999);
    touch_line(m, pages, SF_TOUCH_LOAD, 77, 50);
    assert_int_equal(slice_count(m, owner), 1000);
    assert_int_equal(all_slices(m, SLICES), 1000);
    assert_int_equal(sf_machine_now_ns(m) - start, 1100 * 127);
    finish(m, pages);
}

static void gain_multiplies_and_one_access_in_a_hundred_is_lost(void **state)
{
    (void)state;
    struct sf_machine *m = watched("gain=2.5", 0xf);
    struct sf_pages *pages = pages_of(m, SF_PAGE_2M, 1);
    touch_line(m, pages, SF_TOUCH_INTERLEAVED, 0, 1000000);
    assert_in_range(slice_count(m, sf_sim_slice_of(m, pages->physical[0])), 2474000, 2477000);
    finish(m, pages);
}

static void prefetchers_fetch_the_pair_and_run_ahead_within_4_kib(void **state)
{
    (void)state;
    static const struct {
        uint64_t off, first, second, lookups;
    } cases[] = {
        { 0xf, 10, 20, 2 }, { 0xd, 10, 20, 4 }, { 0x2, 10, 20, 4 }, { 0x2, 20, 10, 2 },
        { 0x2, 10, 62, 3 }, { 0x2, 10, 70, 2 }, { 0x0, 10, 20, 5 },
    };
    for (size_t i = 0; i < SF_COUNT(cases); i++) {
        struct sf_machine *m = watched("noise=none", cases[i].off);
        struct sf_pages *pages = pages_of(m, SF_PAGE_2M, 1);
        flush_lines(m, pages, 128);
        touch_line(m, pages, SF_TOUCH_SERIAL, cases[i].first, 1);
        touch_line(m, pages, SF_TOUCH_SERIAL, cases[i].second, 1);
        assert_int_equal(all_slices(m, SLICES), cases[i].lookups);
        finish(m, pages);
    }
}

static void rounds_taken_in_bulk_count_as_rounds_taken_singly(void **state)
{
    (void)state;
    const struct sf_touch lines[] = { { 64 * 9, 40 }, { 64 * 8, 23 }, { 64 * 11, 23 },
                                      { 64 * 12, 9 }, { 64 * 70, 2 }, { 64 * 10, 1 } };
    struct sf_machine *bulk = watched("noise=none", 0), *single = watched("noise=none", 0);
    struct sf_pages *a = pages_of(bulk, SF_PAGE_2M, 1), *b = pages_of(single, SF_PAGE_2M, 1);
    flush_lines(bulk, a, 128);
    flush_lines(single, b, 128);
    sf_machine_touch(bulk, a, SF_TOUCH_INTERLEAVED, lines, SF_COUNT(lines));
    for (uint32_t round = 0; round < lines[0].times; round++)
        for (size_t i = 0; i < SF_COUNT(lines) && round < lines[i].times; i++)
            touch_line(single, b, SF_TOUCH_INTERLEAVED, lines[i].offset / 64, 1);
    assert_true(all_slices(bulk, SLICES) > 98);
    for (unsigned i = 0; i < SLICES; i++)
        assert_int_equal(slice_count(bulk, i), slice_count(single, i));
    finish(bulk, a);
    finish(single, b);
}

static void background_lookups_are_poisson_at_the_stated_rates(void **state)
{
    (void)state;
    enum { SAMPLES = 20000 };
    for (int busy = 0; busy < 2; busy++) {
        struct sf_machine *m = watched("noise=none", 0);
        sf_sim_set_noise(m, busy ? SF_SIM_BUSY : SF_SIM_QUIET);
        const double mean = (busy ? 1e7 : 1e5) / SLICES * 120e-6;
        double squares = 0;
        for (uint64_t i = 0, before = 0; i < SAMPLES; i++) {
            sf_sim_advance(m, 120000);
            const double excess = (double)(slice_count(m, 3) - before) - mean;
            squares += excess * excess;
            before = slice_count(m, 3);
        }
        assert_float_equal((double)all_slices(m, SLICES) / (mean * SAMPLES * SLICES), 1, 0.01);
        assert_float_equal(squares / (mean * SAMPLES), 1, 0.06);
        sf_machine_close(m);
    }
}

static void hostile_noise_has_a_hot_slice_and_bursts(void **state)
{
    (void)state;
    struct sf_machine *m = watched("noise=hostile", 0);
    unsigned bursting = 0, hot = 0;
    for (uint64_t i = 0, before = all_slices(m, SLICES); i < 10000; i++) {
        sf_sim_advance(m, MS / 10);
        const uint64_t more = all_slices(m, SLICES) - before;
        assert_in_range(more, 1500, 105000);
        bursting += more > 50000;
        before += more;
    }
    assert_in_range(bursting, 450, 550);
    for (unsigned i = 0; i < SLICES; i++)
        hot += slice_count(m, i) > 2 * all_slices(m, SLICES) / SLICES;
    assert_int_equal(hot, 1);
    sf_machine_close(m);
}

static void reading_registers_adds_lookups_on_a_few_slices(void **state)
{
    (void)state;
    struct sf_machine *m = watched("noise=quiet", 0);
    for (int i = 0; i < 2400; i++)
        rdmsr(m, 0xe08);
    unsigned raised = 0;
    for (unsigned i = 0; i < SLICES; i++)
        raised += slice_count(m, i) >= 100;
    assert_in_range(raised, 1, 3);
    sf_machine_close(m);
}

static void pages_are_distinct_scattered_and_follow_the_seed(void **state)
{
    (void)state;
    struct sf_machine *m = test_machine("sim:skx24,mem=2T"),
                      *same = test_machine("sim:skx24,mem=2T");
    struct sf_machine *other = test_machine("sim:skx24,mem=2T,seed=2");
    struct sf_pages *many = pages_of(m, SF_PAGE_2M, 1000), *few = pages_of(same, SF_PAGE_2M, 10);
    struct sf_pages *others = pages_of(other, SF_PAGE_2M, 10);
    assert_memory_equal(many->physical, few->physical, 10 * sizeof(uint64_t));
    assert_memory_not_equal(many->physical, others->physical, sizeof(uint64_t));
    for (unsigned bit = 0; bit < 64; bit++) {
        unsigned set = 0;
        for (size_t i = 0; i < many->count; i++)
            set += many->physical[i] >> bit & 1;
        assert_in_range(set, bit >= 21 && bit < 41 ? 420 : 0, bit >= 21 && bit < 41 ? 580 : 0);
    }
    finish(m, many);
    finish(same, few);
    finish(other, others);
}

static void memory_runs_out_and_can_be_given_back(void **state)
{
    (void)state;
    struct sf_machine *m = test_machine("sim:skx24,mem=3G");
    struct sf_pages *giants = pages_of(m, SF_PAGE_1G, 2), *rest = NULL;
    assert_int_equal(giants->physical[0] + giants->physical[1], 3 * BIT(30));
    struct sf_page_request request = { .size = SF_PAGE_2M, .count = 600 };
    assert_fails(sf_machine_get_pages(m, &request, &rest, &test_err), SF_UNAVAILABLE, "511 free");

    request.at_least = 1;
    assert_ok(sf_machine_get_pages(m, &request, &rest, &test_err));
    bool seen[512] = { true };
    assert_int_equal(rest->count, 511);
    for (size_t i = 0; i < rest->count; i++) {
        assert_false(seen[rest->physical[i] >> 21]);
        seen[rest->physical[i] >> 21] = true;
    }
    sf_machine_release_pages(m, giants, 1);
    sf_machine_release_pages(m, pages_of(m, SF_PAGE_2M, 512), 0);
    sf_machine_release_pages(m, giants, 0);
    finish(m, rest);
}

static void a_page_moves_without_its_owner_being_told(void **state)
{
    (void)state;
    struct sf_machine *m = watched("fault=move-page:1", 0xf);
    struct sf_pages *pages = pages_of(m, SF_PAGE_2M, 3);
    touch_line(m, pages, SF_TOUCH_SERIAL, 0, 10000);
    assert_ok(sf_machine_check_pages(m, pages, 0, 3, &test_err));
    touch_line(m, pages, SF_TOUCH_SERIAL, SF_HUGE_LINES, 1);
    assert_ok(sf_machine_swap_pages(m, pages, 1, 2, &test_err));
    assert_ok(sf_machine_check_pages(m, pages, 0, 2, &test_err));
    assert_fails(sf_machine_check_pages(m, pages, 2, 1, &test_err), SF_DISTURBED, "moved");
    finish(m, pages);
}

struct diary {
    struct sf_machine *m;
    struct sf_alarm alarm;
    uint64_t start, periods[2], visits[2], latest;
};

static uint64_t visit(void *context, size_t member)
{
    struct diary *diary = context;
    const uint64_t due = diary->start + diary->visits[member]++ * diary->periods[member];
    const uint64_t now = sf_machine_now_ns(diary->m);
    if (sf_alarm_rung(&diary->alarm))
        return 0;
    assert_in_range(now, due, due + 1000);
    get(diary->m, sf_msr(5 + (int)member, 0xc1));
    diary->latest = now - diary->start;
    if (diary->visits[0] == 4)
        sf_alarm_ring(&diary->alarm);
    return due + diary->periods[member];
}

static void a_crew_visits_on_time_from_its_own_cpus(void **state)
{
    (void)state;
    for (int open_ended = 0; open_ended < 2; open_ended++) {
        const uint64_t unit = open_ended ? MS : 1000000 * MS, real_start = sf_monotonic_ns();
        struct sf_machine *m = test_machine("sim:skx24");
        struct diary diary = { m, .start = sf_machine_now_ns(m),
                               .periods = { 7 * unit, 5 * unit } };
        const struct sf_crew crew = { (int[]){ 5, 6 }, 2, visit, &diary, &diary.alarm, open_ended };
        assert_ok(sf_machine_run_crew(m, &crew, &test_err));
        assert_int_equal(diary.latest, 21 * unit);
        assert_int_equal(diary.visits[1], 6);
        assert_in_range(sf_machine_now_ns(m) - diary.start, 21 * unit, 25 * unit);
        assert_int_equal(sf_sim_tally(m).wrong_cpu_reads, 0);
        assert_true(!open_ended || sf_monotonic_ns() - real_start >= 21 * MS);
        sf_machine_close(m);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_load_that_misses_is_looked_up),
        cmocka_unit_test(gain_multiplies_and_one_access_in_a_hundred_is_lost),
        cmocka_unit_test(prefetchers_fetch_the_pair_and_run_ahead_within_4_kib),
        cmocka_unit_test(rounds_taken_in_bulk_count_as_rounds_taken_singly),
        cmocka_unit_test(background_lookups_are_poisson_at_the_stated_rates),
        cmocka_unit_test(hostile_noise_has_a_hot_slice_and_bursts),
        cmocka_unit_test(reading_registers_adds_lookups_on_a_few_slices),
        cmocka_unit_test(pages_are_distinct_scattered_and_follow_the_seed),
        cmocka_unit_test(memory_runs_out_and_can_be_given_back),
        cmocka_unit_test(a_page_moves_without_its_owner_being_told),
        cmocka_unit_test(a_crew_visits_on_time_from_its_own_cpus),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
