/* sfstat's sampler on the simulator, with a look behind its registers. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "sim/sim.h"
#include "tests/support/catalog.h"
#include "tests/support/unit.h"
#include "tools/cli/tool.h"
#include "tools/sfstat/ledger.h"
#include "tools/sfstat/measure.h"

#define WRAP (UINT64_C(1) << 48)
#define CHA2_COUNTER0 sf_msr(0, 0xe28)

struct rig {
    struct test_catalog *t;
    struct selection selection;
    struct sf_counters *counters;
    struct ledger ledger;
    void (*meddle)(struct rig *rig, const struct reading *reading); /* after each; may be NULL */
    uint64_t added, reads[4];
    size_t readings;
};

static void choose(struct rig *rig, const char *spec, const struct options *options)
{
    *rig = (struct rig){ .t = test_catalog(spec) };
    assert_ok(
        selection_make(&rig->selection, rig->t->platform, rig->t->catalog, options, &test_err));
}

static void open_rig(struct rig *rig, const char *spec, const char *events)
{
    choose(rig, spec, &(struct options){ .sets = { events }, .set_count = 1 });
    assert_ok(selection_open(&rig->selection, rig->t->platform, 0, &rig->counters, &test_err));
    assert_ok(ledger_open(&rig->ledger, rig->counters->column_count, &test_err));
}

static void close_rig(struct rig *rig)
{
    ledger_close(&rig->ledger);
    assert_ok(sf_counters_close(rig->counters, &test_err));
    selection_free(&rig->selection);
}

static enum sf_status take(void *context, const struct reading *reading, struct sf_error *err)
{
    (void)err;
    struct rig *rig = context;
    ledger_enter(&rig->ledger, rig->counters, reading);
    if (rig->readings < SF_COUNT(rig->reads))
        rig->reads[rig->readings] = rig->t->machine->register_reads;
    rig->readings++;
    if (rig->meddle && !reading->last)
        rig->meddle(rig, reading);
    return SF_OK;
}

static const struct amount *sample(struct rig *rig, uint64_t ms, uint64_t turns)
{
    struct sampler sampler = { rig->counters,
                               { ms * 1000000, .turns = turns, .sets = 1 },
                               &(struct sf_alarm){ 0 },
                               .take = take,
                               .context = rig };
    assert_ok(sampler_run(&sampler, &test_err));
    return rig->ledger.spans[SPAN_TOTAL];
}

static void add_ten(struct rig *rig, const struct reading *reading)
{
    assert_int_equal(reading->values[2], WRAP - 5);
    sf_sim_add_lookups(rig->t->machine, 0, 2, 10);
}

static void ten_counts_across_a_wrap_are_ten(void **state)
{
    (void)state;
    struct rig rig;
    open_rig(&rig, "sim:skx4,noise=none", "lookups");
    assert_true(sf_sim_poke(rig.t->machine, CHA2_COUNTER0, WRAP - 5));
    rig.meddle = add_ten;
    const struct amount *totals = sample(&rig, 1, 1);
    assert_int_equal(totals[2].count, 10);
    assert_int_equal(totals[2].flags, 0);
    close_rig(&rig);
}

static void add_an_eighth_of_a_wrap(struct rig *rig, const struct reading *reading)
{
    (void)reading;
    sf_sim_add_lookups(rig->t->machine, 0, 2, WRAP / 8 + 12345);
    rig->added += WRAP / 8 + 12345;
}

static void three_wraps_within_one_interval_give_the_exact_total(void **state)
{
    (void)state;
    struct rig rig;
    open_rig(&rig, "sim:skx4,noise=none", "lookups");
    rig.meddle = add_an_eighth_of_a_wrap;
    const struct amount *totals = sample(&rig, 3700000, 1);
    assert_true(rig.added > 3 * WRAP);
    assert_int_equal(totals[2].count, rig.added);
    assert_int_equal(totals[2].flags, 0);
    assert_int_equal(totals[1].count, 0);
    close_rig(&rig);
}

static void reset_the_counter(struct rig *rig, const struct reading *reading)
{
    sf_sim_poke(rig->t->machine, CHA2_COUNTER0, (reading->values[2] - 1000) % WRAP);
}

static void a_counter_that_was_set_back_is_flagged_as_implausible(void **state)
{
    (void)state;
    struct rig rig;
    open_rig(&rig, "sim:skx4,noise=none", "lookups");
    rig.meddle = reset_the_counter;
    const struct amount *totals = sample(&rig, 1, 1);
    assert_int_equal(totals[2].flags, FLAG_IMPLAUSIBLE);
    assert_int_equal(totals[1].flags, 0);
    assert_int_equal(rig.ledger.problem.status, SF_DISTURBED);
    close_rig(&rig);
}

static void stall_for_a_day(struct rig *rig, const struct reading *reading)
{
    (void)reading;
    sf_sim_advance(rig->t->machine, SF_NS_PER_S * 24 * 3600);
}

