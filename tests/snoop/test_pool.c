/* What `sftest run` and sf_buffer_pick() share, on the simulator and so with counters. */
#include "tests/support/unit.h"

#include <math.h>

#include "sim/sim.h"
#include "snoop/pick_pool.h"

enum { WINDOWS = 4, WINDOW_BYTES = 12 * SF_HUGE_BYTES }; /* 24 threads at 95% of 1 MiB */

static struct sf_buffer_report pick_on(const char *keys)
{
    struct sf_machine *machine = test_machine("sim:skx24%s", keys);
    struct sf_platform *platform;
    struct sf_workload workload = { .socket = -1, .node = -1, .passes = 100 };
    const struct sf_pool_request request = { .bytes = (uint64_t)WINDOWS * WINDOW_BYTES,
                                             .page_size = SF_PAGE_2M,
                                             .factor = 4 };
    struct sf_pages *pool;
    struct sf_buffer_report report;
    assert_ok(sf_platform_open(machine, NULL, &platform, &test_err));
    assert_ok(sf_workload_complete(&workload, machine, &test_err));
    uint64_t controls = sf_sim_controls(machine);

    assert_ok(sf_pick_pool(platform, &workload, &request, &pool, &report, &test_err));
    assert_int_equal(sf_sim_controls(machine), controls);
    assert_int_equal(pool->count * pool->page_bytes, request.bytes);

    sf_machine_release_pages(machine, pool, 0);
    sf_workload_free(&workload);
    sf_platform_close(platform);
    sf_machine_close(machine);
    return report;
}

static void every_window_is_cured_and_the_registers_are_put_back(void **state)
{
    (void)state;
    struct sf_buffer_report report = pick_on("");
    assert_true(report.eviction_rate_before > 0.001 &&
                report.eviction_rate_after < 0.001 / WINDOWS);
    assert_int_equal(report.unpicked_bytes, 0);
}

static void without_privilege_time_judges(void **state)
{
    (void)state;
    struct sf_buffer_report report = pick_on(",root=0,perf=0");
    assert_true(isnan(report.eviction_rate_after));
    assert_true(report.gb_per_s_after > 1.1 * report.gb_per_s_before);
}

static void slow_picking_stops_in_time_and_says_what_is_left(void **state)
{
    (void)state;
    struct sf_buffer_report report = pick_on(",sf_ways=8,read_delay=2ms");
    assert_true(report.seconds > 10 && report.seconds < 15);
    assert_in_range(report.unpicked_bytes, WINDOW_BYTES, WINDOWS * WINDOW_BYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_window_is_cured_and_the_registers_are_put_back),
        cmocka_unit_test(without_privilege_time_judges),
        cmocka_unit_test(slow_picking_stops_in_time_and_says_what_is_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
