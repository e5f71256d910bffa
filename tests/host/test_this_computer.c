/* The host machine, on whatever computer runs the tests. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/command.h"
#include "base/descriptors.h"
#include "tests/support/sysroot.h"

static struct sf_machine *host;
static cpu_set_t original;
static int allowed[CPU_SETSIZE];
static size_t allowed_count;

static int open_host(void **state)
{
    (void)state;
    sched_getaffinity(0, sizeof original, &original);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &original))
            allowed[allowed_count++] = cpu;
    host = test_machine("host");
    return 0;
}

static int close_host(void **state)
{
    (void)state;
    sf_machine_close(host);
    return 0;
}

static void it_fills_in_every_operation(void **state)
{
    (void)state;
    void *operations[sizeof *host->ops / sizeof(void *)];
    memcpy(operations, host->ops, sizeof operations);
    for (size_t i = 0; i < SF_COUNT(operations); i++)
        assert_non_null(operations[i]);
}

static void it_lists_the_cpus_that_the_c_library_counts(void **state)
{
    (void)state;
    const struct sf_topology *topology = &host->is.topology;
    assert_int_equal(topology->cpu_count, sysconf(_SC_NPROCESSORS_ONLN));
    for (size_t i = 0; i < topology->cpu_count; i++)
        assert_int_equal(topology->cpus[i].allowed, !!CPU_ISSET(topology->cpus[i].id, &original));
}

static void seeds_differ_and_survive_a_json_readers_double(void **state)
{
    (void)state;
    for (int i = 0; i < 4; i++) {
        struct sf_machine *other = test_machine("host");
        assert_true(other->is.seed < UINT64_C(1) << 53);
        assert_int_not_equal(other->is.seed, host->is.seed);
        sf_machine_close(other);
    }
}

static void pinning_moves_the_thread_and_can_be_undone(void **state)
{
    (void)state;
    for (size_t i = 0; i < allowed_count; i++) {
        assert_ok(sf_machine_pin(host, allowed[i], &test_err));
        assert_int_equal(sched_getcpu(), allowed[i]);
    }
    assert_fails(sf_machine_pin(host, 60000, &test_err), SF_UNAVAILABLE, "the allowed CPUs are");
    assert_ok(sf_machine_pin(host, -1, &test_err));
    cpu_set_t now;
    sched_getaffinity(0, sizeof now, &now);
    assert_true(CPU_EQUAL(&now, &original));
}

static struct visitor {
    unsigned visits, faults;
    uint64_t due;
} visitors[CPU_SETSIZE];

static struct sf_alarm bell;

static uint64_t visit_five_times(void *context, size_t member)
{
    (void)context;
    struct visitor *self = &visitors[member];
    self->faults += sched_getcpu() != allowed[member] || sf_monotonic_ns() < self->due;
    self->due = sf_monotonic_ns() + 200000;
    return ++self->visits < 5 ? self->due : 0;
}

static enum sf_status run_crew(uint64_t (*visit)(void *, size_t), const int *cpus, size_t count)
{
    memset(visitors, 0, sizeof visitors);
    const struct sf_crew crew = { .cpus = cpus, .count = count, .visit = visit, .alarm = &bell };
    return sf_machine_run_crew(host, &crew, &test_err);
}

static void a_crew_visits_from_its_own_cpus_and_never_early(void **state)
{
    (void)state;
    assert_ok(run_crew(visit_five_times, allowed, allowed_count));
    for (size_t i = 0; i < allowed_count; i++) {
        assert_int_equal(visitors[i].visits, 5);
        assert_int_equal(visitors[i].faults, 0);
    }
}

static void no_member_visits_if_one_cannot_be_bound(void **state)
{
    (void)state;
    assert_fails(run_crew(visit_five_times, (int[]){ allowed[0], 60000 }, 2), SF_UNAVAILABLE,
                 "CPU 60000");
    assert_int_equal(visitors[0].visits + visitors[1].visits, 0);
}

/* Member 0 would sleep for a year, but member 1 rings. */
static uint64_t visit_until_rung(void *context, size_t member)
{
    (void)context;
    if (visitors[member].visits++ == 0)
        return sf_monotonic_ns() + (member == 0 ? 31536000 * SF_NS_PER_S : 2000000);
    sf_alarm_ring(&bell);
    return 0;
}

static void the_alarm_wakes_a_sleeping_member(void **state)
{
    (void)state;
    assert_ok(run_crew(visit_until_rung, (int[]){ allowed[0], allowed[0] }, 2));
    assert_int_equal(visitors[0].visits, 2);
}

static const struct sf_perf_target this_thread = { .pid = 0, .cpu = -1 };
static const struct sf_perf_event software[] = {
    { PERF_TYPE_SOFTWARE, { PERF_COUNT_SW_TASK_CLOCK }, .exclude_kernel = true },
    { PERF_TYPE_SOFTWARE, { PERF_COUNT_SW_PAGE_FAULTS }, .exclude_kernel = true },
};

static void need_perf(void)
{
    if (sf_machine_check(host, SF_NEED_PERF_CPU_WIDE, &test_err) != SF_OK) {
        print_message("skipped: %s\n", test_err.message);
        skip();
    }
}

