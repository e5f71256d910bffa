#include "tools/sfstat/schedule.h"

#include "base/random.h"
#include "tests/support/unit.h"

#define MS UINT64_C(1000000)

static void lateness_never_moves_a_later_deadline(void **state)
{
    (void)state;
    const struct schedule schedule = { MS, .poll_ns = 1000 * MS, .turns = 10000, .sets = 1 };
    struct sf_random random = { 1 };
    struct step step = schedule_start(&schedule, 777);
    while (!step.last)
        step = schedule_next(&schedule, &step, step.due_ns + sf_random_below(&random, 20 * MS));
    assert_int_equal(step.due_ns, 777 + 10000 * MS);
    assert_int_equal(step.skipped, 0);
}

static void a_long_stall_skips_deadlines_and_keeps_to_their_grid(void **state)
{
    (void)state;
    const struct schedule schedule = { 10 * MS, .poll_ns = 9000 * MS, .sets = 1 };
    struct step step = schedule_start(&schedule, 0);
    step = schedule_next(&schedule, &step, 0);
    step = schedule_next(&schedule, &step, 5003 * MS);
    assert_int_equal(step.due_ns, 5010 * MS);
    assert_int_equal(step.skipped, 499);
}

static void sets_take_turns_and_rest_until_the_next_period(void **state)
{
    (void)state;
    const struct schedule schedule = { 10, .period_ns = 50, .poll_ns = 6, .turns = 4, .sets = 2 };
    static const struct {
        uint64_t due;
        bool reads, ticks, opens;
    } expected[] = {
        { 6, true, false, false }, { 10, true, true, true },   { 16, true, false, false },
        { 20, true, true, false }, { 50, false, false, true }, { 56, true, false, false },
        { 60, true, true, true },  { 66, true, false, false }, { 70, true, true, false },
    };
    struct step step = schedule_start(&schedule, 0);
    for (size_t i = 0; i < SF_COUNT(expected); i++) {
        step = schedule_next(&schedule, &step, step.due_ns);
        assert_int_equal(step.due_ns, expected[i].due);
        assert_int_equal(step.reads, expected[i].reads);
        assert_int_equal(step.ticks, expected[i].ticks);
        assert_int_equal(step.opens, expected[i].opens);
        assert_int_equal(step.last, i + 1 == SF_COUNT(expected));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lateness_never_moves_a_later_deadline),
        cmocka_unit_test(a_long_stall_skips_deadlines_and_keeps_to_their_grid),
        cmocka_unit_test(sets_take_turns_and_rest_until_the_next_period),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
