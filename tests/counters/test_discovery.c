#include <stdlib.h>
#include <string.h>

#include "counters/discovery_table.h"
#include "tests/support/counting.h"

static bool warned(const char *words)
{
    for (size_t i = 0; i < rig.platform->warnings.count; i++)
        if (strstr(rig.platform->warnings.items[i], words))
            return true;
    return false;
}

static enum sf_status need(enum sf_unit unit)
{
    assert_ok(rig_platform());
    return sf_platform_need(rig.platform, unit, &test_err);
}

static void each_part_is_found_without_a_write_or_a_warning(void **state)
{
    (void)state;
    static const struct {
        const char *spec, *name, *source;
        unsigned slices, channels;
    } parts[] = {
        { "hsx12", "Haswell-EP", "size of L3", 12, 0 },
        { "bdx22", "Broadwell-EP", "size of L3", 22, 0 },
        { "skx14,cores=8", "Skylake-SP", "tile mask", 14, 6 },
        { "clx28,cores=26", "Cascade Lake", "tile mask", 28, 6 },
        { "skx24,hide=pci", "Skylake-SP", "MSR", 24, 0 },
        { "icx40", "Ice Lake-SP", "tile mask", 40, 8 },
        { "spr56", "Sapphire Rapids", "MSR", 56, 8 },
        { "gnr120", "Granite Rapids", "discovery table", 120, 12 },
    };
    for (size_t i = 0; i < SF_COUNT(parts); i++) {
        rig_machine("%s,sockets=2", parts[i].spec);
        assert_ok(need(SF_UNIT_CHA));
        assert_string_equal(rig.platform->generation_name, parts[i].name);
        assert_int_equal(rig.platform->access, SF_ACCESS_DIRECT);
        for (const struct sf_socket *s = rig.platform->sockets; s < rig.platform->sockets + 2;
             s++) {
            assert_int_equal(s->slices, parts[i].slices);
            assert_non_null(strstr(s->slice_source, parts[i].source));
            assert_true(!s->tile_mask || __builtin_popcountll(s->tile_mask) == (int)s->slices);
            assert_true(!parts[i].channels || s->channels == parts[i].channels);
        }
        assert_false(warned("socket"));
        assert_untouched();
    }
}

static enum sf_status list_no_pmus(void *self, const char *path, struct sf_strings *out,
                                   struct sf_error *err)
{
    (void)self, (void)path, (void)err;
    *out = (struct sf_strings){ 0 };
    return SF_OK;
}

static void haswell_may_have_more_slices_than_cores(void **state)
{
    (void)state;
    rig_machine("hsx8"); /* as the E5-2643 v3: 20 MiB for six cores */
    rig.machine->is.topology.cpu_count = 6;
    rig.ops.list_pmu_folder = list_no_pmus;
    assert_ok(rig_platform());
    assert_int_equal(rig.platform->sockets[0].slices, 8);
    assert_true(warned("8 slices by the size of L3 but 6 by the number of cores"));

    rig_machine("hsx12,snc=2");
    rig.machine->is.topology.l3_bytes = 15 << 20;
    assert_ok(rig_platform());
    assert_int_equal(rig.platform->sockets[0].slices, 12);
    assert_int_equal(rig.platform->warnings.count, 0);
}

static void with_no_other_word_haswell_has_a_slice_for_each_core(void **state)
{
    (void)state;
    rig_machine("hsx12,smt=2,sockets=2");
    rig.machine->is.topology.l3_bytes = 0;
    rig.ops.list_pmu_folder = list_no_pmus;
    assert_ok(rig_platform());
    assert_int_equal(rig.platform->sockets[1].slices, 12);
    assert_string_equal(rig.platform->sockets[1].slice_source, "the number of cores");
}

static void a_wrong_count_in_the_table_is_overruled_and_reported(void **state)
{
    (void)state;
    rig_machine("spr56,tablecount=60");
    assert_ok(rig_platform());
    assert_int_equal(rig.platform->sockets[0].slices, 56);
    assert_true(warned("56 slices by the count MSR but 60 by the discovery table"));
}

static void a_count_of_zero_or_beyond_the_part_is_rejected(void **state)
{
    (void)state;
    for (unsigned count = 0; count <= 300; count += 300) {
        rig_machine("emr60,chacount=%u", count);
        assert_ok(rig_platform());
        assert_int_equal(rig.platform->sockets[0].slices, 60);
        assert_string_equal(rig.platform->sockets[0].slice_source, "the discovery table");
    }
}

static void the_count_can_be_overridden_within_the_parts_registers(void **state)
{
    (void)state;
    rig_machine("spr56,chacount=40");
    rig.options.slices = 56;
    assert_ok(rig_start("lookups"));
    assert_int_equal(rig.counters->column_count, 56);

    rig_machine("skx24");
    rig.options.slices = 29;
    assert_fails(rig_platform(), SF_INVALID, "at most 28");
}

