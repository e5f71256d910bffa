#include <inttypes.h>
#include <stdio.h>

#include "base/random.h"
#include "mapping/mapper.h"
#include "sim/sim.h"
#include "tests/support/unit.h"

enum { SLICES = 24, PAGES = 40 };

struct rig {
    struct sf_machine *machine;
    struct sf_platform *platform;
    struct sf_pages *pages;
    struct sf_mapper *mapper;
    struct sf_hash hash;
    struct sf_random random;
};

static struct rig open_rig(const char *keys)
{
    struct rig rig = { .machine = test_machine("sim:skx%d,%s", SLICES, keys), .random = { 5 } };
    struct sf_page_request request = { .size = SF_PAGE_2M, .count = PAGES, .need_physical = true };
    assert_ok(sf_platform_open(rig.machine, NULL, &rig.platform, &test_err));
    assert_ok(sf_machine_get_pages(rig.machine, &request, &rig.pages, &test_err));
    assert_ok(sf_mapper_open(rig.platform, 0, false, &rig.mapper, &test_err));
    return rig;
}

static void close_rig(struct rig *rig)
{
    assert_ok(sf_mapper_close(rig->mapper, &test_err));
    sf_hash_free(&rig->hash);
    sf_machine_release_pages(rig->machine, rig->pages, 0);
    sf_platform_close(rig->platform);
    sf_machine_close(rig->machine);
}

static struct sf_page page_of(const struct rig *rig, size_t index)
{
    return (struct sf_page){ rig->pages, index * SF_HUGE_BYTES };
}

static void true_map(const struct rig *rig, size_t index, uint8_t *map)
{
    for (uint64_t line = 0; line < SF_HUGE_LINES; line++)
        map[line] = sf_sim_slice_of(rig->machine, rig->pages->physical[index] + 64 * line);
}

static unsigned alter_a_line(struct rig *rig, uint8_t *map)
{
    unsigned line = sf_random_below(&rig->random, SF_HUGE_LINES);
    map[line] = (map[line] + 1 + sf_random_below(&rig->random, SLICES - 1)) % SLICES;
    return line;
}

static enum sf_status check(struct rig *rig, const uint8_t *map, enum sf_rigour rigour)
{
    return sf_mapper_check(rig->mapper, page_of(rig, 0), map, rigour, &test_err);
}

static enum sf_status map_page(struct rig *rig, size_t index, uint8_t *map, enum sf_origin *origin)
{
    return sf_mapper_map(rig->mapper, page_of(rig, index), &rig->hash, map, origin, &test_err);
}

static void assert_one_wrong_line_is_named(struct rig *rig)
{
    uint8_t map[SF_HUGE_LINES];
    char address[24];
    true_map(rig, 0, map);
    snprintf(address, sizeof address, "0x%" PRIx64,
             rig->pages->physical[0] + UINT64_C(64) * alter_a_line(rig, map));
    assert_fails(check(rig, map, SF_RIGOUR_EVERY_LINE), SF_MISMATCH, address);
}

static void one_wrong_line_is_found_under_any_noise(void **state)
{
    (void)state;
    static const char *const noises[] = { "noise=quiet", "noise=busy", "noise=hostile" };
    for (size_t i = 0; i < SF_COUNT(noises); i++) {
        struct rig rig = open_rig(noises[i]);
        uint8_t map[SF_HUGE_LINES];
        true_map(&rig, 0, map);
        assert_ok(check(&rig, map, SF_RIGOUR_EVERY_LINE));
        for (int trial = 0; trial < 4; trial++)
            assert_one_wrong_line_is_named(&rig);
        close_rig(&rig);
    }
}

/* The stated bound for 33 lines rests on this one for each. */
static void the_structure_check_catches_a_wrong_line_about_half_the_time_or_more(void **state)
{
    (void)state;
    struct rig rig = open_rig("noise=busy");
    unsigned caught = 0;
    for (int trial = 0; trial < 100; trial++) {
        uint8_t map[SF_HUGE_LINES];
        true_map(&rig, 0, map);
        alter_a_line(&rig, map);
        caught += check(&rig, map, SF_RIGOUR_STRUCTURE) == SF_MISMATCH;
    }
    assert_in_range(caught, 40, 100);
    close_rig(&rig);
}

static void limits_set_while_busy_hide_nothing_once_it_is_quiet(void **state)
{
    (void)state;
    struct rig rig = open_rig("noise=busy");
    uint8_t map[SF_HUGE_LINES];
    true_map(&rig, 0, map);
    static const enum sf_sim_noise louder[] = { SF_SIM_BUSY, SF_SIM_HOSTILE };
    for (size_t trial = 0; trial < 6; trial++) {
        sf_sim_set_noise(rig.machine, louder[trial % 2]);
        assert_ok(check(&rig, map, SF_RIGOUR_STRUCTURE));
        sf_sim_set_noise(rig.machine, louder[trial % 2] - 1);
        assert_one_wrong_line_is_named(&rig);
    }
    close_rig(&rig);
}

