#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "counters/named.h"
#include "counters/record.h"
#include "tests/support/counting.h"

#define WRAP (UINT64_C(1) << 48)

/* ---- Reading. ---- */

static void a_count_is_exact_across_a_wrap(void **state)
{
    (void)state;
    rig_machine("skx24,noise=none");
    assert_ok(rig_start("lookups"));
    rig_poke(sf_msr(0, 0xe28), WRAP - 5);
    assert_ok(rig_read(rig.before));
    sf_sim_add_lookups(rig.machine, 0, 2, 10);
    assert_ok(rig_read(rig.after));
    assert_true(rig.after[2] < rig.before[2]);
    assert_int_equal(rig_count(SF_ROLE_LOOKUPS, 0, 2), 10);
}

static void a_reset_counter_gives_an_implausible_count(void **state)
{
    (void)state;
    rig_machine("skx24");
    assert_ok(rig_start("lookups,energy-pkg"));
    const struct sf_column *slice = &rig.counters->columns[0], *energy = &rig.counters->columns[24];
    assert_true(sf_column_plausible(slice, 3000000000, SF_NS_PER_S));
    assert_false(sf_column_plausible(slice, sf_delta(5000000000, 7, 48), 5 * SF_NS_PER_S));
    assert_true(sf_column_plausible(energy, 400 / energy->scale, SF_NS_PER_S));
    assert_false(sf_column_plausible(energy, sf_delta(5000000, 7, 32), SF_NS_PER_S));
}

static void polling_outruns_the_quickest_wrap(void **state)
{
    (void)state;
    rig_machine("skx24");
    assert_ok(rig_start("lookups"));
    assert_in_range(rig.counters->poll_ns, 60 * SF_NS_PER_S, WRAP / 400); /* 100 a cycle at 4 GHz */
    assert_ok(rig_stop());
    assert_ok(rig_start("lookups,power"));
    assert_in_range(rig.counters->poll_ns, SF_NS_PER_S, 65 * SF_NS_PER_S); /* 2^16 J at 1 kW */
}

static void the_mappers_reading_is_one_read_a_slice(void **state)
{
    (void)state;
    for (int lockdown = 0; lockdown < 2; lockdown++) {
        rig_machine("skx24,lockdown=%d", lockdown);
        assert_ok(rig_start("lookups"));
        const uint64_t reads = rig.machine->register_reads;
        assert_ok(rig_read(rig.before));
        assert_int_equal(rig.machine->register_reads - reads, 24);
    }
}

static void a_full_sample_of_96_cpus_reads_each_counter_once_from_its_own_cpu(void **state)
{
    (void)state;
    int cpus[96];
    for (int i = 0; i < 96; i++)
        cpus[i] = 95 - i;
    rig_machine("skx24,sockets=2,smt=2");
    const struct sf_counters_request request = {
        rig_add_set("default"), 1, cpus, 96, (int[]){ 1, 0 }, .socket_count = 2
    };
    assert_ok(sf_counters_open(rig.platform, &request, &rig.counters, &test_err));
    assert_int_equal(rig.counters->column_count, 96 * 7 + 2 * (24 * 4 + 6 * 5));
    assert_ok(rig_read(rig.before));

    const uint64_t reads = rig.machine->register_reads;
    const uint64_t astray = sf_sim_tally(rig.machine).wrong_cpu_reads;
    assert_ok(rig_read(rig.after));
    /* A channel's counters come in halves, and one of them may carry just now. */
    const uint64_t needed = rig.counters->column_count + 2 * 6 * 5;
    assert_in_range(rig.machine->register_reads - reads, needed, needed + 2);
    assert_ok(rig_check());
    assert_int_equal(sf_sim_tally(rig.machine).wrong_cpu_reads, astray);

    assert_int_equal(rig.counters->readers[0].cpu, 95);
    for (size_t c = 1; c < rig.counters->column_count; c++) {
        const struct sf_column *b = &rig.counters->columns[c], *a = b - 1;
        assert_true(a->event->unit * 1000 + a->socket * 100 + a->box <=
                    b->event->unit * 1000 + b->socket * 100 + b->box);
    }
}

/* Stands in for the first channel's counter, and moves on by one with every read. */
static uint64_t split_counter;

