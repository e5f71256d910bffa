#include "mapping/mapper.h"

#include <math.h>
#include <stdlib.h>

#include "mapping/identify.h"
#include "mapping/survey.h"

/* SF_RIGOUR_STRUCTURE is sure to tell two maps apart only if they differ in this many lines. */
enum { SAFE_DISTANCE = 33 };
/* A shift that is not linear is wrong on a good share of the pages, so this many will show it. */
enum { LINEARITY_TRIALS = 32 };

struct sf_mapper {
    struct sf_gauge gauge;
    struct sf_confirmer confirmer;
    double share; /* of a run's sampling, for each predicted page */
    bool exhaustive, fell_back, wary;
};

enum sf_status sf_mapper_open(struct sf_platform *platform, int node, bool exhaustive,
                              struct sf_mapper **out, struct sf_error *err)
{
    struct sf_mapper *mapper = calloc(1, sizeof *mapper);
    if (!mapper)
        return sf_fail_memory(err);
    mapper->exhaustive = exhaustive;
    mapper->gauge.margin = NAN;
    mapper->gauge.random.state = platform->machine->is.seed;
    sf_confirmer_init(&mapper->confirmer, &mapper->gauge);

    enum sf_status status = sf_meter_open(&mapper->gauge.meter, platform, node, err);
    if (status != SF_OK) {
        (void)sf_mapper_close(mapper, NULL);
        return status;
    }
    *out = mapper;
    return SF_OK;
}

enum sf_status sf_mapper_close(struct sf_mapper *mapper, struct sf_error *err)
{
    if (!mapper)
        return SF_OK;
    enum sf_status status = sf_meter_close(&mapper->gauge.meter, err);
    free(mapper);
    return status;
}

void sf_mapper_expect(struct sf_mapper *mapper, size_t pages)
{
    mapper->share = 1 / (double)pages;
}

struct sf_mapper_facts sf_mapper_facts(const struct sf_mapper *mapper)
{
    const struct sf_gauge *gauge = &mapper->gauge;
    double rate = 0;
    for (unsigned s = 0; s < gauge->response.slices; s++)
        rate += gauge->response.rate[s];
    return (struct sf_mapper_facts){
        .gain = gauge->edition ? gauge->response.gain : NAN,
        .background_per_s = gauge->edition ? rate * 1e9 : NAN,
        .margin = gauge->margin,
        .prefetchers_off = !gauge->meter.prefetching,
        .fell_back = mapper->fell_back,
        .wary = mapper->wary,
    };
}

static enum sf_status check_place(struct sf_meter *meter, struct sf_error *err)
{
    const struct sf_pages *pages = meter->page.pages;
    return sf_machine_check_pages(meter->machine, pages, meter->page.offset / pages->page_bytes, 1,
                                  err);
}

/* A moved page or a reprogrammed counter voids any verdict, and explains a bad one. */
static enum sf_status vouch_for(struct sf_mapper *mapper, enum sf_status verdict,
                                struct sf_error *err)
{
    if (verdict == SF_OK || verdict == SF_MISMATCH || verdict == SF_INCONCLUSIVE) {
        SF_TRY(sf_counters_check(mapper->gauge.meter.counters, 0, err));
        SF_TRY(check_place(&mapper->gauge.meter, err));
    }
    return verdict;
}

/* Whether to go on with the classic method after the quick one could not tell. */
static bool fall_back(struct sf_mapper *mapper, enum sf_status status)
{
    mapper->fell_back |= status == SF_INCONCLUSIVE;
    return status == SF_INCONCLUSIVE;
}

static enum sf_status compare(const struct sf_gauge *gauge, const uint8_t *map,
                              const uint8_t *measured, struct sf_error *err)
{
    for (unsigned line = 0; line < SF_HUGE_LINES; line++)
        SF_TRY(sf_confirm_owner(gauge, line, map[line], measured[line], err));
    return SF_OK;
}

static enum sf_status check(struct sf_mapper *mapper, const uint8_t *map, enum sf_rigour rigour,
                            struct sf_error *err)
{
    if (!mapper->exhaustive || rigour == SF_RIGOUR_STRUCTURE) {
        enum sf_status status = sf_confirm_page(&mapper->confirmer, map, rigour, err);
        status = vouch_for(mapper, status, err);
        if (!fall_back(mapper, status))
            return status;
    }
    uint8_t measured[SF_HUGE_LINES];
    SF_TRY(vouch_for(mapper, sf_survey_classic(&mapper->gauge, measured, err), err));
    return compare(&mapper->gauge, map, measured, err);
}

static enum sf_status aim(struct sf_mapper *mapper, struct sf_page page, struct sf_error *err)
{
    enum sf_status status = sf_gauge_aim(&mapper->gauge, page, err);
    return status == SF_OK ? SF_OK : vouch_for(mapper, status, err);
}

enum sf_status sf_mapper_check(struct sf_mapper *mapper, struct sf_page page,
                               const uint8_t map[SF_HUGE_LINES], enum sf_rigour rigour,
                               struct sf_error *err)
{
    SF_TRY(aim(mapper, page, err));
    return check(mapper, map, rigour, err);
}

/* A predicted map rests on linearity. The first of each family puts that to the full test, and so
 * does any other of which a quick look gives cause for doubt. */
static enum sf_status check_prediction(struct sf_mapper *mapper, const struct sf_hash *hash,
                                       struct sf_kinship predicted, const uint8_t *map,
                                       struct sf_error *err)
{
    SF_PROBE("check a predicted page");
    if (predicted.family->predictions == 0)
        return check(mapper, map, SF_RIGOUR_STRUCTURE, err);

