/* Which pages sfmap takes, on a simulated Xeon that has no hugetlb page free. */
#include "tests/support/unit.h"

#include "mapping/pool.h"

static const struct sf_machine_ops *simulator;
static struct sf_machine_ops ops;
static bool has_transparent;

static enum sf_status get_pages(void *self, const struct sf_page_request *request,
                                struct sf_pages **out, struct sf_error *err)
{
    if (request->size == SF_PAGE_THP && has_transparent)
        return simulator->get_pages(self, request, out, err);
    return sf_fail(err, SF_UNAVAILABLE, "no %s pages", sf_page_size_name(request->size));
}

static int set_up(void **state)
{
    struct sf_machine *machine = *state = test_machine("sim:skx24");
    simulator = machine->ops;
    ops = *simulator;
    ops.get_pages = get_pages;
    machine->ops = &ops;
    return 0;
}

static int tear_down(void **state)
{
    sf_machine_close(*state);
    return 0;
}

static void transparent_pages_stand_in_unless_a_size_was_named(void **state)
{
    struct sf_pool pool = { .machine = *state, .size = SF_PAGE_2M };
    has_transparent = true;
    assert_fails(sf_pool_grow(&pool, 3, 3, &test_err), SF_UNAVAILABLE, "no 2M pages");

    pool.or_transparent = true;
    assert_ok(sf_pool_grow(&pool, 3, 3, &test_err));
    assert_ok(sf_pool_grow(&pool, 2, 2, &test_err));
    assert_int_equal(pool.count, 5);
    assert_int_equal(pool.rows[0]->size, SF_PAGE_THP);
    assert_int_equal(sf_pool_address(&pool, 4), pool.rows[1]->physical[1]);
    sf_pool_release(&pool);
}

static void with_neither_kind_the_error_is_that_of_hugetlb(void **state)
{
    struct sf_pool pool = { .machine = *state, .size = SF_PAGE_2M, .or_transparent = true };
    has_transparent = false;
    assert_fails(sf_pool_grow(&pool, 3, 1, &test_err), SF_UNAVAILABLE, "no 2M pages");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transparent_pages_stand_in_unless_a_size_was_named),
        cmocka_unit_test(with_neither_kind_the_error_is_that_of_hugetlb),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