static enum sf_status read_split(void *self, const struct sf_register *registers, size_t count,
                                 uint64_t *values, struct sf_error *err)
{
    SF_TRY(rig.plain->read_registers(self, registers, count, values, err));
    for (size_t i = 0; i < count; i++)
        if (registers[i].pci.device == 0x0a && registers[i].pci.function == 2)
            values[i] = (uint32_t)(split_counter++ >> (registers[i].address == 0xa4 ? 32 : 0));
    return SF_OK;
}

static void a_carry_between_the_halves_never_tears_a_value(void **state)
{
    (void)state;
    for (uint64_t lead = 0; lead < 12; lead++) {
        rig_machine("skx24");
        assert_ok(rig_start("CAS_COUNT.RD"));
        rig.ops.read_registers = read_split;
        split_counter = (UINT64_C(7) << 32) - lead;
        for (int sample = 0; sample < 6; sample++) {
            const uint64_t earliest = split_counter;
            assert_ok(rig_read(rig.after));
            assert_in_range(rig.after[0], earliest, split_counter);
        }
        rig.ops = *rig.plain;
    }
}

static enum sf_status read_ones(void *self, const struct sf_register *registers, size_t count,
                                uint64_t *values, struct sf_error *err)
{
    (void)self, (void)err;
    for (size_t i = 0; i < count; i++)
        values[i] = registers[i].bytes == 4 ? UINT32_MAX : UINT64_MAX;
    return SF_OK;
}

static void all_ones_is_never_a_count(void **state)
{
    (void)state;
    for (int mmio = 0; mmio < 2; mmio++) {
        rig_machine("%s", mmio ? "icx8" : "skx8");
        assert_ok(rig_start("memory"));
        rig.ops.read_registers = read_ones;
        assert_fails(rig_read(rig.after), SF_IO, "all ones");
        rig.ops = *rig.plain;
    }
}

