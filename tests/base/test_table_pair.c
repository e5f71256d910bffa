#include <stdlib.h>
#include <string.h>

#include "base/table_pair.h"
#include "tests/support/unit.h"

static enum sf_status parse(const char *base, const char *masks, struct sf_table_pair *pair)
{
    char *base_copy = strdup(base), *masks_copy = strdup(masks);
    enum sf_status status =
        sf_table_pair_parse(base_copy, "base", masks_copy, "masks", pair, &test_err);
    free(base_copy);
    free(masks_copy);
    return status;
}

static void a_pair_saved_on_windows_reads_as_a_clean_one(void **state)
{
    (void)state;
    struct sf_table_pair pair;
    assert_ok(parse("\xef\xbb\xbf"
                    "2 \r\n0\r\n\r\n1\r\n2",
                    "8 20\r\n0X1A0100\t  40200 0 0\r\n\r\n", &pair));
    assert_memory_equal(pair.base, "\2\0\1\2", 4);
    assert_int_equal(pair.index_bits, 2);
    assert_int_equal(pair.slices, 3);
    assert_int_equal(pair.highest_bit, 20);
    assert_int_equal(pair.masks[0], 0x1a0100);
    assert_int_equal(pair.masks[1], 0x40200);
    sf_table_pair_free(&pair);
}

static void a_damaged_pair_is_refused_with_its_place(void **state)
{
    (void)state;
    struct sf_table_pair pair;
    assert_fails(parse("0\n1\n2\n", "8 20\n100 200\n", &pair), SF_INVALID, "cut short");
    assert_fails(parse("0\nx\n", "8 20\n100\n", &pair), SF_INVALID, "base:2");
    assert_fails(parse("0\n128\n", "8 20\n100\n", &pair), SF_INVALID, "0 to 127");
    assert_fails(parse("0\n1\n2\n3\n", "8 20\n100\n", &pair), SF_INVALID, "needs 2");
    assert_fails(parse("0\n1\n", "8 20\n100 200\n", &pair), SF_INVALID, "4 entries");
    assert_fails(parse("0\n1\n", "8 20\n200100\n", &pair), SF_INVALID, "outside 6 to 20");
    assert_fails(parse("0\n1\n", "", &pair), SF_INVALID, "address bit");
}

static void either_file_names_a_published_pair(void **state)
{
    (void)state;
    struct sf_table_pair pair;
    assert_ok(
        sf_table_pair_read(test_data("hashes/PermSelectMasks_SPR_60-slice.tbl"), &pair, &test_err));
    assert_int_equal(pair.slices, 60);
    assert_int_equal(pair.index_bits, 14);
    sf_table_pair_free(&pair);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pair_saved_on_windows_reads_as_a_clean_one),
        cmocka_unit_test(a_damaged_pair_is_refused_with_its_place),
        cmocka_unit_test(either_file_names_a_published_pair),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
