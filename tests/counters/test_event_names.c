/* Codes are written out from Intel's event lists, not taken from the table under test. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "counters/builtin.h"
#include "counters/counters.h"
#include "tests/support/catalog.h"
#include "tests/support/unit.h"

static const char *const generations[] = { "sim:hsx8", "sim:skx8", "sim:icx8", "sim:spr8",
                                           "sim:gnr8" };

static void each_generation_has_its_own_codes(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        uint64_t codes[5]; /* 0 where it is not one event */
    } rows[] = {
        { "SF_EVICTION", { 0, 0x073d, 0x073d, 0x073d, 0x073d } },
        { "LLC_LOOKUP.DATA_READ",
          { 0x334, 0x334, 0x1bc10000ff34, 0x1bc10000ff34, 0x1bc10000ff34 } },
        { "llc-writes", { 0x534, 0x534, 0x1a420000ff34, 0x8420000ff34, 0x8420000ff34 } },
        { "LLC_VICTIMS", { 0x0f37, 0xaf37, 0x0f37, 0x2000000f37, 0x0f37 } },
        { "lookups", { 0x334, 0x334, 0x350, 0x350, 0x350 } },
        { "mesh-up", { 0x031d, 0x03aa, 0x03b2 } },
        { "mesh-right", { 0, 0x0cab, 0x0cb8 } },
        { "CAS_COUNT.RD", { 0x0304, 0x0304, 0x0f04, 0xcf05 } },
        { "CAS_COUNT.WR", { 0x0c04, 0x0c04, 0x3004, 0xf005 } },
        { "ACT_COUNT.ALL", { 0x0b01, 0x0b01, 0x0b01, 0xff02, 0xf702 } },
        { "PRE_COUNT.PAGE_MISS", { 0x0102, 0x0102, 0x0c02 } },
        { "loads", { 0x81d0, 0x81d0, 0x81d0, 0x81d0, 0x81d0 } },
        { "l2-misses", { 0x3f24, 0x3f24, 0x2724, 0x3f24, 0x3f24 } },
        { "L2_LINES_IN.ALL", { 0x07f1, 0x1ff1, 0x1ff1, 0x1f25, 0x1f25 } },
    };
    for (size_t g = 0; g < SF_COUNT(generations); g++) {
        test_catalog(generations[g]);
        for (size_t i = 0; i < SF_COUNT(rows); i++)
            if (rows[i].codes[g])
                assert_int_equal(test_event(rows[i].name)->control, rows[i].codes[g]);
    }
}

static void every_preset_can_be_programmed_on_every_generation(void **state)
{
    (void)state;
    for (size_t g = 0; g < SF_COUNT(generations); g++) {
        struct test_catalog *t = test_catalog(generations[g]);
        for (const struct sf_preset *preset = sf_presets; preset->name; preset++) {
            const struct sf_counters_request request = { &t->set, 1,           &(int){ 0 },
                                                         1,       &(int){ 0 }, .socket_count = 1 };
            struct sf_counters *counters;
            assert_ok(test_parse(preset->name));
            assert_ok(sf_counters_open(t->platform, &request, &counters, &test_err));
            assert_true(counters->column_count >= t->set.count);
            assert_ok(sf_counters_close(counters, &test_err));
        }
    }
}

static void lookups_get_the_state_filter_without_which_they_count_nothing(void **state)
{
    (void)state;
    test_catalog("sim:hsx8");
    assert_int_equal(test_event("lookups")->filters[0], 0xfe0000);
    test_catalog("sim:skx8");
    assert_int_equal(test_event("lookups")->filters[0], 0x01e20000);
    assert_int_equal(test_event("cha/event=0x34,umask=3,filter_tid=5/")->filters[0], 0x01e20005);
    assert_int_equal(test_event("cha/event=0x34,umask=3,filter_state=1/")->filters[0], 0x20000);
    assert_int_equal(test_event("cha/event=0x35,umask=0x21/")->filters[1], 0x3b);
    test_catalog("sim:icx8");
    assert_false(test_event("LLC_LOOKUP.DATA_READ")->filtered[0]);
}

