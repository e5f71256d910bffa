#include "mapping/hash.h"

#include <stdlib.h>
#include <string.h>

static bool is_shifted(const uint8_t *map, const uint8_t *reference, unsigned shift)
{
    for (unsigned line = 0; line < SF_HUGE_LINES; line++)
        if (map[line] != reference[line ^ shift])
            return false;
    return true;
}

/* One symmetry for each leading bit spans them all. */
static void find_symmetries(struct sf_family *family)
{
    for (unsigned bit = 0; bit < SF_INDEX_BITS; bit++)
        for (unsigned shift = 1U << bit; shift < 2U << bit && !family->symmetries[bit]; shift++)
            if (is_shifted(family->map, family->map, shift))
                family->symmetries[bit] = (uint16_t)shift;
}

enum sf_status sf_hash_add_family(struct sf_hash *hash, uint64_t reference, const uint8_t *map,
                                  struct sf_error *err)
{
    if (hash->family_count == SF_MAX_FAMILIES)
        return sf_fail(err, SF_UNAVAILABLE, "the pages fall into more than %d families",
                       SF_MAX_FAMILIES);
    struct sf_family *family = calloc(1, sizeof *family);
    if (!family)
        return sf_fail_memory(err);
    family->reference = reference;
    memcpy(family->map, map, sizeof family->map);
    find_symmetries(family);
    hash->families[hash->family_count++] = family;
    return SF_OK;
}

void sf_hash_free(struct sf_hash *hash)
{
    for (size_t i = 0; i < hash->family_count; i++)
        free(hash->families[i]);
    *hash = (struct sf_hash){ 0 };
}

struct sf_family *sf_hash_predict(const struct sf_hash *hash, uint64_t page, uint16_t *shift)
{
    for (size_t i = 0; i < hash->family_count && !hash->refuted; i++)
        if (sf_family_predict(hash->families[i], page, shift))
            return hash->families[i];
    return NULL;
}

bool sf_hash_map(const struct sf_hash *hash, uint64_t page, uint8_t map[SF_HUGE_LINES])
{
    uint16_t shift;
    const struct sf_family *family = sf_hash_predict(hash, page, &shift);
    if (family)
        sf_family_expand(family, shift, map);
    return family;
}

static unsigned leading_bit(uint64_t value)
{
    return 63 - (unsigned)__builtin_clzll(value);
}

/* Takes known directions off the way from the reference to the page, and sums their shifts. */
static struct sf_shifted eliminate(const struct sf_family *family, uint64_t page)
{
    struct sf_shifted rest = { (page ^ family->reference) >> SF_PAGE_BITS << SF_PAGE_BITS, 0 };
    while (rest.address && leading_bit(rest.address) < SF_ADDRESS_BITS) {
        struct sf_shifted direction = family->directions[leading_bit(rest.address)];
        if (!direction.address)
            break;
        rest.address ^= direction.address;
        rest.shift ^= direction.shift;
    }
    return rest;
}

bool sf_family_learn(struct sf_family *family, uint64_t page, uint16_t shift)
{
    struct sf_shifted rest = eliminate(family, page);
    rest.shift = sf_family_reduce(family, rest.shift ^ shift);
    if (!rest.address)
        return rest.shift == 0;
    if (leading_bit(rest.address) >= SF_ADDRESS_BITS)
        return false;
    family->directions[leading_bit(rest.address)] = rest;
    family->evidence[family->rank++] = (struct sf_shifted){ page, shift };
    return true;
}

bool sf_family_predict(const struct sf_family *family, uint64_t page, uint16_t *shift)
{
    struct sf_shifted rest = eliminate(family, page);
    if (rest.address)
        return false;
    *shift = sf_family_reduce(family, rest.shift);
    return true;
}

uint16_t sf_family_reduce(const struct sf_family *family, uint16_t shift)
{
    for (unsigned bit = SF_INDEX_BITS; bit-- > 0;)
        if (shift >> bit & 1)
            shift ^= family->symmetries[bit];
    return shift;
}

uint16_t sf_family_shift_bits(const struct sf_family *family)
{
    uint16_t bits = 0;
    for (unsigned bit = 0; bit < SF_INDEX_BITS; bit++)
        bits |= (uint16_t)(!family->symmetries[bit] << bit);
    return bits;
}

/* Eight lines at a time: the shift's low three bits permute the bytes of a word. */
void sf_family_expand(const struct sf_family *family, uint16_t shift, uint8_t *map)
{
    const uint64_t even_bytes = 0x00ff00ff00ff00ff, even_pairs = 0x0000ffff0000ffff;
    for (unsigned line = 0; line < SF_HUGE_LINES; line += 8) {
        uint64_t word;
        memcpy(&word, &family->map[(line ^ shift) & ~7U], sizeof word);
        if (shift & 1)
            word = (word & even_bytes) << 8 | (word >> 8 & even_bytes);
        if (shift & 2)
            word = (word & even_pairs) << 16 | (word >> 16 & even_pairs);
        if (shift & 4)
            word = word << 32 | word >> 32;
        memcpy(&map[line], &word, sizeof word);
    }
}

bool sf_family_match(const struct sf_family *family, const uint8_t *map, uint16_t *shift)
{
    unsigned bits = sf_family_shift_bits(family);
    for (unsigned candidate = 0; candidate < SF_HUGE_LINES; candidate++) {
        if (!(candidate & ~bits) && is_shifted(map, family->map, candidate)) {
            *shift = (uint16_t)candidate;
            return true;
        }
    }
    return false;
}

void sf_span_add_family(struct sf_span *span, const struct sf_family *family)
{
    for (size_t i = 0; i < family->rank; i++)
        sf_span_add(span, family->evidence[i].address ^ family->reference,
                    family->evidence[i].shift);
}
