/* This computer's pages, flush loops and kernels. Reserved huge pages: test_huge_pages.py. */
#include "tests/support/unit.h"

#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/random.h"
#include "host/vectors.h"

static struct sf_machine *host;

static struct sf_pages *get(struct sf_page_request request)
{
    struct sf_pages *pages = NULL;
    request.node = -1;
    assert_ok(sf_machine_get_pages(host, &request, &pages, &test_err));
    return pages;
}

static char *slot(const struct sf_pages *pages, size_t index)
{
    return (char *)pages->data + index * pages->page_bytes;
}

static void need_root(void)
{
    if (geteuid() != 0)
        skip();
}

static void swapped_pages_take_their_contents_and_addresses_along(void **state)
{
    (void)state;
    need_root();
    for (int kind = 0; kind < 4; kind++) {
        struct sf_pages *pages = get((struct sf_page_request){
            .size = kind & 1 ? SF_PAGE_THP : SF_PAGE_4K, .count = 4, .inheritable = kind & 2 });
        uint64_t before[4];
        for (size_t i = 0; i < 4; i++) {
            before[i] = test_physical_address(slot(pages, i));
            *slot(pages, i) = (char)i;
        }
        assert_ok(sf_machine_swap_pages(host, pages, 0, 3, &test_err));
        assert_ok(sf_machine_swap_pages(host, pages, 1, 0, &test_err));
        sf_machine_release_pages(host, pages, 3);

        static const size_t order[] = { 1, 3, 2 };
        for (size_t i = 0; i < 3; i++) {
            assert_int_equal(*slot(pages, i), order[i]);
            assert_int_equal(pages->physical[i], before[order[i]]);
            assert_int_equal(test_physical_address(slot(pages, i + 1) - 1),
                             before[order[i]] + pages->page_bytes - 1);
        }
        assert_ok(sf_machine_check_pages(host, pages, 0, 3, &test_err));
        sf_machine_release_pages(host, pages, 0);
    }
}

static void pages_that_were_not_kept_go_back_to_the_kernel(void **state)
{
    (void)state;
    struct sf_pages *pages =
        get((struct sf_page_request){ .size = SF_PAGE_4K, .count = 64, .inheritable = true });
    assert_ok(sf_machine_swap_pages(host, pages, 0, 63, &test_err));
    sf_machine_release_pages(host, pages, 1);
    assert_int_equal(lseek(pages->fd, 0, SEEK_DATA), 63 * 4096);
    sf_machine_release_pages(host, pages, 0);
}

static void a_page_that_was_replaced_or_split_is_noticed(void **state)
{
    (void)state;
    need_root();
    struct sf_pages *small = get((struct sf_page_request){ .size = SF_PAGE_4K, .count = 2 });
    assert_ptr_equal(mremap(slot(small, 1), 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, small->data),
                     small->data);
    assert_fails(sf_machine_check_pages(host, small, 0, 1, &test_err), SF_DISTURBED, "moved");
    sf_machine_release_pages(host, small, 0);

    struct sf_pages *huge = get((struct sf_page_request){ .size = SF_PAGE_THP, .count = 1 });
    assert_int_equal(madvise(slot(huge, 0) + 40960, 4096, MADV_DONTNEED), 0);
    assert_fails(sf_machine_check_pages(host, huge, 0, 1, &test_err), SF_DISTURBED, "split");
    sf_machine_release_pages(host, huge, 0);
}

static void memory_that_is_not_resident_has_no_address(void **state)
{
    (void)state;
    void *untouched = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint64_t address;
    assert_fails(sf_machine_physical_addresses(host, untouched, 1, &address, &test_err), SF_INVALID,
                 "not resident");
    munmap(untouched, 4096);
}

static void absurd_counts_are_refused_before_any_memory_is_touched(void **state)
{
    (void)state;
    struct sf_pages *pages;
    struct sf_page_request request = { .size = SF_PAGE_4K, .count = SIZE_MAX, .node = -1 };
    assert_fails(sf_machine_get_pages(host, &request, &pages, &test_err), SF_INVALID, "ask for");
    request.count = (size_t)1 << 33;
    assert_fails(sf_machine_get_pages(host, &request, &pages, &test_err), SF_UNAVAILABLE,
                 "8589934592 pages (32 TiB) needed");
}

