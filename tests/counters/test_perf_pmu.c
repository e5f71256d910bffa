#include "counters/perf_pmu.h"

#include "tests/support/unit.h"

static void a_format_file_gives_a_word_and_its_bits(void **state)
{
    (void)state;
    struct sf_perf_field field;
    assert_ok(sf_perf_field_parse("config:8-15,32-57", &field, &test_err));
    assert_int_equal(field.config, 0);
    assert_int_equal(field.bits, 0x03ffffff0000ff00);
    assert_ok(sf_perf_field_parse("config2:63", &field, &test_err));
    assert_int_equal(field.config, 2);
    assert_int_equal(field.bits, UINT64_C(1) << 63);
    assert_fails(sf_perf_field_parse("config:60-64", &field, &test_err), SF_INVALID, "above 63");
    assert_fails(sf_perf_field_parse("config3:0", &field, &test_err), SF_INVALID, "config3");
    assert_fails(sf_perf_field_parse("0-7", &field, &test_err), SF_INVALID, "config:0-7");
}

static void a_split_field_is_filled_from_its_lowest_bit(void **state)
{
    (void)state;
    struct sf_machine *machine = test_machine("sim:icx8,sockets=2");
    struct sf_perf_pmu pmu;
    uint64_t config[SF_PERF_CONFIGS] = { 0 };
    assert_ok(sf_perf_pmu_read(machine, "uncore_cha_7", &pmu, &test_err));
    assert_int_equal(pmu.cpus.count, 2);
    assert_ok(sf_perf_pmu_set_terms(&pmu, "event=0x34, UMASK=0x1bc1ff,edge", config, &test_err));
    assert_int_equal(config[0], 0x1bc10004ff34);
    assert_fails(sf_perf_pmu_set(&pmu, "umask", UINT64_C(1) << 34, config, &test_err), SF_INVALID,
                 "34 bits");
    sf_perf_pmu_free(&pmu);
    assert_fails(sf_perf_pmu_read(machine, "uncore_cha_8", &pmu, &test_err), SF_UNAVAILABLE,
                 "no PMU");
    sf_machine_close(machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_format_file_gives_a_word_and_its_bits),
        cmocka_unit_test(a_split_field_is_filled_from_its_lowest_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
