#include "tests/sim/bare.h"

/* The last slice of each generation's largest part. */
static const struct cha {
    const char *part;
    unsigned slice;
    uint32_t box, control, filter, global;
    uint64_t event, states, freeze, global_freeze, global_unfreeze;
} chas[] = {
    { "hsx18", 17, 0xf10, 0xf11, 0xf15, 0x700, 0x400334, 0xfe0000, 0x10100, BIT(31), BIT(29) },
    { "skx28", 27, 0xfb0, 0xfb1, 0xfb5, 0x700, 0x400334, 0x1e20000, 0x100, BIT(63), BIT(61) },
    { "icx40", 39, 0xba6, 0xba7, 0xbab, 0x700, 0x400350, 0, 0x100, BIT(63), BIT(61) },
    { "spr60", 59, 0x23b0, 0x23b2, 0x23be, 0x2ff0, 0x350, 0, 1, 1, 0 },
    { "gnr128", 127, 0x27f0, 0x27f2, 0x27fe, 0x3ff0, 0x1bc10000ff34, 0, 1, 1, 0 },
};

static uint64_t counts_of_25(struct sf_machine *m, const struct cha *cha)
{
    const uint64_t before = rdmsr(m, cha->box + 8);
    sf_sim_add_lookups(m, 0, cha->slice, 25);
    return (rdmsr(m, cha->box + 8) - before) % BIT(48);
}

static void a_slice_counts_only_when_everything_is_right(void **state)
{
    (void)state;
    for (const struct cha *cha = chas; cha < chas + SF_COUNT(chas); cha++) {
        struct sf_machine *m = test_machine("sim:%s,noise=none", cha->part);
        wrmsr(m, cha->control, cha->event);
        assert_int_equal(counts_of_25(m, cha), cha->states ? 0 : 25);
        wrmsr(m, cha->filter, cha->states);
        assert_int_equal(counts_of_25(m, cha), 25);

        wrmsr(m, cha->box, cha->freeze);
        assert_int_equal(counts_of_25(m, cha), 0);
        wrmsr(m, cha->box, 0);
        wrmsr(m, cha->global, cha->global_freeze);
        assert_int_equal(counts_of_25(m, cha), 0);
        wrmsr(m, cha->global, cha->global_unfreeze);
        assert_int_equal(counts_of_25(m, cha), 25);

        wrmsr(m, cha->control, cha->event + 1);
        assert_int_equal(counts_of_25(m, cha), 0);
        wrmsr(m, cha->control, cha->event & ~BIT(22) & UINT32_MAX);
        assert_int_equal(counts_of_25(m, cha), cha->event == 0x350 ? 25 : 0);
        sf_machine_close(m);
    }
}

static void a_wrong_address_fails(void **state)
{
    (void)state;
    struct sf_machine *m = test_machine("sim:icx32");
    assert_fails(try_get(m, sf_msr(0, 0xefc)), SF_IO, "MSR 0xefc on CPU 0"); /* in the gap */
    assert_fails(try_get(m, sf_msr(0, 0xb60)), SF_IO, "no such register");   /* slice 34 */
    assert_fails(try_get(m, sf_msr(0, 0x2000)), SF_IO, "no such register");
    assert_fails(try_get(m, sf_msr(32, 0xe00)), SF_UNAVAILABLE, "CPU 32");
    assert_fails(try_put(m, sf_msr(0, 0x611), 0), SF_IO, "rejects");
    assert_fails(try_put(m, sf_msr(0, 0x186), BIT(40)), SF_IO, "rejects");
    assert_fails(try_get(m, sf_mmio(0x1000, 8)), SF_IO, "MMIO");
    assert_fails(try_get(m, sf_config((struct sf_pci_address){ 0, 0x3a, 0xa, 2 }, 0)), SF_IO, "3a");
    sf_machine_close(m);
}

static void disabled_skylake_tiles_answer_but_count_nothing(void **state)
{
    (void)state;
    struct sf_machine *m = test_machine("sim:skx24");
    watch_slices(m, 28, 0x400000);
    sf_sim_advance(m, MS);
    assert_true(slice_count(m, 23) >= 2000000);
    assert_int_equal(slice_count(m, 24), 0);
    const uint64_t mask = get(m, sf_config((struct sf_pci_address){ 0, 0x17, 0x1e, 3 }, 0x9c));
    assert_int_equal(__builtin_popcountll(mask % BIT(28)), 24);
    assert_int_not_equal(mask % BIT(28), BIT(24) - 1);
    sf_machine_close(m);
}

