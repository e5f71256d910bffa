#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "report/text.h"
#include "tests/support/unit.h"

static void assert_writes(void (*write_text)(struct sf_text *, const char *), const char *string,
                          const char *expected)
{
    struct sf_text text = { 0 };
    write_text(&text, string);
    sf_text_add(&text, "", 1);
    assert_string_equal(text.data, expected);
    sf_text_free(&text);
}

static void a_csv_field_is_never_a_formula(void **state)
{
    (void)state;
    assert_writes(sf_text_csv, "plain", "plain");
    assert_writes(sf_text_csv, "a,\"b\"\n", "\"a,\"\"b\"\"\n\"");
    assert_writes(sf_text_csv, "=1+1", "\"'=1+1\"");
    assert_writes(sf_text_csv, "@SUM(A1)", "\"'@SUM(A1)\"");
}

static void text_cannot_steer_a_terminal(void **state)
{
    (void)state;
    assert_writes(sf_text_visible, "a\033[2Jb", "a\\x1b[2Jb");
    assert_writes(sf_text_visible, "\xc2\x9b\xff", "\\xc2\\x9b\\xff");
    assert_writes(sf_text_visible, "\xc2\xb5s", "\xc2\xb5s");
}

static void a_full_disk_leaves_only_whole_rows(void **state)
{
    (void)state;
    int fd = memfd_create("rows", 0);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 30, before.rlim_max });

    struct sf_text text = { 0 };
    enum sf_status statuses[2];
    for (size_t row = 0; row < 2; row++) {
        sf_text_number(&text, UINT64_MAX, 0);
        sf_text_put(&text, "\n");
        statuses[row] = sf_text_flush(&text, fd, "rows", &test_err);
    }
    setrlimit(RLIMIT_FSIZE, &before);
    assert_ok(statuses[0]);
    assert_fails(statuses[1], SF_IO, "cannot write rows");

    char found[64] = "";
    assert_int_equal(pread(fd, found, sizeof found - 1, 0), 21);
    assert_string_equal(found, "18446744073709551615\n");
    sf_text_free(&text);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_csv_field_is_never_a_formula),
        cmocka_unit_test(text_cannot_steer_a_terminal),
        cmocka_unit_test(a_full_disk_leaves_only_whole_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
