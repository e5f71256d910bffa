#include <stdio.h>

#include "base/random.h"
#include "base/table_pair.h"
#include "tests/sim/bare.h"

static const char *table_path(const char *name)
{
    char file[80];
    snprintf(file, sizeof file, "hashes/BaseSequence_%s-slice.tbl", name);
    return test_data(file);
}

/* The published formula, as written. */
static unsigned published_slice(const struct sf_table_pair *pair, uint64_t address)
{
    uint64_t index = (address >> 6) % BIT(pair->index_bits);
    for (unsigned k = 0; k < SF_TABLE_MAX_MASKS; k++)
        index ^= (uint64_t)__builtin_parityll(address & pair->masks[k]) << k;
    return pair->base[index];
}

static void assert_hash_is(struct sf_machine *m, const char *name)
{
    struct sf_table_pair pair;
    struct sf_random random = { 1 };
    assert_ok(sf_table_pair_read(table_path(name), &pair, &test_err));
    for (int i = 0; i < 200000; i++) {
        const uint64_t address = sf_random_below(&random, BIT(38));
        assert_int_equal(sf_sim_slice_of(m, address), published_slice(&pair, address));
    }
    sf_table_pair_free(&pair);
    sf_machine_close(m);
}

static void the_built_in_hashes_equal_the_published_tables(void **state)
{
    (void)state;
    table_path("SKX_16");
    assert_hash_is(test_machine("sim:skx16,mem=256G"), "SKX_16");
    assert_hash_is(test_machine("sim:skx24,mem=256G"), "SKX_24");
    assert_hash_is(test_machine("sim:skx28,mem=256G"), "SKX_28");
}

static void every_published_table_can_be_the_hash(void **state)
{
    (void)state;
    static const char *const names[] = { "SKX_16", "SKX_18", "SKX_20", "SKX_24",
                                         "SKX_28", "ICX_40", "SPR_60" };
    for (size_t i = 0; i < SF_COUNT(names); i++)
        assert_hash_is(test_machine("sim:%.3s%s,mem=256G,hash=%s", names[i], names[i] + 4,
                                    table_path(names[i])),
                       names[i]);
}

static void a_table_for_another_slice_count_is_refused(void **state)
{
    (void)state;
    char spec[200];
    struct sf_machine *m;
    snprintf(spec, sizeof spec, "sim:skx24,hash=%s", table_path("SKX_28"));
    assert_fails(sf_machine_open(&(struct sf_machine_options){ .spec = spec }, &m, &test_err),
                 SF_INVALID, "for 28 slices");
}

static void generated_hashes_are_balanced_and_ignore_the_seed(void **state)
{
    (void)state;
    for (unsigned slices = 1; slices <= 128; slices++) {
        if (slices == 28)
            continue; /* the published hash, which gives four slices an eighth less */
        struct sf_machine *m = test_machine("sim:gnr%u,mem=8T", slices);
        struct sf_machine *other = test_machine("sim:gnr%u,mem=8T,seed=9", slices);
        const uint64_t page = BIT(42) + slices * BIT(29);
        unsigned lines[128] = { 0 };
        for (uint64_t line = 0; line < SF_HUGE_LINES; line++)
            lines[sf_sim_slice_of(m, page + 64 * line)]++;
        for (unsigned i = 0; i < slices; i++) {
            assert_in_range(lines[i] * slices, SF_HUGE_LINES * 0.95, SF_HUGE_LINES * 1.05);
            assert_int_equal(sf_sim_slice_of(m, page + 64 * i),
                             sf_sim_slice_of(other, page + 64 * i));
        }
        sf_machine_close(m);
        sf_machine_close(other);
    }
}

static void a_small_page_is_spread_over_the_slices_as_on_silicon(void **state)
{
    (void)state;
    for (unsigned slices = 1; slices <= 128; slices++) {
        struct sf_machine *m = test_machine("sim:gnr%u", slices);
        unsigned lines[128] = { 0 };
        for (uint64_t line = 0; line < 64; line++)
            assert_in_range(++lines[sf_sim_slice_of(m, slices * BIT(23) + 64 * line)], 1,
                            2 + 2 * 64 / slices);
        sf_machine_close(m);
    }
}

static bool differs_by(struct sf_machine *m, uint64_t page, uint64_t constant)
{
    for (uint64_t line = 0; line < SF_HUGE_LINES; line++)
        if (sf_sim_slice_of(m, page + 64 * line) != sf_sim_slice_of(m, 64 * (line ^ constant)))
            return false;
    return true;
}

static void a_generated_page_is_the_first_with_its_lines_xored(void **state)
{
    (void)state;
    struct sf_machine *m = test_machine("sim:icx38,mem=4T");
    for (unsigned bit = 21; bit < 42; bit += 4) {
        uint64_t constant = 0;
        while (constant < SF_HUGE_LINES && !differs_by(m, BIT(bit), constant))
            constant++;
        assert_in_range(constant, 1, SF_HUGE_LINES - 1);
    }
    sf_machine_close(m);
}

static void a_cluster_uses_only_its_own_slices(void **state)
{
    (void)state;
    struct sf_machine *m = test_machine("sim:spr60,snc=4,sockets=2,mem=8G");
    for (uint64_t address = 0; address < BIT(33); address += 1000003)
        assert_int_equal(sf_sim_slice_of(m, address) / 15, (address >> 30) % 4);
    sf_machine_close(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_built_in_hashes_equal_the_published_tables),
        cmocka_unit_test(every_published_table_can_be_the_hash),
        cmocka_unit_test(a_table_for_another_slice_count_is_refused),
        cmocka_unit_test(generated_hashes_are_balanced_and_ignore_the_seed),
        cmocka_unit_test(a_small_page_is_spread_over_the_slices_as_on_silicon),
        cmocka_unit_test(a_generated_page_is_the_first_with_its_lines_xored),
        cmocka_unit_test(a_cluster_uses_only_its_own_slices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