static void counters_start_anywhere_and_wrap_at_48_bits(void **state)
{
    (void)state;
    struct sf_machine *m = test_machine("sim:skx28,noise=none");
    unsigned nearly_full = 0;
    for (unsigned i = 0; i < 28; i++) {
        assert_in_range(slice_count(m, i), 1, BIT(48) - 1);
        nearly_full += slice_count(m, i) > BIT(48) - 10000;
    }
    assert_in_range(nearly_full, 1, 20);
    watch_slices(m, 1, 0x400334);
    wrmsr(m, 0xe08, BIT(48) - 5);
    sf_sim_add_lookups(m, 0, 0, 10);
    assert_int_equal(rdmsr(m, 0xe08), 5);
    sf_machine_close(m);
}

static void the_halves_of_a_channel_counter_can_tear(void **state)
{
    (void)state;
    const struct sf_pci_address channel = { 0, 0x3a, 0x0d, 2 };
    struct sf_machine *m = test_machine("sim:skx24");
    assert_int_equal(get(m, sf_config(channel, 0)), 0x204a8086);
    put(m, sf_config(channel, 0xf0), BIT(22));
    put(m, sf_config(channel, 0xd4), 7);
    assert_true(sf_sim_poke(m, sf_config(channel, 0xd0), UINT32_MAX));
    assert_int_equal(get(m, sf_config(channel, 0xd0)), UINT32_MAX);
    assert_int_equal(get(m, sf_config(channel, 0xd4)), 8);
    sf_machine_close(m);
}

static void eight_sockets_are_told_apart_only_by_their_uboxes(void **state)
{
    (void)state;
    struct sf_machine *m = test_machine("sim:skx8,sockets=8");
    const struct sf_pci_function *functions;
    size_t count, uboxes = 0;
    assert_ok(sf_machine_list_pci(m, &functions, &count, &test_err));
    for (const struct sf_pci_function *f = functions; f < functions + count; f++) {
        assert_int_equal(f->node, -1);
        if (f->id != 0x2014)
            continue;
        const uint64_t id = get(m, sf_config(f->address, 0xc0));
        assert_true(id > 7);
        assert_int_equal(f->address.bus, 0);
        assert_int_equal(get(m, sf_config(f->address, 0xd4)) >> 3 * f->address.segment & 7, id & 7);
        uboxes++;
    }
    assert_int_equal(uboxes, 8);
    sf_machine_close(m);
}

static void ice_lake_channels_lie_where_their_bars_say(void **state)
{
    (void)state;
    const struct sf_pci_address bars = { 0, 0xfe, 0, 1 };
    struct sf_machine *m = test_machine("sim:icx40,sockets=2");
    const uint64_t box = ((get(m, sf_config(bars, 0xd0)) % BIT(29)) << 23) +
                         ((get(m, sf_config(bars, 0xe4)) % BIT(11)) << 12) + 0x22800 + 0x4000;
    put(m, sf_mmio(box + 0x44, 4), 0x400000);
    put(m, sf_mmio(box, 4), 2);
    sf_sim_advance(m, MS - 1000);
    assert_int_equal(get(m, sf_mmio(box + 0x10, 8)), 1333000);
    assert_fails(try_put(m, sf_mmio(box + 0x40, 8), 0), SF_IO, "no such register");
    assert_fails(try_get(m, sf_mmio(box + 0x4000, 4)), SF_IO, "no such register");
    sf_machine_close(m);
}

static uint64_t table_address(struct sf_machine *m, struct sf_pci_address device)
{
    uint16_t at = 0x100;
    while ((uint16_t)get(m, sf_config(device, at)) != 0x23 ||
           (uint16_t)get(m, sf_config(device, at + 8)) != 1)
        at = get(m, sf_config(device, at)) >> 20;
    const uint16_t bar = 0x10 + 4 * (get(m, sf_config(device, at + 0xc)) & 7);
    return get(m, sf_config(device, bar + 4)) << 32 | (get(m, sf_config(device, bar)) & ~0xfU);
}

