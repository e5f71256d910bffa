/* The table against the simulator's own constants, and against addresses written out here. */
#include "counters/discovery.h"
#include "tests/support/counting.h"

static const char *const parts[] = { "hsx18", "bdx24", "skx28", "clx26",
                                     "icx40", "spr60", "emr64", "gnr120" };
static const char *const paths[] = { [SF_ACCESS_DIRECT] = "perf=0,watchdog=0",
                                     [SF_ACCESS_MSR_SAFE] = "msr=safe",
                                     [SF_ACCESS_PERF] = "lockdown=1" };

static uint64_t planted(int socket, unsigned slice)
{
    return 1000000 * (uint64_t)(1 + socket) + 1000 * slice;
}

/* Reading adds a few lookups of its own. */
static bool every_slice_counts_its_own(void)
{
    if (rig_read(rig.before) != SF_OK)
        return false;
    const unsigned slices = rig.platform->sockets[0].slices;
    for (int socket = 0; socket < (int)rig.platform->socket_count; socket++)
        for (unsigned slice = 0; slice < slices; slice++)
            sf_sim_add_lookups(rig.machine, socket, slice, planted(socket, slice));
    assert_ok(rig_read(rig.after));

    for (size_t c = 0; c < rig.counters->column_count; c++) {
        const struct sf_column *column = &rig.counters->columns[c];
        const uint64_t count = sf_delta(rig.before[c], rig.after[c], column->width);
        if (column->event->role == SF_ROLE_LOOKUPS &&
            count - planted(column->socket, column->box) > 400)
            return false;
    }
    return rig_count(SF_ROLE_LOOKUPS, 0, (int)slices - 1) > 0;
}

static void assert_counts_a_flushed_page(int socket)
{
    const uint64_t loads = 10 * SF_HUGE_LINES;
    rig_flush_page(socket, 10);
    assert_in_range(rig_count(SF_ROLE_DRAM_READS, socket, -1), loads * 0.85, loads * 2.1);
    assert_in_range(rig_count(SF_ROLE_DRAM_READS, -1, -1), loads * 0.85, loads * 2.1);
    assert_in_range(rig_count(SF_ROLE_LOADS, socket, -1), loads, loads * 1.1);
    assert_true(rig_count(SF_ROLE_INSTRUCTIONS, socket, -1) >= loads);
    assert_true(rig_count(SF_ROLE_CYCLES, socket, -1) > 100 * loads);
    assert_true(rig_count(SF_ROLE_PACKAGE_ENERGY, socket, -1) > 0);
}

static void every_part_counts_on_every_path_with_1_2_and_8_sockets(void **state)
{
    (void)state;
    static const int sizes[] = { 1, 2, 8 };
    for (size_t p = 0; p < SF_COUNT(parts); p++)
        for (enum sf_access path = SF_ACCESS_DIRECT; path <= SF_ACCESS_PERF; path++)
            for (size_t s = 0; s < SF_COUNT(sizes); s++) {
                rig_machine("%s,%s,sockets=%d,noise=none", parts[p], paths[path], sizes[s]);
                rig.options.access = path;
                assert_ok(rig_start("lookups,memory,ipc,loads,power"));
                assert_true(every_slice_counts_its_own());
                assert_counts_a_flushed_page(sizes[s] - 1);
                assert_ok(rig_check());
                assert_ok(rig_stop());
                assert_restored();
            }
}

static void a_socket_left_frozen_counts_and_is_left_as_it_was(void **state)
{
    (void)state;
    for (size_t p = 0; p < SF_COUNT(parts); p++) {
        rig_machine("%s,frozen=1,noise=none", parts[p]);
        assert_ok(rig_start("lookups,memory,ipc,loads,power"));
        assert_true(every_slice_counts_its_own());
        assert_counts_a_flushed_page(0);
        assert_ok(rig_stop());
        assert_restored();
    }
}

static void registers_hold_the_documented_values(void **state)
{
    (void)state;
    static const struct {
        const char *part;
        uint32_t msr;
        uint64_t value;
    } facts[] = {
        { "hsx18", 0xf11, 0x400334 }, { "hsx18", 0xf15, 0xfe0000 },  { "hsx18", 0xf10, 0x10000 },
        { "skx28", 0xfb1, 0x400334 }, { "skx28", 0xfb5, 0x1e20000 }, { "skx28", 0xfb6, 0x3b },
        { "icx40", 0xeef, 0x400350 }, { "icx40", 0xf0b, 0x400350 },  { "icx40", 0xba7, 0x400350 },
        { "spr60", 0x23b2, 0x350 },   { "gnr120", 0x2772, 0x350 },   { "skx28", 0x186, 0x4381d0 },
        { "skx28", 0x38d, 0x333 },
    };
    for (size_t i = 0; i < SF_COUNT(facts); i++) {
        rig_machine("%s,watchdog=0", facts[i].part);
        assert_ok(rig_start("lookups,loads,ipc"));
        assert_int_equal(rig_peek(sf_msr(0, facts[i].msr)), facts[i].value);
    }
}