static enum sf_status list_without_nodes(void *self, const struct sf_pci_function **out,
                                         size_t *count, struct sf_error *err)
{
    static struct sf_pci_function copy[4096];
    SF_TRY(rig.plain->list_pci(self, out, count, err));
    for (size_t i = 0; i < *count; i++) {
        copy[i] = (*out)[i];
        copy[i].node = -1;
    }
    *out = copy;
    return SF_OK;
}

static void the_ubox_alone_gives_each_of_eight_sockets_its_channels(void **state)
{
    (void)state;
    static const char *const parts[] = { "hsx4", "skx4", "icx4" };
    for (size_t i = 0; i < SF_COUNT(parts); i++) {
        rig_machine("%s,sockets=8,noise=none,perf=0", parts[i]);
        rig.ops.list_pci = list_without_nodes;
        assert_ok(rig_start("memory"));
        for (int socket = 0; socket < 8; socket++) {
            rig_flush_page(socket, 4);
            const uint64_t here = rig_count(SF_ROLE_DRAM_READS, socket, -1);
            assert_true(here > 2 * SF_HUGE_LINES);
            assert_true(rig_count(SF_ROLE_DRAM_READS, -1, -1) - here < SF_HUGE_LINES / 10);
        }
    }
}

/* As on a real Emerald Rapids: Uboxes on buses 7e and fe, the masks on 7f and ff. */
static void a_tile_mask_just_above_a_ubox_belongs_to_its_socket(void **state)
{
    (void)state;
    rig_machine("emr60,sockets=2");
    rig.ops.list_pci = list_without_nodes;
    assert_ok(rig_platform());
    for (int socket = 0; socket < 2; socket++) {
        const struct sf_pci_address at = { .bus = socket ? 0xff : 0x7f, 0x1e, 3 };
        assert_int_equal(rig.platform->sockets[socket].tile_mask,
                         rig_peek(sf_config(at, 0x9c)) | rig_peek(sf_config(at, 0xa0)) << 32);
    }
}

static void channels_of_no_known_socket_are_refused(void **state)
{
    (void)state;
    rig_machine("gnr8,sockets=2,perf=0");
    rig.ops.list_pci = list_without_nodes;
    assert_fails(need(SF_UNIT_IMC), SF_UNAVAILABLE, "which socket");
    assert_ok(need(SF_UNIT_CHA));
}

static void a_missing_channel_is_named_and_the_others_count(void **state)
{
    (void)state;
    rig_machine("skx24,hide=channel");
    assert_ok(rig_start("CAS_COUNT.RD"));
    assert_true(warned("(PCI function 8086:204"));
    assert_int_equal(rig.counters->column_count, 5);
}

static void hidden_memory_controllers_leave_the_slices_usable(void **state)
{
    (void)state;
    rig_machine("skx24,hide=imc");
    assert_fails(need(SF_UNIT_IMC), SF_UNAVAILABLE, "no memory controller");
    assert_ok(rig_start("lookups"));
}

static void absent_pmus_do_not_mean_absent_slices(void **state)
{
    (void)state;
    rig_machine("icx32,kernel=old");
    assert_ok(rig_start("lookups"));
    assert_int_equal(rig.platform->access, SF_ACCESS_DIRECT);
    assert_int_equal(rig.counters->column_count, 32);

    rig_machine("icx32,kernel=old,lockdown=1");
    assert_fails(need(SF_UNIT_CHA), SF_DENIED, "older than the processor");
}

static void the_best_path_that_the_site_allows_is_chosen(void **state)
{
    (void)state;
    static const struct {
        const char *site;
        enum sf_access path;
    } sites[] = { { "devmem=0", SF_ACCESS_DIRECT },
                  { "msr=safe,root=0", SF_ACCESS_MSR_SAFE },
                  { "msr=none", SF_ACCESS_PERF },
                  { "lockdown=1", SF_ACCESS_PERF } };
    for (size_t i = 0; i < SF_COUNT(sites); i++) {
        rig_machine("icx16,%s", sites[i].site);
        assert_ok(rig_start("lookups,memory"));
        assert_int_equal(rig.platform->access, sites[i].path);
        assert_int_equal(rig.platform->sockets[0].channels, 8);
        if (sites[i].path == SF_ACCESS_PERF)
            assert_untouched();
    }
}

static void lockdown_without_perf_is_refused_by_name(void **state)
{
    (void)state;
    rig_machine("skx24,lockdown=1,perf=0");
    assert_fails(need(SF_UNIT_CHA), SF_DENIED, "lockdown");
    assert_non_null(strstr(test_err.message, "perf_event"));
    assert_untouched();
}