static void count_units(struct sf_machine *m, uint64_t table, unsigned units[static 9])
{
    const uint64_t global = get(m, sf_mmio(table, 8)), stride = 8 * (global >> 8 & 0xff);
    for (uint64_t k = 1; k <= (global >> 16 & 0x3ff); k++) {
        const uint64_t word = get(m, sf_mmio(table + k * stride, 8));
        const uint64_t control = get(m, sf_mmio(table + k * stride + 8, 8));
        const uint64_t name = get(m, sf_mmio(table + k * stride + 16, 8));
        if (word == 0 || word == UINT64_MAX)
            continue;
        units[name & 0xffff]++;
        if ((name & 0xffff) == 0)
            assert_int_equal(control + (word >> 8 & 0xff), 0x2002 + 0x10 * (name >> 16));
        if ((name & 0xffff) == 6)
            assert_in_range(get(m, sf_mmio(control + (word >> 24 & 0xff), 8)), 1, BIT(48));
    }
}

static void discovery_tables_list_the_slices_and_channels(void **state)
{
    (void)state;
    static const struct {
        const char *spec;
        unsigned slices, channels;
    } cases[] = { { "spr56", 56, 8 },
                  { "gnr127", 127, 12 },
                  { "spr56,tablecount=60,hide=channel", 60, 7 } };
    for (size_t i = 0; i < SF_COUNT(cases); i++) {
        struct sf_machine *m = test_machine("sim:%s", cases[i].spec);
        const struct sf_pci_function *functions;
        size_t count;
        unsigned units[9] = { 0 };
        assert_ok(sf_machine_list_pci(m, &functions, &count, &test_err));
        for (const struct sf_pci_function *f = functions; f < functions + count; f++)
            if (f->id == 0x09a7)
                count_units(m, table_address(m, f->address), units);
        assert_int_equal(units[0], cases[i].slices);
        assert_int_equal(units[6], cases[i].channels);
        sf_machine_close(m);
    }
}

static void the_watchdog_holds_the_cycle_counter_and_spoils_its_differences(void **state)
{
    (void)state;
    struct sf_machine *m = test_machine("sim:skx24");
    assert_int_equal(rdmsr(m, 0x38d), 0xb0);
    const uint64_t before = rdmsr(m, 0x30a);
    sf_sim_advance(m, 100000 * MS);
    assert_int_not_equal((rdmsr(m, 0x30a) - before) % BIT(48) / 1000000, 4800);
    sf_machine_close(m);

    m = test_machine("sim:skx24,watchdog=0");
    wrmsr(m, 0x30a, 0);
    wrmsr(m, 0x38d, 0x30);
    sf_sim_advance(m, 100000 * MS);
    assert_int_equal(rdmsr(m, 0x30a), 0);
    wrmsr(m, 0x38f, BIT(33));
    sf_sim_advance(m, 100000 * MS);
    assert_int_equal(rdmsr(m, 0x30a) / 1000000, 4800); /* 2% of 2.4 GHz for 100 s */
    sf_machine_close(m);
}

static void dram_energy_has_its_own_unit_up_to_ice_lake(void **state)
{
    (void)state;
    for (int late = 0; late < 2; late++) {
        struct sf_machine *m = test_machine(late ? "sim:spr8" : "sim:icx8");
        assert_int_equal(rdmsr(m, 0x606) >> 8 & 0x1f, 14);
        assert_true(sf_sim_poke(m, sf_msr(0, 0x611), UINT32_MAX));
        assert_true(sf_sim_poke(m, sf_msr(0, 0x619), 0));
        sf_sim_advance(m, 1000 * MS);
        assert_int_equal(rdmsr(m, 0x611), (100 << 14) - 1);
        assert_in_range(rdmsr(m, 0x619) - (10 << (late ? 14 : 16)), 0, 1);
        sf_machine_close(m);
    }
}