static void fault_pages(size_t count)
{
    const size_t bytes = count * (size_t)getpagesize();
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, bytes, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < bytes; at += (size_t)getpagesize())
        ((volatile char *)pages)[at] = 1;
    munmap(pages, bytes);
}

static void a_group_counts_only_while_it_is_on(void **state)
{
    (void)state;
    struct sf_perf_group *group;
    struct sf_perf_times times;
    uint64_t values[2];
    need_perf();
    assert_ok(sf_machine_open_perf(host, &this_thread, software, 2, &group, &test_err));
    fault_pages(500);
    assert_ok(sf_machine_enable_perf(host, group, true, &test_err));
    fault_pages(1000);
    assert_ok(sf_machine_enable_perf(host, group, false, &test_err));
    fault_pages(500);
    assert_ok(sf_machine_read_perf(host, group, 2, values, &times, &test_err));
    sf_machine_close_perf(host, group);

    assert_in_range(values[1], 1000, 1300); /* a sanitizer's shadow adds an eighth */
    assert_true(values[0] > 0 && times.enabled_ns > 0);
    assert_int_equal(times.running_ns, times.enabled_ns);
}

static void an_event_that_no_pmu_knows_is_named_with_its_errno(void **state)
{
    (void)state;
    struct sf_perf_group *group;
    const struct sf_perf_event events[] = { software[0], { .type = 54321, .config = { 0xab } } };
    need_perf();
    assert_fails(sf_machine_open_perf(host, &this_thread, events, 2, &group, &test_err),
                 SF_UNAVAILABLE, "(type 54321, config 0xab): No such file or directory");
}

static void a_command_gets_back_the_limit_and_the_cpus_that_we_started_with(void **state)
{
    (void)state;
    struct rlimit before, now;
    int fds[100];
    getrlimit(RLIMIT_NOFILE, &before);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, before.rlim_max });
    for (size_t i = 0; i < SF_COUNT(fds); i++)
        assert_false(sf_descriptors_retry(fds[i] = open("/dev/null", O_RDONLY | O_CLOEXEC)));
    getrlimit(RLIMIT_NOFILE, &now);
    assert_true(now.rlim_cur > 64);
    assert_ok(sf_machine_pin(host, allowed[0], &test_err));

    char script[96];
    snprintf(script, sizeof script, "test $(ulimit -n) = 64 && test $(env -i nproc) = %zu",
             allowed_count);
    struct sf_command command = { .argv = (char *[]){ "sh", "-c", script, NULL } };
    signal(SIGCHLD, SIG_IGN); /* as some launchers leave it */
    assert_ok(sf_command_prepare(&command, &test_err));
    assert_ok(sf_command_start(&command, &test_err));
    assert_int_equal(sf_command_wait(&command), 0);

    assert_ok(sf_machine_pin(host, -1, &test_err));
    for (size_t i = 0; i < SF_COUNT(fds); i++)
        close(fds[i]);
}

static void a_capture_touches_nothing_even_if_it_holds_devices(void **state)
{
    (void)state;
    struct sf_machine *capture;
    struct sf_perf_group *group;
    test_put("vendor_id : GenuineIntel\ncpu family : 6\nmodel : 85\n", "/proc/cpuinfo");
    test_put_at(0, (char[4096]){ 0 }, 4096, "/dev/cpu/0/msr");
    test_put_at(0, (char[4096]){ 0 }, 4096, "/dev/mem");
    assert_ok(
        sf_machine_open(&(struct sf_machine_options){ .sysroot = test_root }, &capture, &test_err));

    const struct sf_register registers[] = { sf_msr(0, 0x10), sf_mmio(0x10, 8),
                                             sf_config((struct sf_pci_address){ 0 }, 0x10) };
    for (size_t i = 0; i < SF_COUNT(registers); i++)
        assert_fails(
            sf_machine_write_registers(capture, &registers[i], 1, &(uint64_t){ 1 }, &test_err),
            SF_UNAVAILABLE, "capture");
    assert_fails(sf_machine_pin(capture, 0, &test_err), SF_UNAVAILABLE, "capture");
    assert_fails(sf_machine_open_perf(capture, &this_thread, software, 1, &group, &test_err),
                 SF_UNAVAILABLE, "capture");
    assert_int_equal(test_peek("/dev/cpu/0/msr", 0x10, 8) | test_peek("/dev/mem", 0x10, 8), 0);
    sf_machine_close(capture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_fills_in_every_operation),
        cmocka_unit_test(it_lists_the_cpus_that_the_c_library_counts),
        cmocka_unit_test(seeds_differ_and_survive_a_json_readers_double),
        cmocka_unit_test(pinning_moves_the_thread_and_can_be_undone),
        cmocka_unit_test(a_crew_visits_from_its_own_cpus_and_never_early),
        cmocka_unit_test(no_member_visits_if_one_cannot_be_bound),
        cmocka_unit_test(the_alarm_wakes_a_sleeping_member),
        cmocka_unit_test(a_group_counts_only_while_it_is_on),
        cmocka_unit_test(an_event_that_no_pmu_knows_is_named_with_its_errno),
        cmocka_unit_test(a_command_gets_back_the_limit_and_the_cpus_that_we_started_with),
        rooted_test(a_capture_touches_nothing_even_if_it_holds_devices),
    };
    return cmocka_run_group_tests(tests, open_host, close_host);
}
