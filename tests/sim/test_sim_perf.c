#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/bare.h"

static const struct sf_perf_target cpu0 = { .pid = -1, .cpu = 0 };

static const char *pmu_file(struct sf_machine *m, const char *pmu, const char *file)
{
    static char line[200];
    char path[100];
    snprintf(path, sizeof path, "%s/%s", pmu, file);
    assert_ok(sf_machine_read_pmu_file(m, path, line, sizeof line, &test_err));
    return line;
}

static struct sf_perf_event event(struct sf_machine *m, const char *pmu, uint64_t config,
                                  uint64_t config1)
{
    return (struct sf_perf_event){ strtoul(pmu_file(m, pmu, "type"), NULL, 10),
                                   .config = { config, config1 } };
}

static struct sf_perf_group *start(struct sf_machine *m, const struct sf_perf_event *events,
                                   size_t count)
{
    struct sf_perf_group *group = NULL;
    assert_ok(sf_machine_open_perf(m, &cpu0, events, count, &group, &test_err));
    assert_ok(sf_machine_enable_perf(m, group, true, &test_err));
    return group;
}

/* Returns the first event's count. */
static uint64_t end(struct sf_machine *m, struct sf_perf_group *group, struct sf_perf_times *times)
{
    uint64_t values[8];
    assert_ok(sf_machine_read_perf(m, group, 1, values, times, &test_err));
    sf_machine_close_perf(m, group);
    return values[0];
}

static void slices_count_through_perf_only_what_the_driver_lets_through(void **state)
{
    (void)state;
    static const struct {
        const char *spec, *pmu;
        uint64_t config, config1, count;
    } cases[] = {
        { "hsx8", "uncore_cbox_3", 0x334, 0xfe0000, 25 },
        { "skx8", "uncore_cha_3", 0x334, 0x1e20000, 25 },
        { "skx8", "uncore_cha_3", 0x334, 0, 0 },
        { "skx8,lockdown=1", "uncore_cha_3", 0x350, 0, 25 },
        { "skx8,frozen=1", "uncore_cha_3", 0x350, 0, 0 },
        { "icx8", "uncore_cha_3", 0x1bc10000ff34, 0, 25 },
        { "gnr8", "uncore_cha_3", 0x1bc10000ff34, 0, 25 },
        { "gnr8,kernel=old", "uncore_type_0_3", 0x1bc10000ff34, 0, 0 },
        { "gnr8,kernel=old", "uncore_type_0_3", 0x350, 0, 25 },
    };
    for (size_t i = 0; i < SF_COUNT(cases); i++) {
        struct sf_machine *m = test_machine("sim:%s,noise=none", cases[i].spec);
        const uint64_t untouched = sf_sim_controls(m);
        const struct sf_perf_event lookups =
            event(m, cases[i].pmu, cases[i].config, cases[i].config1);
        struct sf_perf_group *group = start(m, &lookups, 1);
        assert_int_not_equal(sf_sim_controls(m), untouched);
        sf_sim_add_lookups(m, 0, 3, 25);
        assert_int_equal(end(m, group, NULL), cases[i].count);
        sf_machine_close(m);
    }
}

static size_t count_pmus(struct sf_machine *m, const char *prefix)
{
    struct sf_strings names;
    size_t count = 0;
    assert_ok(sf_machine_list_pmu_folder(m, "", &names, &test_err));
    for (size_t i = 0; i < names.count; i++) {
        assert_true(i == 0 || strverscmp(names.items[i - 1], names.items[i]) < 0);
        count += strncmp(names.items[i], prefix, strlen(prefix)) == 0;
    }
    sf_strings_free(&names);
    return count;
}

static void the_sysfs_tree_has_the_kernels_oddities(void **state)
{
    (void)state;
    struct sf_machine *m = test_machine("sim:icx40,sockets=2");
    assert_int_equal(count_pmus(m, "uncore_cha_"), 40);
    assert_int_equal(count_pmus(m, "uncore_imc_"), 12 + 1); /* and a free-running one */
    assert_string_equal(pmu_file(m, "uncore_cha_10", "cpumask"), "0,40");
    assert_string_equal(pmu_file(m, "uncore_cha_1", "format/umask"), "config:8-15,32-57");
    const struct sf_perf_event real = event(m, "uncore_imc_1", 0, 0);
    const struct sf_perf_event phantom = event(m, "uncore_imc_2", 0, 0);
    assert_int_equal(end(m, start(m, &real, 1), NULL), 1333);
    assert_int_equal(end(m, start(m, &phantom, 1), NULL), 0);
    sf_machine_close(m);

    m = test_machine("sim:spr60");
    assert_string_equal(pmu_file(m, "uncore_cha_7", "alias"), "uncore_type_0_7");
    sf_machine_close(m);

    m = test_machine("sim:icx40,kernel=old");
    assert_int_equal(count_pmus(m, "uncore"), 0);
    sf_machine_close(m);
}