static void this_computers_kernel_counts_a_task_in_one_group(void **state)
{
    (void)state;
    if (geteuid() != 0) {
        print_message("skipped: needs root\n");
        skip();
    }
    rig.machine = test_machine("host");
    const struct sf_counters_request request = { rig_add_set("page-faults,task-clock,msr/tsc/"), 1,
                                                 .task = &(struct sf_perf_target){ .cpu = -1 } };
    assert_ok(sf_counters_open(rig.platform, &request, &rig.counters, &test_err));
    assert_ok(sf_counters_read(rig.counters, 0, rig.before, &test_err));
    char *fresh = mmap(NULL, 100 << 12, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(fresh, 1, 100 << 12);
    assert_ok(sf_counters_read(rig.counters, 0, rig.after, &test_err));
    munmap(fresh, 100 << 12);

    assert_ok(sf_counters_check(rig.counters, 0, &test_err));
    assert_in_range(rig.after[0] - rig.before[0], 100, 200);
    assert_true(rig.after[1] > rig.before[1] && rig.after[2] > rig.before[2]);
}

static void sets_take_turns_on_each_path(void **state)
{
    (void)state;
    for (int lockdown = 0; lockdown < 2; lockdown++) {
        rig_machine("skx8,noise=none,lockdown=%d", lockdown);
        rig_add_set("lookups");
        assert_ok(rig_start("SF_EVICTION,loads"));
        for (size_t turn = 1; turn < 4; turn++) {
            const size_t set = turn % 2;
            memcpy(rig.before, rig.after, sizeof rig.before);
            for (size_t r = 0; r < rig.counters->reader_count; r++)
                assert_ok(sf_counters_switch(rig.counters, r, set, &test_err));
            rig_flush_page(0, 4);
            assert_int_equal(rig_count(SF_ROLE_LOOKUPS, 0, -1) > SF_HUGE_LINES, set == 0);
            assert_int_equal(rig_count(SF_ROLE_LOADS, 0, -1) > SF_HUGE_LINES, set == 1);
            assert_int_equal(rig_count(SF_ROLE_SF_EVICTIONS, 0, -1), 0);
            assert_ok(rig_check());
        }
        assert_ok(rig_stop());
        assert_restored();
    }
}

/* ---- Sharing. ---- */

static void an_uncore_session_writes_no_core_register(void **state)
{
    (void)state;
    rig_machine("skx24");
    assert_ok(rig_start("lookups,memory,power"));
    assert_ok(rig_stop());
    assert_int_equal(sf_sim_tally(rig.machine).core_writes, 0);
}

static void assert_ghz_beside_the_watchdog(const char *events)
{
    assert_ok(rig_start(events));
    assert_int_equal(rig_peek(sf_msr(0, 0x38d)) & 0xf0, 0xb0);
    rig_flush_page(0, 10);
    assert_ok(rig_check());
    const double ns = 10 * SF_HUGE_LINES * 127.0;
    assert_in_range(rig_count(SF_ROLE_CYCLES, 0, -1), 1.5 * ns, 4 * ns);
    assert_true(rig_count(SF_ROLE_LOADS, 0, -1) >= 10 * SF_HUGE_LINES);
    assert_ok(rig_stop());
    assert_restored();
}

static void cycles_are_counted_beside_the_watchdog_with_every_counter_in_use(void **state)
{
    (void)state;
    for (int lockdown = 0; lockdown < 2; lockdown++) {
        rig_machine("skx24,smt=2,lockdown=%d", lockdown);
        rig.options.force = true;
        assert_ghz_beside_the_watchdog("default");
    }
}

static void cycles_are_counted_beside_the_watchdog_without_perf(void **state)
{
    (void)state;
    rig_machine("skx24,msr=safe,root=0,perf=0");
    assert_ghz_beside_the_watchdog("cycles,loads");
}

/* Microcode that has the force-abort register, and leaves an event in counter 3's control. */
static enum sf_status read_with_tsx(void *self, const struct sf_register *registers, size_t count,
                                    uint64_t *values, struct sf_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (registers[i].address == 0x10f || registers[i].address == 0x189)
            values[i] = registers[i].address == 0x189 ? 0x4300c9 : 0;
        else
            SF_TRY(rig.plain->read_registers(self, &registers[i], 1, &values[i], err));
    return SF_OK;
}

static void the_counter_that_tsx_spoils_is_used_only_through_the_kernel(void **state)
{
    (void)state;
    rig_machine("skx24,smt=2");
    rig.ops.read_registers = read_with_tsx;
    assert_ghz_beside_the_watchdog("default");
    assert_int_equal(sf_sim_tally(rig.machine).core_writes, 0);
    assert_ghz_beside_the_watchdog("cycles,loads,l2-fills,l2-misses");
    assert_int_not_equal(sf_sim_tally(rig.machine).core_writes, 0);
}

static void user_cycles_beside_the_watchdog_send_the_whole_cpu_through_perf(void **state)
{
    (void)state;
    rig_machine("skx24");
    rig_add_set("cycles,loads")->events[0].kernel = false;
    assert_ghz_beside_the_watchdog(NULL);
    assert_untouched();
}

static void a_set_that_cannot_fit_beside_the_watchdog_is_refused_at_the_start(void **state)
{
    (void)state;
    rig_machine("skx4,smt=2,lockdown=1");
    assert_fails(rig_start("loads,l2-fills,l2-misses,branches,cycles:u"), SF_BUSY, "too few free");
    rig_machine("skx4,msr=safe,root=0,perf=0");
    assert_fails(rig_start("cycles:u"), SF_BUSY, "watchdog");
}

static void a_watchdog_on_a_general_counter_is_left_alone(void **state)
{
    (void)state;
    rig_machine("skx24,watchdog=0");
    rig_poke(sf_msr(0, 0x186), 0x53003c);
    rig.options.force = true;
    assert_ok(rig_start("loads"));
    assert_untouched();
}

static void a_counter_that_the_kernel_takes_meanwhile_is_not_taken_back(void **state)
{
    (void)state;
    rig_machine("skx24,watchdog=0");
    rig_add_set("loads,instructions");
    assert_ok(rig_start("l2-fills"));
    rig_poke(sf_msr(0, 0x186), 0x5300c4);
    rig_poke(sf_msr(0, 0x38d), 0xb3);
    assert_fails(sf_counters_switch(rig.counters, 0, 1, &test_err), SF_DISTURBED, "kernel");
    assert_ok(rig_stop());
    assert_int_equal(rig_peek(sf_msr(0, 0x186)), 0x5300c4);
    assert_int_equal(rig_peek(sf_msr(0, 0x38d)), 0xb0);
}

static void another_programs_counters_are_refused_unless_forced(void **state)
{
    (void)state;
    static const char *const parts[] = { "hsx8", "skx8", "icx8", "spr8" };
    static const char *const units[] = { "cha", "imc" };
    for (size_t i = 0; i < SF_COUNT(parts) * SF_COUNT(units); i++) {
        rig_machine("%s,held=%s", parts[i / 2], units[i % 2]);
        assert_fails(rig_start("default"), SF_BUSY, "--force");
        assert_untouched();
        rig.platform->options.force = true;
        assert_ok(rig_start(NULL));
        assert_ok(rig_stop());
        assert_restored();
    }
}

static void a_busy_core_counter_is_avoided_while_there_are_others(void **state)
{
    (void)state;
    rig_machine("skx24");
    rig_poke(sf_msr(0, 0x186), 0x4300c4);
    assert_ok(rig_start("loads,l2-fills,l2-misses"));
    assert_int_equal(rig_peek(sf_msr(0, 0x186)), 0x4300c4);
    assert_ok(rig_stop());
    assert_fails(rig_start("default"), SF_BUSY, "MSR 0x186 on CPU 0 is 0x4300c4");
    assert_ok(rig_stop());

    rig_poke(sf_msr(0, 0x38d), 0xb3);
    assert_fails(rig_start("instructions"), SF_BUSY, "MSR 0x38d");
}

static void a_changed_control_filter_or_freeze_is_noticed(void **state)
{
    (void)state;
    static const struct {
        uint32_t msr;
        uint64_t value;
        const char *name;
    } changes[] = { { 0xe31, 0x400350, "0xe31" }, { 0xe35, 0, "0xe35" },
                    { 0xe30, 0x100, "0xe30" },    { 0x700, UINT64_C(1) << 63, "0x700" },
                    { 0x186, 0x4300c4, "0x186" }, { 0x38d, 0xb0, "0x38d" },
                    { 0x38f, 0, "0x38f" } };
    for (size_t i = 0; i < SF_COUNT(changes); i++) {
        rig_machine("skx24");
        assert_ok(rig_start("lookups,loads,instructions"));
        assert_ok(rig_check());
        rig_poke(sf_msr(0, changes[i].msr), changes[i].value);
        assert_fails(rig_check(), SF_DISTURBED, changes[i].name);
    }
}

static uint64_t lent_ns;

static enum sf_status read_lent(void *self, struct sf_perf_group *group, uint64_t *values,
                                struct sf_perf_times *times, struct sf_error *err)
{
    SF_TRY(rig.plain->read_perf(self, group, values, times, err));
    times->enabled_ns += lent_ns;
    return SF_OK;
}

static void counters_that_the_kernel_lent_out_spoil_only_that_interval(void **state)
{
    (void)state;
    rig_machine("skx8,lockdown=1");
    assert_ok(rig_start("lookups"));
    rig.ops.read_perf = read_lent;
    lent_ns = 4000000;
    assert_ok(rig_read(rig.after));
    assert_fails(rig_check(), SF_DISTURBED, "uncounted for 4.000 ms");
    assert_ok(rig_read(rig.after));
    assert_ok(rig_check());
}

/* ---- Writing. ---- */

static void whichever_write_is_refused_the_others_are_undone(void **state)
{
    (void)state;
    rig_machine("skx2");
    assert_ok(rig_start("default"));
    const uint64_t opening = sf_sim_tally(rig.machine).writes;
    assert_ok(rig_stop());
    const uint64_t all = sf_sim_tally(rig.machine).writes;

    for (unsigned n = 1; n <= all; n++) {
        rig_machine("skx2,fault=refuse-write:%u", n);
        assert_int_equal(rig_start("default") == SF_OK, n > opening);
        assert_ok(rig_stop());
        assert_restored();
    }
}

static void idle_counters_get_their_counts_back(void **state)
{
    (void)state;
    static const char *const parts[] = { "hsx4", "skx4", "icx4", "spr4", "gnr4" };
    for (size_t i = 0; i < SF_COUNT(parts); i++) {
        rig_machine("%s,watchdog=0", parts[i]);
        const uint64_t counts = sf_sim_counts(rig.machine);
        rig_add_set("LLC_VICTIMS,l2-fills,CAS_COUNT.WR");
        assert_ok(rig_start("default"));
        rig_flush_page(0, 1);
        assert_int_not_equal(sf_sim_counts(rig.machine), counts);
        assert_ok(rig_stop());
        assert_int_equal(sf_sim_counts(rig.machine), counts);
    }
}

static void a_count_stays_if_its_counter_is_running_or_cannot_be_written(void **state)
{
    (void)state;
    rig_machine("skx4,noise=none,msr=safe,deny=0x4c1");
    rig_poke(sf_msr(0, 0xe01), 0x400350);
    rig_poke(sf_msr(0, 0xe08), 0);
    rig.options.force = true;
    assert_ok(rig_start("lookups,loads"));
    sf_sim_add_lookups(rig.machine, 0, 0, 1000);
    assert_ok(rig_stop());
    assert_true(rig_peek(sf_msr(0, 0xe08)) >= 1000);
}

static void a_register_missing_from_the_allowlist_is_named(void **state)
{
    (void)state;
    rig_machine("skx24,msr=safe,root=0,deny=0xe51");
    assert_fails(rig_start("lookups"), SF_DENIED, "MSR 0xe51 on CPU 0");
    assert_restored();
}

static bool listed[0x4000], unlisted_read;

static void list_msr(void *context, const struct sf_named_msr *msr)
{
    (void)context;
    listed[msr->number] = true;
}

static enum sf_status read_listed(void *self, const struct sf_register *registers, size_t count,
                                  uint64_t *values, struct sf_error *err)
{
    for (size_t i = 0; i < count; i++)
        unlisted_read |= registers[i].space == SF_SPACE_MSR && !listed[registers[i].address];
    return rig.plain->read_registers(self, registers, count, values, err);
}

/* Every register that is written is read too. */
static void the_allowlist_has_every_msr_that_is_touched(void **state)
{
    (void)state;
    static const char *const parts[] = { "hsx18", "skx28", "icx40", "spr60", "gnr120" };
    for (size_t i = 0; i < SF_COUNT(parts); i++) {
        rig_machine("%s,msr=safe,watchdog=0", parts[i]);
        assert_ok(rig_platform());
        memset(listed, 0, sizeof listed);
        sf_named_msrs(rig.platform, 0, list_msr, NULL);

        rig_machine("%s,msr=safe,watchdog=0", parts[i]);
        rig.ops.read_registers = read_listed;
        assert_ok(rig_start("default,power"));
        assert_ok(sf_counters_stop_prefetchers(rig.counters, 0, &test_err));
        assert_ok(rig_read(rig.after));
        assert_false(unlisted_read);
    }
}

static enum sf_status drop_bits(void *self, const struct sf_register *registers, size_t count,
                                const uint64_t *values, struct sf_error *err)
{
    for (size_t i = 0; i < count; i++) {
        const uint64_t kept = values[i] & ~UINT64_C(0x20002);
        SF_TRY(rig.plain->write_registers(self, &registers[i], 1, &kept, err));
    }
    return SF_OK;
}

static void a_write_that_does_not_hold_is_caught(void **state)
{
    (void)state;
    rig_machine("skx24");
    rig.ops.write_registers = drop_bits;
    assert_fails(rig_start("lookups"), SF_UNAVAILABLE, "MSR 0xe05 on CPU 0 failed its read-back");
    assert_ok(rig_stop());

    assert_ok(rig_start("power"));
    assert_fails(sf_counters_stop_prefetchers(rig.counters, 3, &test_err), SF_DENIED, "stay on");
    assert_int_equal(rig_peek(sf_msr(3, 0x1a4)), 0);
}

static enum sf_status reject_bit_5(void *self, const struct sf_register *registers, size_t count,
                                   const uint64_t *values, struct sf_error *err)
{
    if (registers->address == 0x1a4 && *values & 0x20)
        return sf_fail(err, SF_IO, "rejected");
    return rig.plain->write_registers(self, registers, count, values, err);
}

static void prefetchers_are_off_until_the_session_closes(void **state)
{
    (void)state;
    rig_machine("spr8");
    rig_poke(sf_msr(3, 0x1a4), 0x2);
    rig.ops.write_registers = reject_bit_5;
    assert_ok(rig_start("lookups"));
    for (int again = 0; again < 2; again++)
        assert_ok(sf_counters_stop_prefetchers(rig.counters, 3, &test_err));
    assert_int_equal(rig_peek(sf_msr(3, 0x1a4)), 0x4f);
    assert_ok(rig_stop());
    assert_int_equal(rig_peek(sf_msr(3, 0x1a4)), 0x2);

    rig_machine("spr8,lockdown=1");
    assert_ok(rig_start("lookups"));
    assert_fails(sf_counters_stop_prefetchers(rig.counters, 3, &test_err), SF_UNAVAILABLE, "perf");
}

static void the_uncore_is_restored_after_its_cpu_goes_offline(void **state)
{
    (void)state;
    rig_machine("skx8,fault=offline:0:50");
    assert_ok(rig_start("lookups,memory"));
    sf_sim_advance(rig.machine, SF_NS_PER_S);
    assert_fails(sf_counters_read(rig.counters, 0, rig.after, &test_err), SF_UNAVAILABLE,
                 "offline");
    assert_ok(rig_stop());
    assert_restored();
}

static void a_socket_outside_the_cpuset_is_refused_with_the_allowed_cpus(void **state)
{
    (void)state;
    rig_machine("skx8,sockets=2,cpuset=2");
    const int socket = 1 - sf_topology_cpu(&rig.machine->is.topology, 2)->socket;
    const struct sf_counters_request request = { rig_add_set("lookups"), 1, .sockets = &socket,
                                                 .socket_count = 1 };
    assert_fails(sf_counters_open(rig.platform, &request, &rig.counters, &test_err), SF_UNAVAILABLE,
                 "cpuset");
    assert_untouched();
}

static void the_record_describes_each_column(void **state)
{
    (void)state;
    rig_machine("skx24");
    assert_ok(rig_start("lookups"));
    json_t *header = sf_record_header(rig.platform, rig.counters);
    json_t *column = json_loads("{\"unit\": \"cha\", \"socket\": 0, \"box\": 23, \"cpu\": null,"
                                " \"event\": \"LLC_LOOKUP.DATA_READ\", \"counter\": 0,"
                                " \"control\": \"0x400334\", \"width\": 48, \"role\": \"lookups\","
                                " \"set\": 0, \"reader\": 0, \"unconfirmed\": false}",
                                0, NULL);
    assert_true(json_equal(json_array_get(json_object_get(header, "columns"), 23), column));
    assert_true(json_is_true(json_object_get(header, "simulated")));
    assert_string_equal(json_string_value(json_object_get(header, "access")), "direct");
    assert_string_equal(json_string_value(json_object_get(header, "prefetchers")), "0x0");
    json_decref(column);
    json_decref(header);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(a_count_is_exact_across_a_wrap),
        rig_test(a_reset_counter_gives_an_implausible_count),
        rig_test(polling_outruns_the_quickest_wrap),
        rig_test(the_mappers_reading_is_one_read_a_slice),
        rig_test(a_full_sample_of_96_cpus_reads_each_counter_once_from_its_own_cpu),
        rig_test(a_carry_between_the_halves_never_tears_a_value),
        rig_test(all_ones_is_never_a_count),
        rig_test(this_computers_kernel_counts_a_task_in_one_group),
        rig_test(sets_take_turns_on_each_path),
        rig_test(an_uncore_session_writes_no_core_register),
        rig_test(cycles_are_counted_beside_the_watchdog_with_every_counter_in_use),
        rig_test(cycles_are_counted_beside_the_watchdog_without_perf),
        rig_test(the_counter_that_tsx_spoils_is_used_only_through_the_kernel),
        rig_test(user_cycles_beside_the_watchdog_send_the_whole_cpu_through_perf),
        rig_test(a_set_that_cannot_fit_beside_the_watchdog_is_refused_at_the_start),
        rig_test(a_watchdog_on_a_general_counter_is_left_alone),
        rig_test(a_counter_that_the_kernel_takes_meanwhile_is_not_taken_back),
        rig_test(another_programs_counters_are_refused_unless_forced),
        rig_test(a_busy_core_counter_is_avoided_while_there_are_others),
        rig_test(a_changed_control_filter_or_freeze_is_noticed),
        rig_test(counters_that_the_kernel_lent_out_spoil_only_that_interval),
        rig_test(whichever_write_is_refused_the_others_are_undone),
        rig_test(idle_counters_get_their_counts_back),
        rig_test(a_count_stays_if_its_counter_is_running_or_cannot_be_written),
        rig_test(a_register_missing_from_the_allowlist_is_named),
        rig_test(the_allowlist_has_every_msr_that_is_touched),
        rig_test(a_write_that_does_not_hold_is_caught),
        rig_test(prefetchers_are_off_until_the_session_closes),
        rig_test(the_uncore_is_restored_after_its_cpu_goes_offline),
        rig_test(a_socket_outside_the_cpuset_is_refused_with_the_allowed_cpus),
        rig_test(the_record_describes_each_column),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
