/* The events below are made up, in the shapes that Intel's files have. */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "counters/perfmon.h"
#include "tests/support/catalog.h"
#include "tests/support/sysroot.h"

/* Single quotes stand for double ones. */
static enum sf_status load(const char *spec, const char *events)
{
    char text[2048];
    size_t length = snprintf(text, sizeof text, "{'Header': {}, 'Events': [%s]}", events);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return sf_perfmon_parse(test_catalog(spec)->catalog, text, length, &test_err);
}

static void fields_and_counters_come_from_the_file(void **state)
{
    (void)state;
    assert_ok(load("sim:icx8",
                   "{'EventName': 'STALLS.SOME', 'EventCode': '0xA3', 'UMask': '0x0c', 'Counter': "
                   "'0,1,2,3,4', 'CounterMask': '12', 'Invert': '1', 'EdgeDetect': '0'},"
                   "{'EventName': 'UNC_CHA_TOR.WIDE', 'Unit': 'CHA', 'EventCode': '0x35', 'UMask': "
                   "'0x01', 'UMaskExt': '0xC817FE', 'Counter': '0,1,2,3', 'Filter': 'na'},"
                   "{'EventName': 'UNC_M_HALF', 'Unit': 'iMC', 'EventCode': '0x00', 'UMask': "
                   "'0x01', 'Counter': 'FIXED'}"));
    assert_int_equal(test_event("stalls.some")->control, 0x0c800ca3);
    assert_int_equal(test_event("stalls.some")->counters, 0x1f);
    assert_int_equal(test_event("UNC_CHA_TOR.WIDE")->control, 0xc817fe00000135);
    assert_int_equal(test_event("TOR.WIDE")->unit, SF_UNIT_CHA);
    assert_true(test_event("UNC_M_HALF")->dram_clock);
    assert_fails(test_parse("STALLS.SOEM"), SF_INVALID, "did you mean STALLS.SOME");
}

static void namesakes_with_different_prefixes_are_never_confused(void **state)
{
    (void)state;
    assert_ok(load("sim:skx8", "{'EventName': 'UNC_C_X', 'Unit': 'CHA', 'EventCode': '0x2'},"
                               "{'EventName': 'UNC_CHA_X', 'Unit': 'CHA', 'EventCode': '0x3'}"));
    assert_int_equal(test_event("UNC_C_X")->control, 2);
    assert_int_equal(test_event("UNC_CHA_X")->control, 3);
    assert_fails(test_parse("X"), SF_INVALID, "UNC_C_X or UNC_CHA_X");
}

static void filters_come_from_the_file_from_us_or_from_the_user(void **state)
{
    (void)state;
    assert_ok(load("sim:skx8",
                   "{'EventName': 'A', 'Unit': 'CHA', 'EventCode': '0x35', 'UMask': '0x21', "
                   "'Filter': 'Filter1', 'FILTER_VALUE': '0x40433'},"
                   "{'EventName': 'B', 'Unit': 'CHA', 'EventCode': '0x34', 'UMask': '0x11', "
                   "'Filter': 'CHAFilter0[26:17]', 'FILTER_VALUE': '0'}"));
    assert_int_equal(test_event("A")->filters[1], 0x40433);
    assert_int_equal(test_event("B")->filters[0], 0x01e20000);

    assert_ok(load("sim:hsx8", "{'EventName': 'C', 'Unit': 'CBO', 'EventCode': '0x35', 'UMask': "
                               "'0x1', 'Filter': 'CBoFilter1[28:20]'}"));
    assert_fails(test_parse("C"), SF_INVALID, "needs a filter");
    assert_int_equal(test_event("cha/C,filter_opc=0x182/")->filters[1], 0x18200000);
}