static void a_forced_path_is_never_exchanged_for_another(void **state)
{
    (void)state;
    rig_machine("skx24,lockdown=1");
    rig.options.access = SF_ACCESS_DIRECT;
    assert_fails(rig_platform(), SF_DENIED, "lockdown");
    rig.options.access = SF_ACCESS_MSR_SAFE;
    assert_fails(rig_platform(), SF_UNAVAILABLE, "msr-safe");

    rig_machine("icx16,devmem=0");
    rig.options.access = SF_ACCESS_DIRECT;
    assert_fails(need(SF_UNIT_IMC), SF_DENIED, "/dev/mem");
}

static void an_unknown_processor_is_named_and_no_register_is_touched(void **state)
{
    (void)state;
    rig_machine("gnr32");
    rig.machine->is.processor.model = 0xaf;
    rig.machine->is.processor.stepping = 3;
    for (enum sf_unit unit = 0; unit < SF_UNIT_PERF; unit++)
        assert_fails(need(unit), SF_UNAVAILABLE, "GenuineIntel, family 6, model 175, stepping 3");
    assert_int_equal(rig.machine->register_reads, 0);
    assert_untouched();
}

static void a_package_of_two_dies_is_refused_by_name(void **state)
{
    (void)state;
    rig_machine("clx24");
    rig.machine->is.topology.dies_per_socket = 2;
    for (enum sf_unit unit = SF_UNIT_CHA; unit < SF_UNIT_PERF; unit++)
        assert_fails(need(unit), SF_UNAVAILABLE, "Cascade Lake-AP");
    assert_ok(need(SF_UNIT_FIXED));
}

static enum sf_status table_word(void *words, uint64_t offset, uint64_t *word, struct sf_error *err)
{
    (void)err;
    *word = ((const uint64_t *)words)[offset / 8];
    return SF_OK;
}

static void a_table_is_read_past_its_empty_slots(void **state)
{
    (void)state;
    uint64_t words[][4] = {
        { 0x060400, 0x2ff0, 0 }, /* six slots, four words apart */
        { 0x08300204, 0x2010, 0x10000 },
        { 0 },
        { UINT64_MAX, UINT64_MAX, UINT64_MAX },
        { 0x08300204, 0, 0x20000 },
        { 0x08300004, 0x2030, 0x30000 },
        { 0x4000000008304004, 0xc8aa2800, 0x70006 },
    };
    struct sf_discovery_table table;
    assert_ok(sf_discovery_table_read(table_word, words, &table, &test_err));
    const struct sf_table_unit expected[] = { { 0, 1, SF_SPACE_MSR, 0x2010, 4, 48, 2, 8 },
                                              { 6, 7, SF_SPACE_MMIO, 0xc8aa2800, 4, 48, 0x40, 8 } };
    assert_int_equal(table.global_control, 0x2ff0);
    assert_int_equal(table.unit_count, 2);
    for (size_t i = 0; i < 2; i++) {
        const struct sf_table_unit *got = &table.units[i], *want = &expected[i];
        assert_true(got->type == want->type && got->id == want->id && got->space == want->space);
        assert_true(got->box_control == want->box_control && got->counters == want->counters);
        assert_true(got->width == want->width && got->control_offset == want->control_offset &&
                    got->counter_offset == want->counter_offset);
    }
    free(table.units);

    words[0][0] = 0x060200;
    assert_fails(sf_discovery_table_read(table_word, words, &table, &test_err), SF_UNAVAILABLE,
                 "header");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(each_part_is_found_without_a_write_or_a_warning),
        rig_test(haswell_may_have_more_slices_than_cores),
        rig_test(with_no_other_word_haswell_has_a_slice_for_each_core),
        rig_test(a_wrong_count_in_the_table_is_overruled_and_reported),
        rig_test(a_count_of_zero_or_beyond_the_part_is_rejected),
        rig_test(the_count_can_be_overridden_within_the_parts_registers),
        rig_test(the_ubox_alone_gives_each_of_eight_sockets_its_channels),
        rig_test(a_tile_mask_just_above_a_ubox_belongs_to_its_socket),
        rig_test(channels_of_no_known_socket_are_refused),
        rig_test(a_missing_channel_is_named_and_the_others_count),
        rig_test(hidden_memory_controllers_leave_the_slices_usable),
        rig_test(absent_pmus_do_not_mean_absent_slices),
        rig_test(the_best_path_that_the_site_allows_is_chosen),
        rig_test(lockdown_without_perf_is_refused_by_name),
        rig_test(a_forced_path_is_never_exchanged_for_another),
        rig_test(an_unknown_processor_is_named_and_no_register_is_touched),
        rig_test(a_package_of_two_dies_is_refused_by_name),
        rig_test(a_table_is_read_past_its_empty_slots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