static void a_node_that_does_not_exist_is_refused(void **state)
{
    (void)state;
    struct sf_pages *pages;
    struct sf_page_request request = { .size = SF_PAGE_4K, .count = 1, .node = 63 };
    assert_fails(sf_machine_get_pages(host, &request, &pages, &test_err), SF_UNAVAILABLE,
                 "node 63");
}

static void set_cap_sys_admin(bool on)
{
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct sets[2];
    assert_int_equal(syscall(SYS_capget, &header, sets), 0);
    sets[0].effective = sets[0].permitted & ~(on ? 0 : 1U << CAP_SYS_ADMIN);
    assert_int_equal(syscall(SYS_capset, &header, sets), 0);
}

static void hidden_addresses_are_refused_or_absent_but_never_zero(void **state)
{
    (void)state;
    struct sf_page_request request = { .size = SF_PAGE_THP, .count = 1, .node = -1 };
    set_cap_sys_admin(false);
    struct sf_pages *pages = get(request), *refused;
    request.need_physical = true;
    enum sf_status status = sf_machine_get_pages(host, &request, &refused, &test_err);
    set_cap_sys_admin(true);

    assert_fails(status, SF_DENIED, "CAP_SYS_ADMIN");
    assert_null(pages->physical);
    sf_machine_release_pages(host, pages, 0);
}

/* A store through a read-only mapping would crash; a load makes its page resident. */
static void the_flush_loops_only_read_and_only_the_lines_named(void **state)
{
    (void)state;
    struct sf_pages *pages = get((struct sf_page_request){ .size = SF_PAGE_4K, .count = 4 });
    for (enum sf_touch_mode mode = SF_TOUCH_INTERLEAVED; mode <= SF_TOUCH_LOAD; mode++) {
        assert_int_equal(madvise(pages->data, 4 * 4096, MADV_DONTNEED), 0);
        assert_int_equal(mprotect(pages->data, 4 * 4096, PROT_READ), 0);
        const struct sf_touch lines[] = { { 3 * 4096, 5 }, { 64, 1 }, { 4096, 0 } };
        sf_machine_touch(host, pages, mode, lines, 3);
        unsigned char resident[4];
        assert_int_equal(mincore(pages->data, 4 * 4096, resident), 0);
        assert_memory_equal(resident, "\1\0\0\1", 4);
    }
    sf_machine_release_pages(host, pages, 0);
}

static void every_width_of_vector_agrees_with_a_plain_loop(void **state)
{
    (void)state;
    enum { MOST = 8 * 40 };
    static _Alignas(64) double data[MOST + 1];
    struct sf_random random = { 1 };
    const struct sf_vector_loops *loops;
    const char *narrowest = "";
    for (size_t width = 0; (loops = sf_vector_loops(width)); width++) {
        narrowest = loops->instructions;
        for (size_t count = 0; count <= MOST; count += 8) {
            double sum = 0;
            for (size_t i = 0; i < count; i++)
                sum += data[i] = (double)sf_random_below(&random, 1 << 30);
            data[count] = -1;
            assert_true(loops->sum(data, count) == sum);
            loops->increment(data, count);
            assert_true(loops->sum(data, count) == sum + (double)count && data[count] == -1);
        }
    }
    assert_string_equal(narrowest, "SSE2");
}

struct team {
    struct sf_kernel_run run;
    int cpus[2], seen[2];
    struct sf_thread_time times[2];
};

static void make_team(struct team *team, enum sf_kernel kernel)
{
    *team = (struct team){
        .run = { .kernel = kernel,
                 .offset = 192,
                 .bytes_per_thread = 64 * 77,
                 .passes = 40,
                 .pages = get((struct sf_page_request){ .size = SF_PAGE_4K, .count = 3 }),
                 .cpus = team->cpus,
                 .times = team->times,
                 .context = team },
    };
    const struct sf_topology *topology = &host->is.topology;
    for (size_t i = topology->cpu_count; i-- > 0 && team->run.threads < 2;)
        if (topology->cpus[i].allowed)
            team->cpus[team->run.threads++] = topology->cpus[i].id;
}

static void free_team(struct team *team)
{
    sf_machine_release_pages(host, (struct sf_pages *)team->run.pages, 0);
}

static void note_cpu(void *context, size_t thread, bool finished)
{
    (void)finished;
    ((struct team *)context)->seen[thread] = sched_getcpu();
}

