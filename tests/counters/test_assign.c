#include <stdio.h>

#include "base/random.h"
#include "counters/assign.h"
#include "tests/support/counting.h"

/* Hall's theorem: they fit unless some of them outnumber the counters that they can use. */
static bool can_fit(const struct sf_event_set *set, uint32_t usable)
{
    for (unsigned subset = 1; subset < 1U << set->count; subset++) {
        uint32_t counters = 0;
        for (size_t i = 0; i < set->count; i++)
            counters |= subset >> i & 1 ? set->events[i].counters & usable : 0;
        if (__builtin_popcount(counters) < __builtin_popcount(subset))
            return false;
    }
    return true;
}

static void every_set_that_can_fit_does(void **state)
{
    (void)state;
    const struct sf_box_layout *core = sf_generation_layout(SF_GEN_ICX)->units[SF_UNIT_CORE];
    struct sf_random random = { 1 };
    unsigned fitted = 0;
    for (unsigned trial = 0; trial < 3000; trial++) {
        struct sf_event events[9] = { 0 };
        const struct sf_event_set set = { events, .count = 1 + trial % 9 };
        const uint32_t taken = trial % 2 ? 1U << trial % 7 : 0;
        for (size_t i = 0; i < set.count; i++) {
            const uint64_t bits = sf_random_next(&random);
            events[i].counters = bits & (bits >> 8 | bits >> 16) & 0xff;
        }
        struct sf_assignment got;
        const bool fits = sf_assign(core, SF_UNIT_CORE, &set, taken, &got, NULL) == SF_OK;
        assert_int_equal(fits, can_fit(&set, ~taken));
        unsigned placed = 0;
        for (unsigned n = 0; fits && n < 8; n++) {
            assert_true(!got.events[n] || got.events[n]->counters & ~taken & 1U << n);
            placed |= got.events[n] ? 1U << (got.events[n] - events) : 0;
        }
        assert_true(!fits || placed == (1U << set.count) - 1);
        fitted += fits;
    }
    assert_in_range(fitted, 500, 2500);
}

static void an_occupancy_event_gets_counter_zero_wherever_it_is_listed(void **state)
{
    (void)state;
    rig_machine("skx24");
    assert_ok(rig_start("SF_EVICTION,LLC_VICTIMS,cha/event=0x36,umask=0x21/"));
    assert_int_equal(rig_peek(sf_msr(0, 0xe01)), 0x402136);
}

static void two_occupancy_events_are_refused_by_name_before_any_write(void **state)
{
    (void)state;
    rig_machine("skx24");
    rig_add_set("lookups");
    struct sf_event *events =
        rig_add_set("cha/event=0x36,umask=0x21/,SF_EVICTION,cha/event=0x11,umask=1/")->events;
    snprintf(events[0].name, sizeof events[0].name, "TOR");
    snprintf(events[2].name, sizeof events[2].name, "RxC");
    assert_fails(
        rig_start(NULL), SF_INVALID,
        "TOR and RxC cannot be counted together: these 2 events can use only cha counter 0");
    assert_untouched();
}

static void more_events_than_counters_are_refused(void **state)
{
    (void)state;
    rig_machine("gnr16");
    assert_fails(rig_start("memory,ACT_COUNT.ALL"), SF_INVALID, "only imc counters 0-3");
    assert_untouched();
}

static void events_that_need_different_filters_are_refused(void **state)
{
    (void)state;
    rig_machine("skx24");
    rig_add_set("LLC_LOOKUP.DATA_READ,LLC_LOOKUP.WRITE")->events[1].filters[0] = 0x20000;
    assert_fails(rig_start(NULL), SF_INVALID, "0x1e20000 and 0x20000 in filter 0");
    assert_untouched();
}

static void bits_that_a_part_lacks_are_refused(void **state)
{
    (void)state;
    rig_machine("skx24");
    rig_add_set("lookups")->events[0].control |= UINT64_C(1) << 32;
    assert_fails(rig_start(NULL), SF_INVALID, "no bits 0x100000000");

    rig_machine("icx24");
    rig_add_set("lookups")->events[0].filtered[1] = true;
    assert_fails(rig_start(NULL), SF_INVALID, "filter 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(every_set_that_can_fit_does),
        rig_test(an_occupancy_event_gets_counter_zero_wherever_it_is_listed),
        rig_test(two_occupancy_events_are_refused_by_name_before_any_write),
        rig_test(more_events_than_counters_are_refused),
        rig_test(events_that_need_different_filters_are_refused),
        rig_test(bits_that_a_part_lacks_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