static void what_we_cannot_program_is_refused_by_name(void **state)
{
    (void)state;
    assert_ok(load(
        "sim:skx8",
        "{'EventName': 'OFFCORE', 'EventCode': '0xB7, 0xBB', 'MSRIndex': '0x1a6,0x1a7'},"
        "{'EventName': 'COPY', 'Unit': 'CHA', 'EventCode': '0x35', 'Filter': 'config1=0x40433'},"
        "{'EventName': 'LINK', 'Unit': 'UPI LL', 'EventCode': '0x2'},"
        "{'EventName': 'SLOTS', 'EventCode': '0', 'UMask': '4', 'Counter': 'Fixed "
        "counter 3'},"
        "{'EventName': 'LATER', 'Unit': 'CHA', 'EventCode': '1', 'UMaskExt': '0x20'}"));
    assert_fails(test_parse("OFFCORE"), SF_UNAVAILABLE, "does not program");
    assert_fails(test_parse("COPY"), SF_UNAVAILABLE, "Linux's copy");
    assert_fails(test_parse("LINK"), SF_UNAVAILABLE, "not a core, CHA or IMC");
    assert_fails(test_parse("SLOTS"), SF_UNAVAILABLE, "fixed counter");
    assert_fails(test_parse("LATER"), SF_UNAVAILABLE, "does not program");
}

static void a_bad_file_is_refused_with_the_place(void **state)
{
    (void)state;
    assert_fails(load("sim:skx8", "{'EventName': 'A', 'EventCode': '0xZZ'}"), SF_INVALID,
                 "A: its EventCode");
    assert_fails(load("sim:skx8", "{'EventName': 'A'}"), SF_INVALID, "no EventCode");
    assert_fails(load("sim:skx8", "{'EventName': 'A', 'EventCode': '1', 'Counter': 'any'}"),
                 SF_INVALID, "Counter");
    assert_fails(load("sim:skx8", "{'EventName': 'A\\u001b[2J', 'EventCode': '1'}"), SF_INVALID,
                 "event 1");
    assert_fails(load("sim:skx8", ""), SF_INVALID, "no list of Events");
    assert_fails(load("sim:skx8", "\n\n{"), SF_INVALID, "line 3");

    static char crowd[1 << 20];
    memset(crowd, ',', sizeof crowd);
    assert_fails(
        sf_perfmon_parse(test_catalog("sim:skx8")->catalog, crowd, sizeof crowd, &test_err),
        SF_INVALID, "limit");
}

static void a_checkout_gives_this_parts_files_and_another_parts_are_refused(void **state)
{
    (void)state;
    char skylake[PATH_MAX];
    assert_ok(sf_path(skylake, &test_err, "%s/SKX/events/skylakex_core.json", test_root));
    test_put("\xef\xbb\xbf[{\"EventName\":\"E\",\"EventCode\":\"0x1\"}]",
             "/SKX/events/skylakex_core.json");
    test_put("\xef\xbb\xbf[{\"EventName\":\"E\",\"EventCode\":\"0x2\"}]",
             "/CLX/events/cascadelakex_core.json");

    assert_ok(sf_perfmon_load(test_catalog("sim:clx8")->catalog, test_root, &test_err));
    assert_int_equal(test_event("E")->control, 2);
    assert_ok(sf_perfmon_load(test_catalog("sim:skx8")->catalog, skylake, &test_err));
    assert_int_equal(test_event("E")->control, 1);
    struct sf_catalog *catalog = test_catalog("sim:icx8")->catalog;
    assert_fails(sf_perfmon_load(catalog, skylake, &test_err), SF_INVALID, "another processor");
    assert_fails(sf_perfmon_load(catalog, test_root, &test_err), SF_INVALID,
                 "ICX/events/icelakex_");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_and_counters_come_from_the_file),
        cmocka_unit_test(namesakes_with_different_prefixes_are_never_confused),
        cmocka_unit_test(filters_come_from_the_file_from_us_or_from_the_user),
        cmocka_unit_test(what_we_cannot_program_is_refused_by_name),
        cmocka_unit_test(a_bad_file_is_refused_with_the_place),
        rooted_test(a_checkout_gives_this_parts_files_and_another_parts_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, test_catalog_teardown);
}