    /* Another family or shift may differ in so few lines that a random sample would miss them. */
    const uint64_t address = sf_meter_address(&mapper->gauge.meter, 0);
    const bool rivals = hash->family_count > 1 ||
                        predicted.family->predictions < LINEARITY_TRIALS ||
                        !sf_span_has_page(&predicted.family->tried, address);
    struct sf_kinship found = predicted;
    enum sf_status status = sf_confirm_sample(&mapper->confirmer, map, mapper->share, err);
    if (status == SF_OK && rivals)
        status = sf_identify(&mapper->gauge, hash, 0, SF_HUGE_LINES, &found, err);
    if (status != SF_OK && status != SF_INCONCLUSIVE)
        return vouch_for(mapper, status, err);
    if (status != SF_OK || found.family != predicted.family || found.shift != predicted.shift)
        return check(mapper, map, SF_RIGOUR_EVERY_LINE, err);
    /* Counters that gave the expected answer need no check of their own. */
    return check_place(&mapper->gauge.meter, err);
}

static unsigned distance(const uint8_t *map, struct sf_kinship kin)
{
    unsigned lines = 0;
    for (unsigned line = 0; line < SF_HUGE_LINES; line++)
        lines += map[line] != kin.family->map[line ^ kin.shift];
    return lines;
}

/* Identifies the page or, failing that, measures it. */
static enum sf_status find_map(struct sf_mapper *mapper, const struct sf_hash *hash, uint8_t *map,
                               enum sf_origin *origin, struct sf_error *err)
{
    SF_PROBE("map a new page");
    const bool wary = mapper->wary || hash->refuted;
    struct sf_kinship found;
    SF_TRY(sf_identify(&mapper->gauge, hash, 0, SF_HUGE_LINES, &found, err));
    if (found.family) {
        *origin = SF_ORIGIN_IDENTIFIED;
        sf_family_expand(found.family, found.shift, map);
        enum sf_status status = sf_confirm_page(
            &mapper->confirmer, map, wary ? SF_RIGOUR_EVERY_LINE : SF_RIGOUR_STRUCTURE, err);
        if (status != SF_MISMATCH)
            return status;
    }
    *origin = SF_ORIGIN_MEASURED;
    SF_TRY(sf_survey(&mapper->confirmer, map, err));
    if (wary || !found.family || distance(map, found) >= SAFE_DISTANCE)
        return SF_OK;
    mapper->wary = true;
    return sf_fail(err, SF_MISMATCH,
                   "pages differ in so few lines that some may have been confused");
}

static enum sf_status learn(struct sf_hash *hash, uint64_t address, const uint8_t *map,
                            struct sf_error *err)
{
    uint16_t shift = 0;
    size_t i = 0;
    while (i < hash->family_count && !sf_family_match(hash->families[i], map, &shift))
        i++;
    if (i == SF_MAX_FAMILIES)
        return SF_OK;
    if (i == hash->family_count)
        SF_TRY(sf_hash_add_family(hash, address, map, err));
    /* Only a refuted hash can object: this page lies outside the others' spans. */
    (void)sf_family_learn(hash->families[i], address, shift);
    sf_span_add_page(&hash->families[i]->tried, address);
    return SF_OK;
}

static enum sf_status map_classically(struct sf_mapper *mapper, uint8_t *map,
                                      enum sf_origin *origin, struct sf_error *err)
{
    *origin = SF_ORIGIN_MEASURED;
    return vouch_for(mapper, sf_survey_classic(&mapper->gauge, map, err), err);
}

enum sf_status sf_mapper_probe(struct sf_mapper *mapper, struct sf_page page, struct sf_hash *hash,
                               uint8_t map[SF_HUGE_LINES], enum sf_origin *origin,
                               struct sf_error *err)
{
    SF_TRY(aim(mapper, page, err));
    const uint64_t address = sf_meter_address(&mapper->gauge.meter, 0);
    uint16_t shift;
    struct sf_family *family = sf_hash_predict(hash, address, &shift);
    if (family) {
        *origin = SF_ORIGIN_IDENTIFIED;
        sf_family_expand(family, shift, map);
        SF_TRY(check_prediction(mapper, hash, (struct sf_kinship){ family, shift }, map, err));
        family->predictions++;
        sf_span_add_page(&family->tried, address);
        return SF_OK;
    }

    enum sf_status status = vouch_for(mapper, find_map(mapper, hash, map, origin, err), err);
    if (fall_back(mapper, status))
        status = map_classically(mapper, map, origin, err);
    return status == SF_OK ? learn(hash, address, map, err) : status;
}

enum sf_status sf_mapper_map(struct sf_mapper *mapper, struct sf_page page, struct sf_hash *hash,
                             uint8_t map[SF_HUGE_LINES], enum sf_origin *origin,
                             struct sf_error *err)
{
    if (!mapper->exhaustive)
        return sf_mapper_probe(mapper, page, hash, map, origin, err);
    SF_TRY(aim(mapper, page, err));
    SF_TRY(map_classically(mapper, map, origin, err));
    const uint64_t address = sf_meter_address(&mapper->gauge.meter, 0);
    uint8_t expected[SF_HUGE_LINES];
    return sf_hash_map(hash, address, expected) ? compare(&mapper->gauge, expected, map, err)
                                                : learn(hash, address, map, err);
}
