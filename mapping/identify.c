#include "mapping/identify.h"

#include <stdlib.h>
#include <sys/param.h>

#include "mapping/owners.h"

struct candidate {
    uint16_t family, shift;
};

struct search {
    struct sf_gauge *gauge;
    const struct sf_hash *hash;
    unsigned first, lines;
    struct candidate *candidates;
    size_t count;
};

static uint8_t predicted(const struct search *search, size_t candidate, unsigned line)
{
    struct candidate c = search->candidates[candidate];
    return search->hash->families[c.family]->map[line ^ c.shift];
}

static void list_candidates(struct search *search)
{
    for (size_t f = 0; f < search->hash->family_count; f++) {
        unsigned bits = sf_family_shift_bits(search->hash->families[f]), shift = 0;
        do {
            search->candidates[search->count++] =
                (struct candidate){ (uint16_t)f, (uint16_t)shift };
            shift = (shift - bits) & bits; /* the next subset */
        } while (shift);
    }
}

/* A line on which two candidates disagree, so that measuring it rules out at least one. */
static bool find_difference(const struct search *search, size_t a, size_t b, uint16_t *line)
{
    unsigned start = (unsigned)sf_random_below(&search->gauge->random, search->lines);
    for (unsigned step = 0; step < search->lines; step++) {
        *line = (uint16_t)(search->first + (start ^ step));
        if (predicted(search, a, *line) != predicted(search, b, *line))
            return true;
    }
    return false;
}

static bool is_listed(const uint16_t *lines, size_t count, uint16_t line)
{
    while (count > 0 && lines[count - 1] != line)
        count--;
    return count > 0;
}

static size_t choose_lines(struct search *search, size_t wanted, uint16_t *lines)
{
    size_t chosen = 0;
    for (size_t i = 0; i < wanted && i + 1 < search->count; i++) {
        size_t a = sf_random_below(&search->gauge->random, search->count);
        size_t b =
            (a + 1 + sf_random_below(&search->gauge->random, search->count - 1)) % search->count;
        if (!find_difference(search, a, b, &lines[chosen]))
            search->candidates[MAX(a, b)] = search->candidates[--search->count];
        else if (!is_listed(lines, chosen, lines[chosen]))
            chosen++;
    }
    return chosen;
}

static enum sf_status narrow(struct search *search, struct sf_error *err)
{
    size_t wanted = sf_owners_per_reading(search->gauge);
    while (search->count > 1) {
        uint16_t lines[SF_MAX_WEIGHTED];
        uint8_t owners[SF_MAX_WEIGHTED];
        size_t asked = choose_lines(search, wanted, lines);
        SF_TRY(sf_owners_measure(search->gauge, lines, asked, owners, err));
        for (size_t i = 0; i < asked; i++) {
            size_t kept = 0;
            for (size_t c = 0; c < search->count; c++)
                if (predicted(search, c, lines[i]) == owners[i])
                    search->candidates[kept++] = search->candidates[c];
            search->count = kept;
        }
    }
    return SF_OK;
}

enum sf_status sf_identify(struct sf_gauge *gauge, const struct sf_hash *hash, unsigned first,
                           unsigned count, struct sf_kinship *out, struct sf_error *err)
{
    SF_PROBE("identify");
    *out = (struct sf_kinship){ 0 };
    if (hash->family_count == 0)
        return SF_OK;
    struct search search = { .gauge = gauge, .hash = hash, .first = first, .lines = count };
    search.candidates = calloc(hash->family_count * SF_HUGE_LINES, sizeof *search.candidates);
    if (!search.candidates)
        return sf_fail_memory(err);

    list_candidates(&search);
    enum sf_status status = narrow(&search, err);
    if (status == SF_OK && search.count == 1)
        *out = (struct sf_kinship){ hash->families[search.candidates[0].family],
                                    search.candidates[0].shift };
    free(search.candidates);
    return status;
}