static void a_stall_long_enough_to_hide_a_wrap_is_flagged(void **state)
{
    (void)state;
    struct rig rig;
    open_rig(&rig, "sim:skx4", "energy-pkg");
    rig.meddle = stall_for_a_day;
    assert_int_equal(sample(&rig, 1, 1)[0].flags, FLAG_DISTURBED);
    close_rig(&rig);
}

static void a_full_sample_reads_only_what_it_needs_and_from_the_right_cpus(void **state)
{
    (void)state;
    struct rig rig;
    open_rig(&rig, "sim:skx24,sockets=2,smt=2,watchdog=0", "default,power");
    assert_int_equal(rig.selection.cpu_count, 96);
    const uint64_t strays = sf_sim_tally(rig.t->machine).wrong_cpu_reads;
    sample(&rig, 10, 3);
    assert_int_equal(sf_sim_tally(rig.t->machine).wrong_cpu_reads, strays);

    /* Each counter once, a channel's in two halves; and once, each control that could spoil it. */
    const uint64_t counters = 96 * 7 + 48 * 4 + 12 * 5 * 2 + 2 * 2;
    const uint64_t controls = 96 * (4 + 2) + 48 * (4 + 2 + 1) + 12 * (5 + 1) + 2;
    const uint64_t first = rig.reads[2] - rig.reads[1], second = rig.reads[3] - rig.reads[2];
    assert_int_equal(first < second ? first : second, counters + controls); /* without a carry */
    close_rig(&rig);
}

static void an_uncore_run_writes_no_core_register(void **state)
{
    (void)state;
    struct rig rig;
    open_rig(&rig, "sim:skx4", "memory,evictions,power");
    sample(&rig, 1, 2);
    close_rig(&rig);
    assert_true(sf_sim_tally(rig.t->machine).writes > 0);
    assert_int_equal(sf_sim_tally(rig.t->machine).core_writes, 0);
}

static void check_the_watchdog(struct rig *rig, const struct reading *reading)
{
    (void)reading;
    uint64_t fixed_control;
    assert_true(sf_sim_peek(rig->t->machine, sf_msr(1, 0x38d), &fixed_control));
    assert_int_equal(fixed_control >> 4 & 0xf, 0xb);
}

static void a_core_run_counts_cycles_and_leaves_the_watchdog_alone(void **state)
{
    (void)state;
    struct rig rig;
    open_rig(&rig, "sim:skx4", "cycles");
    rig.meddle = check_the_watchdog;
    assert_true(sample(&rig, 1, 2)[1].count > 0);
    close_rig(&rig);
    check_the_watchdog(&rig, NULL);
}

static void assert_failure_restores(const char *spec, const char *results, enum sf_status status,
                                    const char *words)
{
    const struct options options = { .sets = { "default", "mesh" },
                                     .set_count = 2,
                                     .interval_ns = SF_NS_PER_S,
                                     .count = 5,
                                     .results = results };
    struct rig rig;
    int command_status;
    choose(&rig, spec, &options);
    const uint64_t before = sf_sim_controls(rig.t->machine);
    sf_interrupt_alarm.rung = 0;
    assert_fails(measure(rig.t->platform, &rig.selection, &options, &command_status, &test_err),
                 status, words);
    assert_true(sf_sim_tally(rig.t->machine).writes > 0);
    assert_int_equal(sf_sim_controls(rig.t->machine), before);
    selection_free(&rig.selection);
}

static void a_full_disk_ends_the_run_with_the_registers_restored(void **state)
{
    (void)state;
    assert_failure_restores("sim:skx4", "/dev/full", SF_IO, "No space left");
}

static void a_closed_pipe_ends_the_run_with_the_registers_restored(void **state)
{
    (void)state;
    int ends[2];
    char path[32];
    assert_int_equal(pipe(ends), 0);
    close(ends[0]);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[1]);
    assert_failure_restores("sim:skx4", path, SF_IO, "Broken pipe");
    close(ends[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ten_counts_across_a_wrap_are_ten),
        cmocka_unit_test(three_wraps_within_one_interval_give_the_exact_total),
        cmocka_unit_test(a_counter_that_was_set_back_is_flagged_as_implausible),
        cmocka_unit_test(a_stall_long_enough_to_hide_a_wrap_is_flagged),
        cmocka_unit_test(a_full_sample_reads_only_what_it_needs_and_from_the_right_cpus),
        cmocka_unit_test(an_uncore_run_writes_no_core_register),
        cmocka_unit_test(a_core_run_counts_cycles_and_leaves_the_watchdog_alone),
        cmocka_unit_test(a_full_disk_ends_the_run_with_the_registers_restored),
        cmocka_unit_test(a_closed_pipe_ends_the_run_with_the_registers_restored),
    };
    cli.tool = "sfstat";
    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, NULL, test_catalog_teardown);
}