static void an_event_that_a_generation_lacks_is_refused_or_listed_as_omitted(void **state)
{
    (void)state;
    struct test_catalog *t = test_catalog("sim:hsx8");
    assert_fails(test_parse("SF_EVICTION"), SF_UNAVAILABLE, "Haswell-EP");
    assert_ok(test_parse("evictions"));
    assert_int_equal(t->set.count, 0);
    assert_int_equal(t->set.omissions.count, 1);
    assert_string_equal(t->set.omissions.items[0],
                        "SF_EVICTION: no such event is known on Haswell-EP");

    t = test_catalog("sim:gnr8");
    assert_ok(test_parse("default"));
    assert_string_equal(t->set.omissions.items[0], "ACT_COUNT.ALL: no counter is left for it");

    t = test_catalog("sim:skx8,hide=imc,perf=0");
    assert_fails(test_parse("CAS_COUNT.RD"), SF_UNAVAILABLE, "CAS_COUNT.RD");
    assert_ok(test_parse("memory,evictions"));
    assert_int_equal(t->set.count, 1);
    assert_int_equal(t->set.omissions.count, 2);
}

static void sf_eviction_is_unconfirmed_only_on_sapphire_rapids(void **state)
{
    (void)state;
    for (size_t g = 1; g < SF_COUNT(generations); g++) {
        test_catalog(generations[g]);
        assert_int_equal(test_event("evictions")->unconfirmed, g == 3);
    }
}

static void names_are_taken_as_people_spell_them(void **state)
{
    (void)state;
    static const char *const spellings[] = {
        "cas_count.rd",
        "UNC_M_CAS_COUNT.RD",
        "CAS_COUNT:RD",
        " CAS_COUNT.READS ,",
        "{cas_count_read}",
        "imc/ CAS_COUNT.RD /",
        "uncore_imc/cas_count_read/",
        "imc/event=4, umask = 0X3/",
        "IMC/config=0x304/",
        "CAS_COUNT.RD,cas_count.rd",
    };
    test_catalog("sim:skx8");
    for (size_t i = 0; i < SF_COUNT(spellings); i++) {
        const struct sf_event *event = test_event(spellings[i]);
        assert_int_equal(event->unit, SF_UNIT_IMC);
        assert_int_equal(event->control, 0x304);
    }
    assert_fails(test_parse("UNC_CHA_CAS_COUNT.RD"), SF_INVALID, "unknown event");
}

static void a_misspelling_gets_the_nearest_names(void **state)
{
    (void)state;
    test_catalog("sim:skx8");
    assert_fails(test_parse("cycles,instrucitons"), SF_INVALID, "did you mean instructions");
    assert_fails(test_parse("SF_EVICTON"), SF_INVALID, "did you mean SF_EVICTION");
    assert_fails(test_parse("memroy"), SF_INVALID, "did you mean memory");
    assert_fails(test_parse("LLC_LOOKUP"), SF_INVALID, "LLC_LOOKUP.DATA_READ");
    assert_fails(test_parse("UNC_M_CAS_CONT.RD"), SF_INVALID, "CAS_COUNT.RD");
    assert_fails(test_parse("msr/tcs/"), SF_INVALID, "did you mean tsc");
    assert_fails(test_parse("mrs/tsc/"), SF_INVALID, "did you mean msr");
    assert_fails(test_parse("qqqqqqqq"), SF_INVALID, "sfinfo events");
}

static void raw_fields_land_on_their_bits(void **state)
{
    (void)state;
    test_catalog("sim:icx8");
    assert_int_equal(test_event("cpu/event=0xa3,umask=4,cmask=4,inv,edge/")->control, 0x048404a3);
    assert_int_equal(test_event("r01c2")->control, 0x1c2);
    assert_int_equal(test_event("cha/event=0x34,umask=0x1bc1ff/")->control, 0x1bc10000ff34);
    assert_int_equal(test_event("cha/event=0x34,umask=255,umask_ext=0x1bc1/")->control,
                     0x1bc10000ff34);
    assert_int_equal(test_event("cha/event=0x36,umask=1/")->counters, 1);
    assert_string_equal(test_event("cha/event=1,name=mine/")->name, "mine");
    test_catalog("sim:spr8");
    assert_int_equal(test_event("cha/event=1,tid_en/")->control, 0x10001);
}

static void a_field_that_does_not_fit_is_refused(void **state)
{
    (void)state;
    test_catalog("sim:skx8");
    assert_fails(test_parse("cha/event=0x134/"), SF_INVALID, "does not fit");
    assert_fails(test_parse("cha/event=0x34,umask=0x1bc1ff/"), SF_INVALID, "does not fit");
    assert_fails(test_parse("cha/event=0x34,umask_ext=1/"), SF_INVALID, "no field 'umask_ext'");
    assert_fails(test_parse("imc/event=4,filter0=1/"), SF_INVALID, "no field 'filter0'");
    assert_fails(test_parse("r5381d0"), SF_INVALID, "does not fit"); /* the interrupt bit */
    assert_fails(test_parse("cha/event=1"), SF_INVALID, "UNIT/FIELDS/");
    assert_fails(test_parse("cha/CAS_COUNT.RD/"), SF_INVALID, "belongs to the imc");
    assert_fails(test_parse("SF_EVICTION:u"), SF_INVALID, "cannot tell user mode");
    assert_fails(test_parse("cha/event=1,name=a/,cha/event=2,name=a/"), SF_INVALID,
                 "two different");
    assert_fails(test_parse(" , "), SF_INVALID, "names no event");
}