enum { MISTAKES = 9 };

static void make_mistake(int mistake, struct sf_box_layout *cha, struct sf_event *event)
{
    cha->runs[0].base += mistake == 1 ? 0x10 : 0;
    cha->runs[0].step -= mistake == 2 ? 2 : 0;
    cha->counters.first += mistake == 3;
    cha->controls.first += mistake == 4;
    cha->filters.first += mistake == 5;
    cha->enable = mistake == 6 ? 0 : cha->enable;
    event->control ^= mistake == 7 ? 0x01 : mistake == 8 ? 0x0600 : 0;
    event->filters[0] &= mistake == 9 ? ~UINT64_C(0x20000) : UINT64_MAX;
}

/* Mistake 0 is none: so the other nine show that the tests above can fail. */
static void a_wrong_address_event_code_or_filter_fails(void **state)
{
    (void)state;
    static struct sf_generation_layout layout;
    static struct sf_box_layout cha;
    for (int mistake = 0; mistake <= MISTAKES; mistake++) {
        rig_machine("skx24,noise=none");
        struct sf_event *event = rig_add_set("lookups")->events;
        layout = *rig.platform->discovery->layout;
        cha = *layout.units[SF_UNIT_CHA];
        layout.units[SF_UNIT_CHA] = &cha;
        rig.platform->discovery->layout = &layout;
        make_mistake(mistake, &cha, event);
        assert_int_equal(rig_start(NULL) == SF_OK && every_slice_counts_its_own(), mistake == 0);
    }
}

static void an_old_kernels_generic_pmus_count_rightly_or_refuse_by_name(void **state)
{
    (void)state;
    rig_machine("gnr64,kernel=old,lockdown=1,noise=none,sockets=2");
    assert_ok(rig_start("lookups,memory"));
    assert_true(every_slice_counts_its_own());
    assert_ok(rig_stop());

    rig_add_set("lookups")->events[0].control = 0x1bc10000ff34;
    assert_fails(rig_start(NULL), SF_UNAVAILABLE, "uncore_type_0_0 would drop its extended umask");
    assert_ok(rig_stop());
    rig_add_set("memory")->events[0].dram_clock = true;
    assert_fails(rig_start(NULL), SF_UNAVAILABLE, "uncore_type_6_0 has no fixed counter");
}

static void a_filter_that_perf_would_ignore_is_refused(void **state)
{
    (void)state;
    for (int haswell = 0; haswell < 2; haswell++) {
        rig_machine("%s,lockdown=1", haswell ? "hsx8" : "skx8");
        rig_add_set("lookups")->events[0].control = 0x0134;
        assert_fails(rig_start(NULL), SF_UNAVAILABLE, "would drop its filter");
    }
}

static double joules(enum sf_role role)
{
    const struct sf_column *column = rig.counters->columns;
    while (column->event->role != role)
        column++;
    return (double)rig_count(role, 0, -1) * column->scale;
}

static void energy_agrees_with_the_kernels(void **state)
{
    (void)state;
    for (size_t p = 0; p < SF_COUNT(parts); p++) {
        double package[2], dram[2];
        for (int by_perf = 0; by_perf < 2; by_perf++) {
            rig_machine("%s,lockdown=%d,noise=none", parts[p], by_perf);
            assert_ok(rig_start("power"));
            assert_ok(rig_read(rig.before));
            sf_sim_advance(rig.machine, 10 * SF_NS_PER_S);
            assert_ok(rig_read(rig.after));
            package[by_perf] = joules(SF_ROLE_PACKAGE_ENERGY);
            dram[by_perf] = joules(SF_ROLE_DRAM_ENERGY);
        }
        assert_true(package[1] > 100 && dram[1] > 10);
        assert_float_equal(package[0], package[1], 1);
        assert_float_equal(dram[0], dram[1], 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(every_part_counts_on_every_path_with_1_2_and_8_sockets),
        rig_test(a_socket_left_frozen_counts_and_is_left_as_it_was),
        rig_test(registers_hold_the_documented_values),
        rig_test(a_wrong_address_event_code_or_filter_fails),
        rig_test(an_old_kernels_generic_pmus_count_rightly_or_refuse_by_name),
        rig_test(a_filter_that_perf_would_ignore_is_refused),
        rig_test(energy_agrees_with_the_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
