#include <math.h>

#include "counters/derived.h"
#include "tests/support/unit.h"

static void bandwidth_matches_mccalpins_analysis_of_his_own_dump(void **state)
{
    (void)state;
    struct sf_tally tally = { 0 };
    sf_tally_add(&tally, SF_ROLE_DRAM_READS, 29213714995, 0, 32283000000);
    assert_float_equal(sf_figure(&tally, SF_FIGURE_READ_GB_PER_S), 57.9, 0.05);
    assert_true(isnan(sf_figure(&tally, SF_FIGURE_MEMORY_GB_PER_S)));
    sf_tally_add(&tally, SF_ROLE_DRAM_WRITES, 19186495133, 0, 32283000000);
    assert_float_equal(sf_figure(&tally, SF_FIGURE_MEMORY_GB_PER_S), 95.95, 0.05);
}

static void each_counters_rate_is_over_its_own_time(void **state)
{
    (void)state;
    struct sf_tally tally = { 0 };
    sf_tally_add(&tally, SF_ROLE_PACKAGE_ENERGY, 1600, 0.125, 2000000000);
    sf_tally_add(&tally, SF_ROLE_PACKAGE_ENERGY, 400, 0.125, 1000000000);
    assert_float_equal(sf_figure(&tally, SF_FIGURE_PACKAGE_WATTS), 150, 1e-6);
}

static void the_clock_rate_is_cycles_over_reference_time(void **state)
{
    (void)state;
    struct sf_tally tally = { .tsc_hz = 2e9 };
    sf_tally_add(&tally, SF_ROLE_INSTRUCTIONS, 6000, 0, 1000000);
    sf_tally_add(&tally, SF_ROLE_CYCLES, 3000, 0, 1000000);
    sf_tally_add(&tally, SF_ROLE_REF_CYCLES, 2000, 0, 1000000);
    assert_float_equal(sf_figure(&tally, SF_FIGURE_IPC), 2, 1e-6);
    assert_float_equal(sf_figure(&tally, SF_FIGURE_GHZ), 3, 1e-6);
}

static void what_was_not_counted_is_never_zero(void **state)
{
    (void)state;
    struct sf_tally tally = { 0 };
    for (enum sf_figure figure = 0; figure < SF_FIGURE_COUNT; figure++)
        assert_true(isnan(sf_figure(&tally, figure)));
    sf_tally_add(&tally, SF_ROLE_SF_EVICTIONS, 25, 0, 0);
    assert_true(isnan(sf_figure(&tally, SF_FIGURE_EVICTIONS_PER_S)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bandwidth_matches_mccalpins_analysis_of_his_own_dump),
        cmocka_unit_test(each_counters_rate_is_over_its_own_time),
        cmocka_unit_test(the_clock_rate_is_cycles_over_reference_time),
        cmocka_unit_test(what_was_not_counted_is_never_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