static void assert_modes(const struct sf_event *event, const char *name, bool user, bool kernel)
{
    assert_string_equal(event->name, name);
    assert_int_equal(event->user, user);
    assert_int_equal(event->kernel, kernel);
}

static void perfs_syntax_counts_both_modes_and_cpustats_user_mode(void **state)
{
    (void)state;
    struct test_catalog *t = test_catalog("sim:skx8");
    assert_modes(test_event("branches"), "branches", true, true);
    assert_modes(test_event("branches:k"), "branches:k", false, true);
    assert_modes(test_event("cpu/event=0xc4/u"), "cpu/event=0xc4/:u", true, false);
    assert_modes(test_event("pic0=branches"), "branches:u", true, false);
    assert_modes(test_event("pic0=branches,sys"), "branches", true, true);
    assert_modes(test_event("nouser,sys,pic0=branches"), "branches:k", false, true);
    assert_modes(test_event("pic0=branches:uk"), "branches", true, true);
    assert_modes(test_event("pic0=cs"), "context-switches", true, true);
    assert_true(test_event("page-faults,nouser")->perf.exclude_user);

    assert_ok(test_parse("pic0=branches,pic1=branches,nouser1,sys1"));
    assert_modes(&t->set.events[0], "branches:u", true, false);
    assert_modes(&t->set.events[1], "branches:k", false, true);
    assert_fails(test_parse("pic0=branches,sys1"), SF_INVALID, "applies to no event");
}

static void what_would_count_something_else_than_it_says_is_refused(void **state)
{
    (void)state;
    test_catalog("sim:skx8");
    assert_fails(test_parse("task-clock:u"), SF_INVALID, "cannot tell user mode");
    assert_fails(test_parse("ipc:u"), SF_INVALID, "a preset takes no mode");
    assert_fails(test_parse("pic0=0x24,umask0=010"), SF_INVALID, "octal");
    assert_fails(test_parse("read"), SF_INVALID, "unknown event");
    assert_int_equal(test_event("R0EAD")->control, 0xead);
}

static void a_short_umask_leaves_the_extension_alone(void **state)
{
    (void)state;
    test_catalog("sim:icx8");
    assert_int_equal(test_event("cha/event=0x34,umask_ext=0x1bc1,umask=0xff/")->control,
                     0x1bc10000ff34);
    assert_int_equal(test_event("cha/LLC_LOOKUP.DATA_READ,umask=1/")->control, 0x1bc100000134);
}

static void pic_names_a_general_counter(void **state)
{
    (void)state;
    test_catalog("sim:skx8");
    assert_int_equal(test_event("pic2=SF_EVICTION")->counters, 4);
    assert_int_equal(test_event("pic1=cycles")->control, 0x3c);
    assert_int_equal(test_event("pic0=0x24,umask0=0x3f")->control, 0x3f24);
    assert_fails(test_parse("pic4=branches"), SF_INVALID, "counter 4 cannot");
    assert_fails(test_parse("pic1=cha/event=0x36/"), SF_INVALID, "counter 1 cannot");
    assert_fails(test_parse("pic0=ref-cycles"), SF_INVALID, "counter 0 cannot");
}

static size_t with_role(const struct sf_event_set *set, enum sf_role role)
{
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++)
        count += set->events[i].role == role;
    return count;
}

static void a_figure_never_gets_a_count_twice_or_in_part(void **state)
{
    (void)state;
    struct test_catalog *t = test_catalog("sim:gnr8");
    static const struct {
        const char *text;
        enum sf_role role;
        size_t count;
    } cases[] = {
        { "CAS_COUNT.RD", SF_ROLE_DRAM_READS, 2 },
        { "CAS_COUNT_SCH0.RD", SF_ROLE_DRAM_READS, 0 },
        { "CAS_COUNT_SCH0.RD,memory,CAS_COUNT.RD", SF_ROLE_DRAM_READS, 2 },
        { "evictions,cha/SF_EVICTION,name=again/", SF_ROLE_SF_EVICTIONS, 1 },
        { "cha/SF_EVICTION,thresh=2/", SF_ROLE_SF_EVICTIONS, 0 },
        { "INST_RETIRED.ANY_P,instructions", SF_ROLE_INSTRUCTIONS, 1 },
        { "loads:u,loads:k,loads", SF_ROLE_LOADS, 1 },
        { "ipc,instructions", SF_ROLE_INSTRUCTIONS, 1 },

    };
    for (size_t i = 0; i < SF_COUNT(cases); i++) {
        assert_ok(test_parse(cases[i].text));
        assert_int_equal(with_role(&t->set, cases[i].role), cases[i].count);
    }
    assert_fails(test_parse("cpu/cycles,name=again/,cycles"), SF_INVALID, "same fixed counter");
}

