/* Nesting, recursion and misuse, on an injected clock of nanoseconds. */
#include "tests/support/unit.h"

#include <math.h>

#include "probe/recorder.h"
#include "probe/snapshot.h"

static struct sf_profiler *profiler;
static struct sf_recorder *recorder;

static int set_up(void **state)
{
    (void)state;
    profiler = sf_profiler_new((struct sf_timeline){ .step = 100000000 });
    recorder = sf_recorder_open(profiler, 0);
    return !recorder;
}

static int tear_down(void **state)
{
    (void)state;
    if (recorder)
        sf_recorder_close(recorder, 1000000);
    sf_profiler_free(profiler);
    return 0;
}

static void begin(const char *name, sf_ticks now)
{
    sf_recorder_begin(recorder, sf_profiler_intern(profiler, name), now);
}

static void end(const char *name, sf_ticks now)
{
    sf_recorder_end(recorder, sf_profiler_intern(profiler, name), now);
}

/* With a second for a tick, so that the figures are the ticks. */
static struct sf_probe_figures figures(const char *name, sf_ticks now)
{
    struct sf_probe_snapshot snapshot = { .profiler = profiler, .now = now, .seconds_per_tick = 1 };
    uint32_t id = name ? sf_profiler_find(profiler, name) : SF_OUTSIDE;
    struct sf_probe_row row = sf_snapshot_row(&snapshot, id);
    return sf_snapshot_figures(&snapshot, &row, SF_SINCE_START);
}

static const struct sf_probe_counts *counts(const char *name)
{
    return &profiler->probes[sf_profiler_find(profiler, name)]->counts;
}

static void self_time_leaves_out_the_probes_within(void **state)
{
    (void)state;
    begin("outer", 100);
    begin("inner", 110);
    end("inner", 130);
    begin("inner", 140);
    end("inner", 200);
    end("outer", 300);

    struct sf_probe_figures outer = figures("outer", 400), inner = figures("inner", 400);
    assert_true(outer.calls == 1 && outer.total == 200 && outer.self == 120);
    assert_true(inner.calls == 2 && inner.total == 80 && inner.self == 80);
    assert_true(inner.best == 20 && inner.mean == 40 && inner.worst == 60);
    assert_true(outer.share == 0.5 && inner.calls_per_s == 2.0 / 400);
    assert_true(figures(NULL, 400).total == 200);
}

static void recursion_counts_its_time_once(void **state)
{
    (void)state;
    begin("walk", 0);
    begin("visit", 10);
    begin("walk", 20);
    end("walk", 50);
    end("visit", 70);
    end("walk", 100);

    struct sf_probe_figures walk = figures("walk", 100);
    assert_true(walk.calls == 2 && walk.total == 100 && walk.self == 70);
    assert_true(walk.best == 30 && walk.mean == 65 && walk.worst == 100);
}

static void an_end_without_a_begin_changes_nothing_else(void **state)
{
    (void)state;
    begin("work", 0);
    end("typo", 10);
    end("work", 30);
    end("work", 40);

    assert_int_equal(counts("typo")->unmatched_ends, 1);
    assert_int_equal(counts("work")->unmatched_ends, 1);
    assert_true(figures("work", 50).calls == 1 && figures("work", 50).self == 30);
    assert_true(figures("typo", 50).calls == 0 && isnan(figures("typo", 50).mean));
}

static void an_outer_end_drops_the_calls_left_open_within(void **state)
{
    (void)state;
    begin("outer", 0);
    begin("forgotten", 10);
    begin("inner", 20);
    end("inner", 50);
    end("outer", 100);
    begin("forgotten", 100);
    end("forgotten", 107);

    assert_int_equal(counts("forgotten")->missing_ends, 1);
    assert_true(figures("outer", 200).total == 100 && figures("outer", 200).self == 70);
    assert_true(figures("forgotten", 200).calls == 1 && figures("forgotten", 200).total == 7);
}

static void calls_nested_too_deeply_are_counted_and_unwind(void **state)
{
    (void)state;
    const int depth = 16384 + 5;
    for (int i = 0; i < depth; i++)
        begin("deep", i);
    for (int i = 0; i < depth; i++)
        end("deep", 100000 + i);

    assert_int_equal(counts("deep")->too_deep, 5);
    assert_int_equal(counts("deep")->unmatched_ends, 0);
    assert_true(figures("deep", 200000).calls == 16384);
    assert_true(figures("deep", 200000).total == 100000 + depth - 1);
}

static void names_beyond_the_limit_share_one_probe(void **state)
{
    (void)state;
    for (int i = 0; i < 16382 + 3; i++) {
        char name[16];
        snprintf(name, sizeof name, "n%d", i);
        begin(name, 2 * (sf_ticks)i);
        end(name, 2 * (sf_ticks)i + 1);
    }
    assert_int_equal(figures("n16381", 100000).calls, 1);
    assert_int_equal(figures("(too many names)", 100000).calls, 3);
}

static void a_closed_thread_still_counts(void **state)
{
    (void)state;
    begin("work", 10);
    end("work", 30);
    begin("cut short", 40);
    sf_recorder_close(recorder, 60);
    recorder = NULL;

    assert_true(figures("work", 1000).total == 20);
    assert_int_equal(counts("cut short")->missing_ends, 1);
    assert_true(figures(NULL, 1000).total == 20);
}

static void calls_within_a_step_go_on_while_every_lock_is_held(void **state)
{
    (void)state;
    begin("work", 0);
    end("work", 1);
    pthread_mutex_lock(&profiler->lock);
    for (uint32_t id = 0; id < profiler->probe_count; id++)
        pthread_mutex_lock(&profiler->probes[id]->lock);
    begin("work", 2);
    end("work", 99999999);
    for (uint32_t id = 0; id < profiler->probe_count; id++)
        pthread_mutex_unlock(&profiler->probes[id]->lock);
    pthread_mutex_unlock(&profiler->lock);

    assert_int_equal(figures("work", 99999999).calls, 2);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(self_time_leaves_out_the_probes_within),
        TEST(recursion_counts_its_time_once),
        TEST(an_end_without_a_begin_changes_nothing_else),
        TEST(an_outer_end_drops_the_calls_left_open_within),
        TEST(calls_nested_too_deeply_are_counted_and_unwind),
        TEST(names_beyond_the_limit_share_one_probe),
        TEST(a_closed_thread_still_counts),
        TEST(calls_within_a_step_go_on_while_every_lock_is_held),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