static void rights_are_enforced_at_each_access(void **state)
{
    (void)state;
    const struct sf_register control = sf_config((struct sf_pci_address){ 0, 0x3a, 0xa, 2 }, 0xd8);
    struct sf_machine *m = test_machine("sim:skx24,lockdown=1");
    assert_int_equal(rdmsr(m, 0x702), 24);
    assert_fails(try_put(m, sf_msr(0, 0xe01), 0), SF_DENIED, "lockdown");
    assert_fails(try_put(m, control, 0), SF_DENIED, "lockdown");
    sf_machine_close(m);

    m = test_machine("sim:skx24,msr=safe,root=0,deny=0x1a4");
    assert_fails(try_get(m, sf_msr(0, 0xe01)), SF_UNAVAILABLE, "modprobe msr");
    assert_fails(try_get(m, control), SF_DENIED, "only root");
    sf_machine_use_msr_driver(m, SF_MSR_SAFE);
    wrmsr(m, 0xe01, 0x400334);
    assert_fails(try_get(m, sf_msr(0, 0x1a4)), SF_DENIED, "allowlist");
    sf_machine_close(m);
}

static void faults_strike_when_they_are_due(void **state)
{
    (void)state;
    struct sf_machine *m =
        test_machine("sim:skx24,fault=refuse-write:2,fault=reprogram:5,fault=offline:3:10");
    wrmsr(m, 0xe21, 0x400334);
    assert_fails(try_put(m, sf_msr(0, 0xe22), 0x400334), SF_DENIED, "0xe22");
    assert_int_equal(rdmsr(m, 0xe22), 0);
    wrmsr(m, 0xe22, 0x400334);
    sf_sim_advance(m, 4 * MS);
    assert_int_equal(rdmsr(m, 0xe21), 0x400334);
    sf_sim_advance(m, MS);
    assert_int_not_equal(rdmsr(m, 0xe21), 0x400334);
    assert_int_equal(get(m, sf_msr(3, 0xe22)), 0x400334);
    sf_sim_advance(m, 5 * MS);
    assert_fails(try_get(m, sf_msr(3, 0xe22)), SF_UNAVAILABLE, "CPU 3 is offline");
    sf_machine_close(m);
}

static void the_hooks_see_changes_and_reads_from_afar(void **state)
{
    (void)state;
    struct sf_machine *m = test_machine("sim:skx24,sockets=2,read_delay=9us");
    const uint64_t untouched = sf_sim_controls(m), start = sf_machine_now_ns(m);
    put(m, sf_msr(30, 0x186), 0x4300c0);
    assert_int_not_equal(sf_sim_controls(m), untouched);
    put(m, sf_msr(30, 0x186), 0);
    wrmsr(m, 0xe08, 0);
    assert_int_equal(sf_sim_controls(m), untouched);

    assert_ok(sf_machine_pin(m, 1, &test_err));
    get(m, sf_msr(1, 0xc1));
    get(m, sf_msr(2, 0xc1));
    get(m, sf_config((struct sf_pci_address){ 0, 0x3a, 0xa, 2 }, 0xa0));
    get(m, sf_config((struct sf_pci_address){ 0, 0xba, 0xa, 2 }, 0xa0));
    const struct sf_sim_tally tally = sf_sim_tally(m);
    assert_int_equal(tally.writes, 3);
    assert_int_equal(tally.core_writes, 2);
    assert_int_equal(tally.wrong_cpu_reads, 2);
    assert_int_equal(sf_machine_now_ns(m) - start, 3 * 1000 + 4 * 10000);
    sf_machine_close(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slice_counts_only_when_everything_is_right),
        cmocka_unit_test(a_wrong_address_fails),
        cmocka_unit_test(disabled_skylake_tiles_answer_but_count_nothing),
        cmocka_unit_test(counters_start_anywhere_and_wrap_at_48_bits),
        cmocka_unit_test(the_halves_of_a_channel_counter_can_tear),
        cmocka_unit_test(eight_sockets_are_told_apart_only_by_their_uboxes),
        cmocka_unit_test(ice_lake_channels_lie_where_their_bars_say),
        cmocka_unit_test(discovery_tables_list_the_slices_and_channels),
        cmocka_unit_test(the_watchdog_holds_the_cycle_counter_and_spoils_its_differences),
        cmocka_unit_test(dram_energy_has_its_own_unit_up_to_ice_lake),
        cmocka_unit_test(rights_are_enforced_at_each_access),
        cmocka_unit_test(faults_strike_when_they_are_due),
        cmocka_unit_test(the_hooks_see_changes_and_reads_from_afar),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