static void perfs_pmus_are_read_from_sysfs(void **state)
{
    (void)state;
    test_catalog("sim:skx8");
    const struct sf_event *event = test_event("uncore_cha_3/event=0x34,umask=3,filter_state=0xf1/");
    assert_int_equal(event->unit, SF_UNIT_PERF);
    assert_int_equal(event->perf.config[0], 0x334);
    assert_int_equal(event->perf.config[1], 0x01e20000);
    assert_true(test_event("power/energy-pkg/")->scale == 0x1p-32);
    assert_string_equal(test_event("msr/tsc/")->pmu, "msr");
    assert_fails(test_parse("msr/colour=1/"), SF_INVALID, "no field 'colour'");
    assert_fails(test_parse("uncore_cha_3/event=256/"), SF_INVALID, "does not fit");
    assert_fails(test_parse("arm_spe/event=1/"), SF_UNAVAILABLE, "no PMU called");
}

static enum sf_status parse_file(const char *bytes, size_t length)
{
    char argument[] = "@/tmp/sfkit-events-XXXXXX";
    int fd = mkstemp(argument + 1);
    assert_int_equal(write(fd, bytes, length), length);
    close(fd);
    enum sf_status status = test_parse(argument);
    unlink(argument + 1);
    return status;
}

static void a_file_may_have_comments_blank_lines_and_windows_habits(void **state)
{
    (void)state;
    static const char text[] = "\xef\xbb\xbf# reads/writes, of DRAM\r\n\r\n  memory  # both\r\n"
                               "cha/event=0x50,\r\n    umask=3/\r\ncycles";
    struct test_catalog *t = test_catalog("sim:skx8");
    assert_ok(parse_file(text, sizeof text - 1));
    assert_int_equal(t->set.count, 4);
    assert_string_equal(t->set.events[2].name, "cha/event=0x50,umask=3/");
    assert_fails(parse_file("\xff\xfei\0p\0c\0", 8), SF_INVALID, "not UTF-8");
    assert_fails(test_parse("@/nonexistent/list"), SF_INVALID, "/nonexistent/list");
}

static void a_list_past_the_limit_is_refused(void **state)
{
    (void)state;
    static char text[16 * 300];
    for (int i = 0, used = 0; i < 300; i++)
        used += snprintf(text + used, sizeof text - used, "r0%x,", i + 1);
    test_catalog("sim:skx8");
    assert_fails(test_parse(text), SF_INVALID, "at most 256 events");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_generation_has_its_own_codes),
        cmocka_unit_test(every_preset_can_be_programmed_on_every_generation),
        cmocka_unit_test(lookups_get_the_state_filter_without_which_they_count_nothing),
        cmocka_unit_test(an_event_that_a_generation_lacks_is_refused_or_listed_as_omitted),
        cmocka_unit_test(sf_eviction_is_unconfirmed_only_on_sapphire_rapids),
        cmocka_unit_test(names_are_taken_as_people_spell_them),
        cmocka_unit_test(a_misspelling_gets_the_nearest_names),
        cmocka_unit_test(raw_fields_land_on_their_bits),
        cmocka_unit_test(a_field_that_does_not_fit_is_refused),
        cmocka_unit_test(perfs_syntax_counts_both_modes_and_cpustats_user_mode),
        cmocka_unit_test(what_would_count_something_else_than_it_says_is_refused),
        cmocka_unit_test(a_short_umask_leaves_the_extension_alone),
        cmocka_unit_test(pic_names_a_general_counter),
        cmocka_unit_test(a_figure_never_gets_a_count_twice_or_in_part),
        cmocka_unit_test(perfs_pmus_are_read_from_sysfs),
        cmocka_unit_test(a_file_may_have_comments_blank_lines_and_windows_habits),
        cmocka_unit_test(a_list_past_the_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, test_catalog_teardown);
}
