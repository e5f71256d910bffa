/* The known part of the page doubles at each step. The next block is often the known part with its
 * index XORed by a constant, and testing that guess is far cheaper than measuring. */
#include "mapping/survey.h"

#include <string.h>

#include "mapping/identify.h"
#include "mapping/owners.h"

enum { FIRST_BLOCK = 256, SAMPLED_LINES = 32 };

/* Measures `count` lines, spread over a block. */
static enum sf_status measure(struct sf_gauge *gauge, unsigned first, unsigned block,
                              unsigned count, uint16_t *lines, uint8_t *owners,
                              struct sf_error *err)
{
    /* An odd stride visits every line once, and this one takes them from different rows. */
    unsigned start = (unsigned)sf_random_below(&gauge->random, block);
    unsigned stride = (unsigned)(block * 0.618) | 1;
    for (unsigned i = 0; i < count; i++)
        lines[i] = (uint16_t)(first + (start + i * stride) % block);
    return sf_owners_measure(gauge, lines, count, owners, err);
}

static enum sf_status measure_block(struct sf_gauge *gauge, uint8_t *map, unsigned first,
                                    unsigned block, struct sf_error *err)
{
    uint16_t lines[SF_HUGE_LINES / 2] = { 0 };
    uint8_t owners[SF_HUGE_LINES / 2];
    SF_TRY(measure(gauge, first, block, block, lines, owners, err));
    for (unsigned i = 0; i < block; i++)
        map[lines[i]] = owners[i];
    return SF_OK;
}

/* Fills the block after the known lines with a shifted copy of them, if a sample agrees. */
static enum sf_status guess_block(struct sf_gauge *gauge, uint8_t *map, unsigned known,
                                  bool *guessed, struct sf_error *err)
{
    for (unsigned line = known; line < SF_HUGE_LINES; line += known)
        memcpy(&map[line], map, known);
    struct sf_hash repeating = { 0 };
    struct sf_kinship found = { 0 };
    SF_TRY(sf_hash_add_family(&repeating, 0, map, err));
    enum sf_status status = sf_identify(gauge, &repeating, known, known, &found, err);
    *guessed = found.family != NULL;
    sf_hash_free(&repeating);
    if (status != SF_OK || !*guessed)
        return status;

    for (unsigned line = 0; line < known; line++)
        map[known + line] = map[line ^ found.shift];
    uint16_t lines[SAMPLED_LINES];
    uint8_t owners[SAMPLED_LINES];
    SF_TRY(measure(gauge, known, known, SAMPLED_LINES, lines, owners, err));
    for (unsigned i = 0; i < SAMPLED_LINES; i++)
        *guessed &= map[lines[i]] == owners[i];
    return SF_OK;
}

enum sf_status sf_survey(struct sf_confirmer *confirmer, uint8_t *map, struct sf_error *err)
{
    struct sf_gauge *gauge = confirmer->gauge;
    for (unsigned known = 0, block = FIRST_BLOCK; known < SF_HUGE_LINES; block = known += block) {
        bool guessed = false;
        if (known)
            SF_TRY(guess_block(gauge, map, known, &guessed, err));
        if (!guessed)
            SF_TRY(measure_block(gauge, map, known, block, err));
        SF_TRY(sf_confirm_or_repair(confirmer, map, known, block, err));
    }
    return SF_OK;
}

enum sf_status sf_survey_classic(struct sf_gauge *gauge, uint8_t *map, struct sf_error *err)
{
    for (unsigned line = 0; line < SF_HUGE_LINES; line++)
        SF_TRY(sf_owner_classic(gauge, (uint16_t)line, &map[line], err));
    return SF_OK;
}
