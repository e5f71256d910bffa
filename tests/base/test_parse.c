#include <stdlib.h>

#include "base/parse.h"
#include "tests/support/unit.h"

struct spelling {
    const char *text;
    uint64_t value;
};

static void sizes_mean_the_same_however_they_are_typed(void **state)
{
    (void)state;
    static const struct spelling sizes[] = {
        { "2097152", 2097152 },  { "2M", 2097152 },         { "2m", 2097152 },
        { "2MB", 2097152 },      { " 2 MiB\r\n", 2097152 }, { "2048k", 2097152 },
        { "0x200000", 2097152 }, { "1.5g", 1610612736 },    { "2T", 2199023255552 },
        { "010", 10 },
    };
    for (size_t i = 0; i < SF_COUNT(sizes); i++) {
        uint64_t bytes = 0;
        assert_ok(sf_parse_size(sizes[i].text, &bytes, &test_err));
        assert_int_equal(bytes, sizes[i].value);
    }
}

static void an_ambiguous_or_absurd_size_is_refused(void **state)
{
    (void)state;
    static const char *const bad[] = { "", "-1", "1,5G", "1.5", "2X", "M", "nan", "1 024", "2M3" };
    uint64_t bytes;
    for (size_t i = 0; i < SF_COUNT(bad); i++)
        assert_fails(sf_parse_size(bad[i], &bytes, &test_err), SF_INVALID, "not a size");
    assert_fails(sf_parse_size("9e18T", &bytes, &test_err), SF_INVALID, "too large");
}

static void numbers_never_wrap(void **state)
{
    (void)state;
    uint64_t value;
    assert_ok(sf_parse_number("18446744073709551615", UINT64_MAX, &value, &test_err));
    assert_int_equal(value, UINT64_MAX);
    assert_fails(sf_parse_number("18446744073709551616", UINT64_MAX, &value, &test_err), SF_INVALID,
                 "18446744073709551616");
    assert_fails(sf_parse_number("-1", UINT64_MAX, &value, &test_err), SF_INVALID, "'-1'");
    assert_fails(sf_parse_number("11", 10, &value, &test_err), SF_INVALID, "0 to 10");
    assert_fails(sf_parse_hex("0x10000000000000000", &value, &test_err), SF_INVALID, "64 bits");
}

static void an_address_is_hexadecimal_with_or_without_its_prefix(void **state)
{
    (void)state;
    static const char *const forms[] = { "0x2345678c0", "2345678C0", "0X02345678c0 \r" };
    for (size_t i = 0; i < SF_COUNT(forms); i++) {
        uint64_t value = 0;
        assert_ok(sf_parse_hex(forms[i], &value, &test_err));
        assert_int_equal(value, 0x2345678c0);
    }
}

static void durations_are_exact_in_nanoseconds(void **state)
{
    (void)state;
    static const struct spelling times[] = {
        { "5", 5000000000 },  { ".001", 1000000 },        { "1e-3", 1000000 },
        { "10MS", 10000000 }, { "1.5 min", 90000000000 }, { "0.1", 100000000 },
    };
    uint64_t ns = 0;
    for (size_t i = 0; i < SF_COUNT(times); i++) {
        assert_ok(sf_parse_duration(times[i].text, &ns, &test_err));
        assert_int_equal(ns, times[i].value);
    }
    assert_fails(sf_parse_duration("0", &ns, &test_err), SF_INVALID, "between");
    assert_fails(sf_parse_duration("0,5", &ns, &test_err), SF_INVALID, "0.25");
}

static void a_cpu_list_keeps_its_order_and_drops_repeats(void **state)
{
    (void)state;
    struct sf_cpu_list list;
    assert_ok(sf_parse_cpu_list(" 8, 0 - 3,2 10-14:2,\r\n", &list, &test_err));
    static const int expected[] = { 8, 0, 1, 2, 3, 10, 12, 14 };
    assert_int_equal(list.count, SF_COUNT(expected));
    assert_memory_equal(list.ids, expected, sizeof expected);
    char text[32];
    assert_string_equal(sf_format_cpu_list(text, sizeof text, list.ids, list.count),
                        "8,0-3,10,12,14");
    free(list.ids);

    static const char *const bad[] = { "", "3-1", "0-", "a", "0-99999999999", "0-8:0", "1,,2" };
    for (size_t i = 0; i < SF_COUNT(bad); i++)
        assert_fails(sf_parse_cpu_list(bad[i], &list, &test_err), SF_INVALID, "list of CPUs");
}

static void an_unknown_choice_lists_the_known_ones(void **state)
{
    (void)state;
    static const char *const names[] = { "quiet", "busy" };
    size_t index = 0;
    assert_ok(sf_parse_choice(" BUSY ", "noise", names, 2, &index, &test_err));
    assert_int_equal(index, 1);
    assert_fails(sf_parse_choice("bus", "noise", names, 2, &index, &test_err), SF_INVALID,
                 "quiet, busy");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_mean_the_same_however_they_are_typed),
        cmocka_unit_test(an_ambiguous_or_absurd_size_is_refused),
        cmocka_unit_test(numbers_never_wrap),
        cmocka_unit_test(an_address_is_hexadecimal_with_or_without_its_prefix),
        cmocka_unit_test(durations_are_exact_in_nanoseconds),
        cmocka_unit_test(a_cpu_list_keeps_its_order_and_drops_repeats),
        cmocka_unit_test(an_unknown_choice_lists_the_known_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
