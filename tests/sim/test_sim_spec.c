#include <stdio.h>

#include "tests/sim/bare.h"

static void the_default_is_one_socket_with_a_core_for_each_slice(void **state)
{
    (void)state;
    struct sf_machine *m = test_machine("sim:skx24");
    const struct sf_topology *topology = &m->is.topology;
    assert_true(m->is.simulated);
    assert_string_equal(m->is.processor.identity, "GenuineIntel-6-55-4");
    assert_int_equal(m->is.seed, 1);
    assert_int_equal(topology->socket_count, 1);
    assert_int_equal(topology->cpu_count, 24);
    assert_int_equal(topology->l2_bytes, 1 << 20);
    assert_int_equal(topology->nodes[0].ranges[0].start, 0);
    assert_int_equal(topology->nodes[0].ranges[0].end, UINT64_C(192) << 30);
    sf_machine_close(m);
}

static void sockets_clusters_and_threads_are_numbered_as_linux_does(void **state)
{
    (void)state;
    struct sf_machine *m =
        test_machine("SIM: SKX24 , Sockets = 2,snc=2,SMT=2,cores=0x14,mem=2 TiB,cpuset=0-3+75,");
    const struct sf_topology *topology = &m->is.topology;
    assert_int_equal(topology->cpu_count, 80);
    assert_int_equal(topology->cpus[75].socket, 1);
    assert_int_equal(topology->cpus[75].node, 3);
    assert_int_equal(topology->cpus[75].core, topology->cpus[35].core);
    assert_int_equal(topology->nodes[3].ranges[0].start, UINT64_C(1536) << 30);
    assert_ok(sf_machine_pin(m, 75, &test_err));
    assert_fails(sf_machine_pin(m, 4, &test_err), SF_UNAVAILABLE, "outside this cpuset");
    sf_machine_close(m);
}

static void a_bad_spec_names_its_fault(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "", "hsx, bdx, skx" },
        { "zen16", "'zen16'" },
        { "skx", "1 to 28 slices" },
        { "skx0", "1 to 28 slices" },
        { "skx29", "1 to 28 slices" },
        { "gnr129", "1 to 128 slices" },
        { "skx24,sede=1", "sede" },
        { "skx24,seed", "needs a value" },
        { "skx24,seed=-1", "seed: " },
        { "skx24,seed=1,seed=2", "twice" },
        { "skx24,noise=loud", "hostile" },
        { "skx24,gain=1e9", "from 0 to 16" },
        { "skx24,gain=16.01", "from 0 to 16" },
        { "skx24,mem=1M", "64M" },
        { "skx24,mem=65T", "64T" },
        { "skx24,sockets=0", "at least 1" },
        { "skx26,snc=4", "each cluster" },
        { "skx24,cores=25", "more cores than slices" },
        { "skx24,cpuset=24", "no CPU 24" },
        { "skx24,sf_sets=1000", "power of two" },
        { "hsx8,sf_ways=4", "no snoop filter" },
        { "skx24,tablecount=3", "no such table" },
        { "skx24,read_delay=50", "give a unit" },
        { "skx24,fault=offline:3", "offline:CPU:MS" },
        { "skx24,fault=refuse-write:0", "from 1" },
        { "skx24,hash=/nowhere/BaseSequence_X.tbl", "/nowhere/" },
    };
    for (size_t i = 0; i < SF_COUNT(cases); i++) {
        char spec[80];
        snprintf(spec, sizeof spec, "sim:%s", cases[i][0]);
        struct sf_machine *m;
        assert_fails(sf_machine_open(&(struct sf_machine_options){ .spec = spec }, &m, &test_err),
                     SF_INVALID, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_is_one_socket_with_a_core_for_each_slice),
        cmocka_unit_test(sockets_clusters_and_threads_are_numbered_as_linux_does),
        cmocka_unit_test(a_bad_spec_names_its_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
