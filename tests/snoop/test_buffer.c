/* sfkit.h's picked buffers, on this computer. */
#include "tests/support/unit.h"

#include <string.h>

#include "sfkit.h"

static void a_buffer_is_zeroed_and_whole_for_each_kind_of_page(void **state)
{
    (void)state;
    static const struct {
        size_t bytes;
        struct sf_buffer_options options;
    } cases[] = {
        { 1, { .page_size = SF_PAGE_4K } },
        { 900001, { .page_size = SF_PAGE_4K } },
        { (5 << 20) + 1, { .page_size = SF_PAGE_THP, .pool_factor = 2 } },
    };
    for (size_t i = 0; i < SF_COUNT(cases); i++) {
        struct sf_buffer *buffer;
        struct sf_buffer_report report;
        assert_ok(sf_buffer_pick(cases[i].bytes, &cases[i].options, &buffer, &report, &test_err));
        char *data = sf_buffer_data(buffer);
        assert_true(data[0] == 0 && memcmp(data, data + 1, cases[i].bytes - 1) == 0);
        memset(data, 1, cases[i].bytes);
        assert_true(report.gb_per_s_before > 0 && report.gb_per_s_after > 0 && report.seconds > 0);
        sf_buffer_free(buffer);
    }
}

static void options_report_and_error_may_all_be_left_out(void **state)
{
    (void)state;
    struct sf_buffer *buffer;
    assert_int_equal(sf_buffer_pick(100000, NULL, &buffer, NULL, NULL), SF_OK);
    assert_int_equal((uintptr_t)sf_buffer_data(buffer) % (2 << 20), 0);
    sf_buffer_free(buffer);
    sf_buffer_free(NULL);
}

static void expect_refusal(size_t bytes, struct sf_buffer_options options, enum sf_status status,
                           const char *words)
{
    struct sf_buffer *buffer = NULL;
    assert_fails(sf_buffer_pick(bytes, &options, &buffer, NULL, &test_err), status, words);
    assert_null(buffer);
}

static void absurd_buffers_are_refused_with_the_cause(void **state)
{
    (void)state;
    typedef struct sf_buffer_options options;
    expect_refusal(0, (options){ 0 }, SF_INVALID, "one byte");
    expect_refusal(SIZE_MAX, (options){ 0 }, SF_INVALID, "pages");
    expect_refusal(1 << 30, (options){ .page_size = SF_PAGE_4K }, SF_INVALID, "192 MiB");
    expect_refusal((size_t)1 << 45, (options){ .page_size = SF_PAGE_THP }, SF_UNAVAILABLE,
                   "needed");
    expect_refusal(1, (options){ .pool_factor = 1000 }, SF_INVALID, "pool factor");
    expect_refusal(1, (options){ .threads = 1 << 30 }, SF_INVALID, "threads");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_is_zeroed_and_whole_for_each_kind_of_page),
        cmocka_unit_test(options_report_and_error_may_all_be_left_out),
        cmocka_unit_test(absurd_buffers_are_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
