/* Socket-wide events in regions, on a simulated Xeon that counts exactly. */
#include "tests/support/unit.h"

#include "probe/counting.h"
#include "sim/sim.h"

static void a_region_counts_every_slice_of_its_socket_and_only_its_own_time(void **state)
{
    (void)state;
    /* As in a program, it lasts as long as the process. */
    static struct sf_counting *volatile counting;
    counting = sf_counting_open("lookups", "sim:skx24,noise=none");
    assert_int_equal(counting->problems.count, 0);
    assert_int_equal(sf_counting_scope(counting, 0), SF_SCOPE_SOCKET);
    struct sf_thread_counting *thread = sf_thread_counting_open(counting);
    struct sf_probe_counts outer = { 0 }, inner = { 0 };

    sf_sim_add_lookups(counting->machine, 0, 1, 1);
    sf_thread_counting_begin(thread, 1);
    sf_sim_add_lookups(counting->machine, 0, 0, 20);
    sf_thread_counting_begin(thread, 2);
    sf_sim_add_lookups(counting->machine, 0, 5, 300);
    sf_sim_add_lookups(counting->machine, 0, 23, 4000);
    sf_thread_counting_end(thread, 2, &inner);
    sf_thread_counting_end(thread, 1, &outer);

    assert_int_equal(inner.events[0], 4300);
    assert_int_equal(outer.events[0], 4320);
    assert_int_equal(outer.counted[SF_SCOPE_SOCKET], 1);
    sf_thread_counting_close(thread);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_region_counts_every_slice_of_its_socket_and_only_its_own_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
