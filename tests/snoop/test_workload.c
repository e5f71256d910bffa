#include <stdlib.h>

#include "base/parse.h"
#include "snoop/workload.h"
#include "tests/support/unit.h"

/* Two sockets of four cores, numbered as Linux does: CPU n and n + 8 share a core. */
static struct sf_cpu cpus[16];
static struct sf_node nodes[] = { { .id = 0, .socket = 0, .bytes = 1 << 30 },
                                  { .id = 1, .socket = 1, .bytes = 1 << 30 } };
static int sockets[] = { 0, 1 };
static struct sf_machine machine = { .is.topology = { .cpus = cpus,
                                                      .cpu_count = 16,
                                                      .sockets = sockets,
                                                      .socket_count = 2,
                                                      .nodes = nodes,
                                                      .node_count = 2,
                                                      .l2_bytes = 1 << 20 } };
static struct sf_workload workload;

static void allow(unsigned mask)
{
    for (int id = 0; id < 16; id++)
        cpus[id] = (struct sf_cpu){ id, id % 8 / 4, id % 8, id % 8 / 4, mask >> id & 1 };
}

static int start_afresh(void **state)
{
    (void)state;
    allow(0xffff);
    return unsetenv("OMP_NUM_THREADS") | unsetenv("OMP_PLACES") | unsetenv("OMP_PROC_BIND");
}

static enum sf_status complete(struct sf_workload given, int socket)
{
    sf_workload_free(&workload);
    workload = given;
    workload.socket = socket;
    workload.node = -1;
    return sf_workload_complete(&workload, &machine, &test_err);
}

static const char *placed(size_t threads, const char *places, const char *bind)
{
    static char text[64];
    assert_ok(
        complete((struct sf_workload){ .threads = threads, .places = places, .bind = bind }, -1));
    return sf_format_cpu_list(text, sizeof text, workload.cpus, workload.threads);
}

static void the_default_is_one_thread_a_core_on_95_percent_of_its_l2(void **state)
{
    (void)state;
    assert_string_equal(placed(0, NULL, NULL), "0-3");
    assert_int_equal(workload.bytes_per_thread, 15564 * 64);
    assert_int_equal(workload.passes, 1000);
    assert_int_equal(workload.node, 0);
}

static void hyperthreads_share_their_l2(void **state)
{
    (void)state;
    assert_string_equal(placed(0, "threads(4)", NULL), "0,8,1,9");
    assert_int_equal(workload.bytes_per_thread, 7782 * 64);
}

static void places_and_bindings_mean_what_openmp_says(void **state)
{
    (void)state;
    assert_string_equal(placed(2, "cores", "close"), "0-1");
    assert_string_equal(placed(2, " CORES ", "Spread,close"), "0,2");
    assert_string_equal(placed(0, "{4}:2:2", NULL), "4,6");
    assert_string_equal(placed(0, "{3}:4:-1,!{1}", NULL), "3,2,0");
    assert_string_equal(placed(0, "{0:4,!2}", NULL), "0-1,3");
    assert_string_equal(placed(2, "cores", "primary"), "0,8");
}

static void a_flag_overrides_its_variable(void **state)
{
    (void)state;
    setenv("OMP_NUM_THREADS", "2,4", 1);
    setenv("OMP_PLACES", "{4},{5},{6},{7}", 1);
    setenv("OMP_PROC_BIND", "spread", 1);
    assert_string_equal(placed(0, NULL, NULL), "4,6");
    assert_string_equal(placed(3, "cores", "close"), "0-2");
}

static void a_cpuset_without_the_first_socket_moves_the_work_to_another(void **state)
{
    (void)state;
    allow(0x6020);
    assert_string_equal(placed(0, NULL, NULL), "5,14");
    assert_int_equal(workload.socket, 1);
    assert_int_equal(workload.node, 1);
}

static void an_unreachable_socket_lists_the_allowed_cpus(void **state)
{
    (void)state;
    allow(0x00f0);
    assert_fails(complete((struct sf_workload){ 0 }, 0), SF_UNAVAILABLE, "4-7");
}

static void bad_settings_are_named(void **state)
{
    (void)state;
    static const char *const places[] = { "{0", "corez", "cores(0)", "{0}:65535:0", "{1}:3:-1" };
    for (size_t i = 0; i < SF_COUNT(places); i++)
        assert_fails(complete((struct sf_workload){ .places = places[i] }, -1), SF_INVALID,
                     places[i]);
    assert_fails(complete((struct sf_workload){ .threads = 9 }, -1), SF_INVALID, "9 threads");
    setenv("OMP_NUM_THREADS", "many", 1);
    assert_fails(complete((struct sf_workload){ 0 }, -1), SF_INVALID, "OMP_NUM_THREADS");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_default_is_one_thread_a_core_on_95_percent_of_its_l2,
                               start_afresh),
        cmocka_unit_test_setup(hyperthreads_share_their_l2, start_afresh),
        cmocka_unit_test_setup(places_and_bindings_mean_what_openmp_says, start_afresh),
        cmocka_unit_test_setup(a_flag_overrides_its_variable, start_afresh),
        cmocka_unit_test_setup(a_cpuset_without_the_first_socket_moves_the_work_to_another,
                               start_afresh),
        cmocka_unit_test_setup(an_unreachable_socket_lists_the_allowed_cpus, start_afresh),
        cmocka_unit_test_setup(bad_settings_are_named, start_afresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
