#include <math.h>

#include "snoop/statistics.h"
#include "tests/support/unit.h"

static void quantiles_are_interpolated_between_neighbours(void **state)
{
    (void)state;
    double values[43] = { NAN, [41] = NAN, [42] = NAN };
    for (int i = 1; i <= 40; i++)
        values[i] = i * 7 % 41; /* 1 to 40, shuffled */
    struct sf_spread spread = sf_spread_of(values, SF_COUNT(values));
    assert_int_equal(spread.count, 40);
    assert_true(spread.min == 1 && spread.median == 20.5 && spread.max == 40);
    assert_true(fabs(spread.p5 - 2.95) + fabs(spread.p10 - 4.9) + fabs(spread.p95 - 38.05) < 1e-9);
}

static void nothing_measured_has_no_spread(void **state)
{
    (void)state;
    struct sf_spread spread = sf_spread_of((double[]){ NAN, NAN }, 2);
    assert_int_equal(spread.count, 0);
    assert_true(isnan(spread.min) && isnan(spread.median) && isnan(spread.max));
}

static void correlation_of_anscombes_first_set_is_as_published(void **state)
{
    (void)state;
    const double x[] = { 10, 8, 13, 9, 11, 14, 6, 4, 12, 7, 5, 99 };
    const double y[] = { 8.04, 6.95, 7.58, 8.81, 8.33, 9.96, 7.24, 4.26, 10.84, 4.82, 5.68, NAN };
    assert_true(fabs(sf_correlation(x, y, SF_COUNT(x)) - 0.816) < 0.0005);
}

static void a_constant_or_two_points_correlate_with_nothing(void **state)
{
    (void)state;
    const double rising[] = { 1, 2, 3, 4 }, flat[] = { 0.1, 0.1, 0.1, 0.1 };
    assert_true(isnan(sf_correlation(rising, flat, 4)));
    assert_true(isnan(sf_correlation(rising, rising, 2)));
}

static void a_histogram_holds_both_of_its_ends(void **state)
{
    (void)state;
    size_t bins[4];
    sf_histogram((double[]){ 0, 0.9, 1, 3.5, 4, 4.1, -1, NAN }, 8, 0, 4, bins, 4);
    assert_memory_equal(bins, ((size_t[]){ 2, 1, 0, 2 }), sizeof bins);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_are_interpolated_between_neighbours),
        cmocka_unit_test(nothing_measured_has_no_spread),
        cmocka_unit_test(correlation_of_anscombes_first_set_is_as_published),
        cmocka_unit_test(a_constant_or_two_points_correlate_with_nothing),
        cmocka_unit_test(a_histogram_holds_both_of_its_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