/* Another program that mostly works on slice 0, too softly for its pauses to show in the total. */
static struct neighbour {
    struct sf_machine *machine;
    const struct sf_machine_ops *plain;
    struct sf_random random;
} neighbour;

static void touch_beside_neighbour(void *self, const struct sf_pages *pages,
                                   enum sf_touch_mode mode, const struct sf_touch *lines,
                                   size_t count)
{
    neighbour.plain->touch(self, pages, mode, lines, count);
    if (mode != SF_TOUCH_FLUSH && sf_random_below(&neighbour.random, 4))
        sf_sim_add_lookups(neighbour.machine, 0, 0, 100);
}

static void a_wrong_line_cannot_hide_in_the_lulls_of_other_traffic(void **state)
{
    (void)state;
    struct rig rig = open_rig("noise=busy");
    struct sf_machine_ops ops = *rig.machine->ops;
    ops.touch = touch_beside_neighbour;
    neighbour = (struct neighbour){ rig.machine, rig.machine->ops, { 1 } };
    rig.machine->ops = &ops;

    uint8_t map[SF_HUGE_LINES];
    true_map(&rig, 0, map);
    for (unsigned line = 0, trials = 0; trials < 8; line++) {
        if (map[line] == 0) {
            map[line] = 1 + trials++ % 2;
            assert_fails(check(&rig, map, SF_RIGOUR_EVERY_LINE), SF_MISMATCH, "lies in slice 0");
            map[line] = 0;
        }
    }
    close_rig(&rig);
}

static void maps_stay_right_while_the_noise_keeps_changing(void **state)
{
    (void)state;
    struct rig rig = open_rig("seed=3");
    for (size_t i = 0; i < PAGES; i++) {
        uint8_t map[SF_HUGE_LINES], truth[SF_HUGE_LINES];
        enum sf_origin origin;
        assert_ok(map_page(&rig, i, map, &origin));
        assert_int_equal(origin, i ? SF_ORIGIN_IDENTIFIED : SF_ORIGIN_MEASURED);
        true_map(&rig, i, truth);
        assert_memory_equal(map, truth, sizeof map);
        sf_sim_set_noise(rig.machine, SF_SIM_QUIET + sf_random_below(&rig.random, 3));
    }
    assert_false(sf_mapper_facts(rig.mapper).fell_back);
    close_rig(&rig);
}

static void calibration_finds_the_gain_and_the_background(void **state)
{
    (void)state;
    struct rig rig = open_rig("gain=2,noise=busy");
    uint8_t map[SF_HUGE_LINES];
    true_map(&rig, 0, map);
    assert_ok(check(&rig, map, SF_RIGOUR_STRUCTURE));
    struct sf_mapper_facts facts = sf_mapper_facts(rig.mapper);
    assert_float_equal(facts.gain, 2 * 0.99, 0.02);
    assert_float_equal(facts.background_per_s / 1e7, 1, 0.05);
    assert_true(facts.prefetchers_off);
    close_rig(&rig);
}

static void a_prediction_from_a_wrong_hash_is_a_mismatch(void **state)
{
    (void)state;
    struct rig rig = open_rig("seed=4");
    uint8_t map[SF_HUGE_LINES];
    enum sf_origin origin;
    true_map(&rig, 0, map);
    for (int i = 0; i < 40; i++)
        alter_a_line(&rig, map);
    assert_ok(sf_hash_add_family(&rig.hash, rig.pages->physical[0], map, &test_err));
    assert_fails(map_page(&rig, 0, map, &origin), SF_MISMATCH, "lies in slice");
    close_rig(&rig);
}

static void a_disturbed_page_teaches_the_hash_nothing(void **state)
{
    (void)state;
    static const char *const faults[] = { "fault=move-page:20", "fault=reprogram:20" };
    for (size_t i = 0; i < SF_COUNT(faults); i++) {
        struct rig rig = open_rig(faults[i]);
        uint8_t map[SF_HUGE_LINES];
        enum sf_origin origin;
        assert_fails(map_page(&rig, 0, map, &origin), SF_DISTURBED, "");
        assert_int_equal(rig.hash.family_count, 0);
        close_rig(&rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_wrong_line_is_found_under_any_noise),
        cmocka_unit_test(the_structure_check_catches_a_wrong_line_about_half_the_time_or_more),
        cmocka_unit_test(limits_set_while_busy_hide_nothing_once_it_is_quiet),
        cmocka_unit_test(a_wrong_line_cannot_hide_in_the_lulls_of_other_traffic),
        cmocka_unit_test(maps_stay_right_while_the_noise_keeps_changing),
        cmocka_unit_test(calibration_finds_the_gain_and_the_background),
        cmocka_unit_test(a_prediction_from_a_wrong_hash_is_a_mismatch),
        cmocka_unit_test(a_disturbed_page_teaches_the_hash_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
