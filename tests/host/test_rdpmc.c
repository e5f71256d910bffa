/* The protocol of perf_event's mapped page, with this file as the kernel and the processor. */
#include "host/rdpmc.h"
#include "tests/support/unit.h"

static struct perf_event_mmap_page page;
static unsigned preemptions;

/* Fixed counter 1, 48 bits wide, reads 100 below zero. */
static uint64_t counter(uint32_t index)
{
    assert_int_equal(index, (1 << 30) + 1);
    if (preemptions == 0)
        return (UINT64_C(1) << 48) - 100;
    preemptions--;
    page.lock += 2;
    return 12345; /* some other task's count */
}

static uint64_t tsc(void)
{
    return UINT64_C(1) << 52; /* times the multiplier, this overflows 64 bits */
}

static const struct sf_rdpmc_hardware hardware = { counter, tsc };

static int schedule_event(void **state)
{
    (void)state;
    page = (struct perf_event_mmap_page){ .index = (1 << 30) + 2, .offset = 5100, .pmc_width = 48 };
    page.cap_user_rdpmc = page.cap_user_time = 1;
    return 0;
}

static void the_count_is_the_offset_plus_the_signed_counter(void **state)
{
    (void)state;
    uint64_t value = 0;
    assert_true(sf_rdpmc_read(&page, hardware, &value, NULL));
    assert_int_equal(value, 5000);
}

static void a_read_that_the_kernel_interrupts_is_repeated(void **state)
{
    (void)state;
    uint64_t value = 0;
    preemptions = 2;
    assert_true(sf_rdpmc_read(&page, hardware, &value, NULL));
    assert_int_equal(value, 5000);
}

static void times_go_on_from_the_kernels_last_update(void **state)
{
    (void)state;
    struct sf_perf_times times = { 0 };
    page.time_enabled = 900;
    page.time_running = 400;
    page.time_mult = 1 << 30; /* half a nanosecond a tick */
    page.time_shift = 31;
    page.time_offset = 70 - (UINT64_C(1) << 51);
    assert_true(sf_rdpmc_read(&page, hardware, &(uint64_t){ 0 }, &times));
    assert_int_equal(times.enabled_ns, 970);
    assert_int_equal(times.running_ns, 470);
}

static void it_declines_whatever_the_kernel_has_not_offered(void **state)
{
    uint64_t value;
    page.cap_user_time = 0;
    assert_false(sf_rdpmc_read(&page, hardware, &value, &(struct sf_perf_times){ 0 }));
    page.cap_user_rdpmc = 0;
    assert_false(sf_rdpmc_read(&page, hardware, &value, NULL));
    schedule_event(state);
    page.index = 0;
    assert_false(sf_rdpmc_read(&page, hardware, &value, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_count_is_the_offset_plus_the_signed_counter, schedule_event),
        cmocka_unit_test_setup(a_read_that_the_kernel_interrupts_is_repeated, schedule_event),
        cmocka_unit_test_setup(times_go_on_from_the_kernels_last_update, schedule_event),
        cmocka_unit_test_setup(it_declines_whatever_the_kernel_has_not_offered, schedule_event),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
