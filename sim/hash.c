#include "sim/hash.h"

#include <stdlib.h>

#include "base/random.h"
#include "base/table_pair.h"
#include "sim/parts.h"

enum { LINE_BITS = 6, ADDRESS_BITS = 46, MOST_GENERATED_MASKS = 14 };

/* These three equal the tables that John D. McCalpin measured on Skylake-SP ("Mapping Addresses to
 * L3/CHA Slices in Intel Processors", TACC TR-2021-03), below 2^38. Bit i of p is parity i. */

#define P(i) (p >> (i)&1)

static unsigned of_16(unsigned p)
{
    return p;
}

static unsigned of_24(unsigned p)
{
    const bool t = P(4) && (P(5) || (P(6) && (P(7) || P(8))));
    return (p & 7) + (t ? 16 : 8 * P(3));
}

static unsigned of_28(unsigned p)
{
    const bool t = !P(7) && (P(8) || (P(9) && (P(10) || !P(11))));
    const unsigned h = P(2) && P(3) && P(4) ? P(5) + (t ? 4 : 2 * P(6)) : p >> 2 & 7;
    return (p & 3) + 4 * h;
}

/* clang-format off */
static const struct published {
    unsigned slices, mask_count;
    unsigned (*slice)(unsigned p);
    uint64_t masks[12];
} published[] = {
    { 16, 4, of_16, { 0x1b5f575440, 0x2eb5faa880, 0x3cccc93100, 0x31aeeb1200 } },
    { 24, 9, of_24, { 0x14c896c740, 0xa57f311c0, 0x2c56e59300, 0x138bca3080, 0x9c5e51840,
                      0x2717946100, 0xe2f28c200, 0x1c5e518400, 0x38bca30800 } },
    { 28, 12, of_28, { 0x1b5f575440, 0x2eb5faa880, 0x3cccc93100, 0x31aeeb1200, 0x6d87f2c00,
                       0x1642538e00, 0x1ee9e81380, 0x35092c2940, 0x121eb84840, 0x245a9e8000,
                       0xbd59c0140, 0xb86c0c00 } },
};
/* clang-format on */

static void set_masks(struct sim_hash *hash, const uint64_t *masks, unsigned count)
{
    for (unsigned byte = 0; byte < SF_COUNT(hash->shares); byte++)
        for (uint64_t value = 0; value < 256; value++) {
            const uint64_t address = value << (8 * byte + LINE_BITS);
            uint32_t index = 0;
            for (unsigned i = 0; i < count; i++)
                index |= (uint32_t)__builtin_parityll(address & masks[i]) << i;
            hash->shares[byte][value] = index;
        }
}

/* As in the published hashes, the power of two in the slice count comes straight from parities.
 * The odd factor comes from comparing the other parities, read as a number, with thresholds: the
 * same chains of "and" and "or", whose last terms decide very few lines. */
static void generate(struct sim_hash *hash, unsigned slices)
{
    const unsigned plain = __builtin_ctz(slices), odd = slices >> plain;
    unsigned count = odd == 1 ? plain : 32U - __builtin_clz(slices) + 6;
    if (count > MOST_GENERATED_MASKS)
        count = MOST_GENERATED_MASKS;
    for (unsigned p = 0; p < 1U << count; p++)
        hash->slices[p] = p % (1U << plain) | ((p >> plain) * odd >> (count - plain)) << plain;

    /* Each mask starts at a line bit of its own, so that any aligned run of lines takes every index
     * once. The weightiest start lowest, or whole 4 KiB pages would lie in a single slice. */
    struct sf_random random = { slices };
    uint64_t masks[MOST_GENERATED_MASKS];
    for (unsigned i = 0; i < count; i++) {
        const unsigned start = LINE_BITS + (i < plain ? i : plain + count - 1 - i);
        masks[i] = ((sf_random_next(&random) | 1) << start) % SIM_BIT(ADDRESS_BITS);
    }
    set_masks(hash, masks, count);
}

enum sf_status sf_sim_hash_make(struct sim_hash *hash, unsigned slices, struct sf_error *err)
{
    hash->slices = malloc(SIM_BIT(MOST_GENERATED_MASKS));
    if (!hash->slices)
        return sf_fail_memory(err);
    for (const struct published *known = published; known < published + SF_COUNT(published);
         known++)
        if (known->slices == slices) {
            for (unsigned p = 0; p < 1U << known->mask_count; p++)
                hash->slices[p] = known->slice(p);
            set_masks(hash, known->masks, known->mask_count);
            return SF_OK;
        }
    generate(hash, slices);
    return SF_OK;
}

enum sf_status sf_sim_hash_read(struct sim_hash *hash, const char *path, unsigned slices,
                                struct sf_error *err)
{
    struct sf_table_pair pair;
    SF_TRY(sf_table_pair_read(path, &pair, err));
    hash->slices = pair.base;
    if (pair.slices != slices)
        return sf_fail(
            err, SF_INVALID,
            "%s is a hash for %u slices, but the simulated machine has %u in a NUMA node", path,
            pair.slices, slices);
    for (unsigned i = 0; i < pair.index_bits; i++)
        pair.masks[i] ^= SIM_BIT(LINE_BITS + i);
    set_masks(hash, pair.masks, pair.index_bits);
    return SF_OK;
}