static void each_kernel_runs_on_its_cpus_and_within_its_memory(void **state)
{
    (void)state;
    for (enum sf_kernel kernel = SF_KERNEL_SUM; kernel <= SF_KERNEL_WRITE; kernel++) {
        struct team team;
        cpu_set_t before, after;
        make_team(&team, kernel);
        team.run.around_thread = note_cpu;
        sched_getaffinity(0, sizeof before, &before);
        assert_ok(sf_machine_run_kernel(host, &team.run, &test_err));
        sched_getaffinity(0, sizeof after, &after);

        assert_true(CPU_EQUAL(&before, &after));
        assert_memory_equal(team.seen, team.cpus, sizeof team.cpus);
        assert_true(team.times[0].stop_ns > team.times[0].start_ns);
        const double *data = team.run.pages->data;
        size_t end = 24 + team.run.threads * 8 * 77;
        assert_true(data[23] == 0 && data[24] > 0 && data[end - 1] > 0 && data[end] == 0);
        free_team(&team);
    }
}

static void spoil_one_value(void *context, bool finished)
{
    if (!finished)
        ((double *)((struct team *)context)->run.pages->data)[100] += 1;
}

static void a_wrong_result_fails_each_kernel(void **state)
{
    (void)state;
    for (enum sf_kernel kernel = SF_KERNEL_SUM; kernel <= SF_KERNEL_WRITE; kernel++) {
        struct team team;
        make_team(&team, kernel);
        team.run.around_all = spoil_one_value;
        assert_fails(sf_machine_run_kernel(host, &team.run, &test_err), SF_MISMATCH, "wrong");
        free_team(&team);
    }
}

static void leave_for_the_other_cpu(void *context, bool finished)
{
    if (finished)
        sf_machine_pin(host, ((struct team *)context)->cpus[1], NULL);
}

static void a_thread_that_was_moved_fails_the_run(void **state)
{
    (void)state;
    struct team team;
    make_team(&team, SF_KERNEL_SUM);
    if (team.run.threads < 2)
        skip();
    team.run.around_all = leave_for_the_other_cpu;
    assert_fails(sf_machine_run_kernel(host, &team.run, &test_err), SF_DISTURBED, "moved off");
    free_team(&team);
}

static void time_lost_to_another_process_is_told_apart(void **state)
{
    (void)state;
    struct team team;
    make_team(&team, SF_KERNEL_SUM);
    team.run.threads = 1;
    team.run.passes = 1000000;
    assert_ok(sf_machine_pin(host, team.cpus[0], &test_err));
    pid_t rival = fork();
    assert_true(rival >= 0);
    if (rival == 0)
        for (alarm(60);;)
            continue;
    enum sf_status status = sf_machine_run_kernel(host, &team.run, &test_err);
    kill(rival, SIGKILL);
    waitpid(rival, NULL, 0);
    assert_ok(status);
    assert_ok(sf_machine_pin(host, -1, &test_err));
    assert_in_range(team.times[0].preempted_ns, 1, team.times[0].stop_ns - team.times[0].start_ns);
    free_team(&team);
}

static void a_kernel_that_does_not_fit_its_pages_is_refused(void **state)
{
    (void)state;
    struct team team;
    make_team(&team, SF_KERNEL_WRITE);
    team.run.bytes_per_thread = 3 * 4096;
    assert_fails(sf_machine_run_kernel(host, &team.run, &test_err), SF_INVALID, "do not fit");
    free_team(&team);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(swapped_pages_take_their_contents_and_addresses_along),
        cmocka_unit_test(pages_that_were_not_kept_go_back_to_the_kernel),
        cmocka_unit_test(a_page_that_was_replaced_or_split_is_noticed),
        cmocka_unit_test(memory_that_is_not_resident_has_no_address),
        cmocka_unit_test(absurd_counts_are_refused_before_any_memory_is_touched),
        cmocka_unit_test(a_node_that_does_not_exist_is_refused),
        cmocka_unit_test(hidden_addresses_are_refused_or_absent_but_never_zero),
        cmocka_unit_test(the_flush_loops_only_read_and_only_the_lines_named),
        cmocka_unit_test(every_width_of_vector_agrees_with_a_plain_loop),
        cmocka_unit_test(each_kernel_runs_on_its_cpus_and_within_its_memory),
        cmocka_unit_test(a_wrong_result_fails_each_kernel),
        cmocka_unit_test(a_thread_that_was_moved_fails_the_run),
        cmocka_unit_test(time_lost_to_another_process_is_told_apart),
        cmocka_unit_test(a_kernel_that_does_not_fit_its_pages_is_refused),
    };
    host = test_machine("host");
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    sf_machine_close(host);
    return failures;
}