static void impossible_groups_are_refused(void **state)
{
    (void)state;
    struct sf_machine *m = test_machine("sim:skx24");
    const struct sf_perf_event plain = event(m, "uncore_cha_0", 0x350, 0);
    const struct sf_perf_event occupancy = event(m, "uncore_cha_0", 0x2136, 0);
    const struct sf_perf_event groups[][5] = {
        { plain, plain, plain, plain, plain },
        { occupancy, occupancy },
        { plain, event(m, "uncore_cha_1", 0x350, 0) },
        { event(m, "uncore_cha_0", 0x334, BIT(17)), event(m, "uncore_cha_0", 0x334, BIT(22)) },
        { { plain.type, { 0x350 }, .exclude_kernel = true } },
    };
    const size_t sizes[] = { 5, 2, 2, 2, 1 };
    struct sf_perf_group *group;
    for (size_t i = 0; i < SF_COUNT(groups); i++)
        assert_fails(sf_machine_open_perf(m, &cpu0, groups[i], sizes[i], &group, &test_err),
                     SF_UNAVAILABLE, "Invalid argument");
    assert_fails(sf_machine_open_perf(m, &(struct sf_perf_target){ .cpu = -1 }, &plain, 1, &group,
                                      &test_err),
                 SF_UNAVAILABLE, "Invalid argument");
    sf_machine_close_perf(m, start(m, (struct sf_perf_event[]){ plain, plain, occupancy }, 3));
    sf_machine_close(m);
}

static void groups_that_do_not_fit_together_take_turns(void **state)
{
    (void)state;
    struct sf_machine *m = test_machine("sim:skx24");
    const struct sf_perf_event ticks = event(m, "uncore_cha_0", 0, 0);
    const struct sf_perf_event three[] = { ticks, ticks, ticks };
    struct sf_perf_group *first = start(m, three, 3), *second = start(m, three, 3);
    struct sf_perf_times times;
    sf_sim_advance(m, 100 * MS);
    assert_int_equal(end(m, second, &times) / MS, 100);
    assert_int_equal(times.enabled_ns / MS, 100);
    assert_int_equal(times.running_ns / MS, 50);
    sf_sim_advance(m, 100 * MS);
    assert_int_equal(end(m, first, &times) / MS, 300);
    sf_machine_close(m);
}

static void beside_the_watchdog_cycles_take_a_general_counter(void **state)
{
    (void)state;
    const struct sf_perf_event cycles = { PERF_TYPE_HARDWARE, { PERF_COUNT_HW_CPU_CYCLES }, 0, 0 };
    const struct sf_perf_event loads = { PERF_TYPE_RAW, { 0x81d0 }, 0, 0 };
    struct sf_machine *m = test_machine("sim:skx24,smt=2");
    wrmsr(m, 0x186, 0x4381d0);
    struct sf_perf_group *group = start(m, &cycles, 1);
    assert_int_equal(rdmsr(m, 0x186), 0x43003c);
    sf_sim_advance(m, 1000 * MS);
    assert_int_equal(end(m, group, NULL) / MS, 48);

    struct sf_perf_times times;
    group = start(m, (struct sf_perf_event[]){ cycles, loads, loads, loads, loads }, 5);
    sf_sim_advance(m, 1000 * MS);
    assert_int_equal(end(m, group, &times), 0);
    assert_int_equal(times.running_ns, 0);
    assert_int_equal(rdmsr(m, 0x38d), 0xb0);
    sf_machine_close(m);
}

static void a_threads_group_follows_it_from_cpu_to_cpu(void **state)
{
    (void)state;
    struct sf_machine *m = test_machine("sim:skx24");
    struct sf_pages *pages = pages_of(m, SF_PAGE_2M, 1);
    const struct sf_perf_event loads = { PERF_TYPE_RAW, { 0x81d0 }, .exclude_kernel = true };
    struct sf_perf_group *group = NULL;
    assert_ok(sf_machine_open_perf(m, &(struct sf_perf_target){ .cpu = -1 }, &loads, 1, &group,
                                   &test_err));
    assert_ok(sf_machine_enable_perf(m, group, true, &test_err));
    for (int cpu = 0; cpu < 3; cpu++) {
        assert_ok(sf_machine_pin(m, cpu, &test_err));
        sf_machine_touch(m, pages, SF_TOUCH_LOAD, &(struct sf_touch){ .times = 1000 }, 1);
    }
    assert_in_range(end(m, group, NULL), 3000, 3010);
    finish(m, pages);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slices_count_through_perf_only_what_the_driver_lets_through),
        cmocka_unit_test(the_sysfs_tree_has_the_kernels_oddities),
        cmocka_unit_test(impossible_groups_are_refused),
        cmocka_unit_test(groups_that_do_not_fit_together_take_turns),
        cmocka_unit_test(beside_the_watchdog_cycles_take_a_general_counter),
        cmocka_unit_test(a_threads_group_follows_it_from_cpu_to_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
